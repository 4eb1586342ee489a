import http.client
import json
from unittest.mock import Mock

import psutil
import pytest
from support.browser import click_button, launch_chromium, serve_command, submit_text
from support.toy_episodes import MARKUP_INJECTION_TEXT, run_toy_evaluation
from viser import _messages
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from eqa_lab.view.panel import Panel
from eqa_lab.view.server import open_local_server
from eqa_nav.job import JobType

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def server():
    with open_local_server(0) as server:
        yield server


def test_server_binds_to_loopback_and_disables_sharing(server):
    sockets = [
        connection
        for connection in psutil.Process().net_connections()
        if connection.laddr.port == server.get_port()
    ]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    handlers = server._websock_server._incoming_handlers
    assert _messages.GuiUpdateMessage in handlers
    assert _messages.ShareUrlRequest not in handlers


def test_server_rejects_cross_origin_websockets(server):
    address = f"127.0.0.1:{server.get_port()}"
    with connect(
        f"ws://{address}", origin=f"http://{address}", proxy=None, open_timeout=60
    ) as websocket:
        assert websocket.response.status_code == 101
    for origin in ("http://site.example", "http://127.0.0.1:1", "null", None):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{address}", origin=origin, proxy=None, open_timeout=60)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9000", 200), ("site.example", 403), ("localhost.site.example", 403)],
)
def test_server_requires_local_host_header_and_forbids_framing(server, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port())
    connection.request("GET", "/", headers={"Host": host})
    response = connection.getresponse()
    response.read()
    assert response.status == status
    assert status != 200 or "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


def test_panel_delivers_pending_input_before_click(server):
    remote = Mock()
    Panel(server.gui, remote, {})
    type_and_click = """box => {
        const write = Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value").set;
        for (const text of ["Is the", "Is the stove", "Is the stove on?"]) {
            write.call(box, text);
            box.dispatchEvent(new Event("input", {bubbles: true}));
        }
        [...document.querySelectorAll("button")].find(b => /^Ask/.test(b.innerText)).click();
    }"""
    with launch_chromium() as tab:
        tab.goto(f"http://127.0.0.1:{server.get_port()}")
        tab.locator("textarea:visible").first.evaluate(type_and_click)
        for _ in range(1200):
            if not remote.start_job.called:
                tab.wait_for_timeout(100)
    remote.start_job.assert_called_once_with(JobType.ASK, "Is the stove on?")


def test_report_escapes_html(tmp_path):
    report_path = run_toy_evaluation(tmp_path)[0] / "report.html"
    with launch_chromium() as tab:
        tab.goto(report_path.as_uri())
        expect(tab.locator("#episode-4 h3")).to_contain_text(MARKUP_INJECTION_TEXT)
        assert tab.title() == report_path.parent.name
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_in_process_view_accepts_further_jobs(tmp_path, detector):
    argv = ["ask", "Where is the stove?", "--scene", "home:1001", "--set", "policy=spin"]
    with (
        launch_chromium() as tab,
        serve_command(*argv, "--view", "--json", "--out", tmp_path) as (url, ask_process),
    ):
        assert json.loads(ask_process.stdout.readline())["answer"] == "kitchen"
        tab.goto(url)
        expect(tab.locator("#answer")).to_contain_text("kitchen (")
        click_button(tab, "Stop the robot")
        expect(tab.locator("#status")).to_contain_text("emergency stop")
        submit_text(tab, "Where is the sink?")
        expect(tab.locator("#answer")).to_have_text("Release the stop first.")
        click_button(tab, "Release the stop")
        expect(tab.locator("#status")).to_have_text("Ready.")
        submit_text(tab, "Make me a coffee.", "Give the task")
        expect(tab.locator("#answer")).to_contain_text("no hand")
        submit_text(tab, "Where is the fridge?")
        expect(tab.locator("#answer")).to_contain_text("Where is the fridge?")
        tab.screenshot(path=tmp_path / "page.png")
    assert ask_process.returncode == 0
