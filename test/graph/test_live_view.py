"""The web page for a running graph, in a real browser."""

from contextlib import ExitStack

import pytest
from geometry_msgs.msg import Twist
from support.browser import click_button, launch_chromium, serve_command, submit_text

from eqa_lab.launcher import GraphProcesses
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.settings import Settings

expect = pytest.importorskip("playwright.sync_api").expect

HTML_QUESTION = "Where is the <b>piano</b>?"


@pytest.mark.slow
def test_live_view_shows_answer_and_stops_robot(client, detector, tmp_path):
    settings = Settings({"scene": "home:1001", "image_width": 320, "image_height": 240})
    with launch_chromium() as page, serve_command("view") as (url, _), ExitStack() as exit_stack:
        commands = client.record_topic(Twist, "cmd_vel")
        status = page.locator("#status")
        page.goto(url)
        expect(status).to_contain_text("No graph")
        exit_stack.enter_context(GraphProcesses(build_sim_graph(settings)))
        expect(status).to_have_text("Ready.")
        assert page.locator(".tabler-icon-share").count() == 0
        assert page.locator(".tabler-icon-adjustments").count() > 0

        submit_text(page, "Where is the stove?")
        expect(page.locator("#answer")).to_contain_text("kitchen (")
        page.wait_for_function("[...document.images].some(i => i.naturalWidth == 512)", polling=500)
        expect(page.get_by_text("Evidence")).to_be_visible()
        page.screenshot(path=tmp_path / "answer.png")

        def start_driving():
            client.wait_until_ready()
            submit_text(page, HTML_QUESTION)
            client.wait_until(lambda: client.jobs[-1].leased, 600)
            commands.clear()
            client.wait_until(lambda: commands and commands[-1] != Twist(), 600)

        def expect_stop(expected_text):
            expect(page.locator("#answer")).to_contain_text(expected_text)
            client.wait_until(lambda: not client.jobs[-1].job_id and commands[-1] == Twist(), 600)

        start_driving()
        expect(status).to_contain_text(HTML_QUESTION)
        assert status.locator("b").count() == 0
        click_button(page, "Stop the robot")
        expect_stop("emergency stop is set")
        page.screenshot(path=tmp_path / "stopped.png")
        click_button(page, "Release the stop")
        expect(status).to_have_text("Ready.")
        start_driving()
        click_button(page, "Cancel the job")
        expect_stop("Cancelled")
