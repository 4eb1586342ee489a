"""Helpers for headless Chromium and for commands that serve a page."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

BROWSER_TIMEOUT_MS = 600_000
BROWSER_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome")
_SHUTDOWN_TIMEOUT_S = 120  # For the server to exit after SIGINT.


@contextmanager
def launch_chromium():
    """Yield a page. On exit, assert that it made no request to another host."""
    executable = next(filter(None, map(shutil.which, BROWSER_EXECUTABLES)), None)
    if not executable and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=BROWSER_TIMEOUT_MS)
    options = [
        "--enable-unsafe-swiftshader",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=options, timeout=BROWSER_TIMEOUT_MS
        )
        page = browser.new_page(viewport={"width": 1100, "height": 1100})
        requested_urls = []
        page.set_default_timeout(BROWSER_TIMEOUT_MS)
        page.on("request", lambda request: requested_urls.append(request.url))
        # Software rendering at 60 Hz would use every core.
        page.add_init_script(
            "window.requestAnimationFrame = f => setTimeout(() => f(performance.now()), 1000);"
            "window.cancelAnimationFrame = clearTimeout;"
        )
        yield page
        browser.close()
    assert not [
        url for url in requested_urls if not re.match(r"(data|blob|file):|http://127.0.0.1:", url)
    ]


@contextmanager
def serve_command(*arguments):
    """Run eqa-nav with `arguments` until the block exits. Yield its page's URL and the process."""
    command = ["eqa-nav", *map(str, arguments), "--port", "0"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        stderr_lines = []
        while not (url_match := re.search(r"http://\S+", line := process.stderr.readline())):
            assert line, stderr_lines
            stderr_lines.append(line)
        yield url_match[0], process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            stderr = process.communicate(timeout=_SHUTDOWN_TIMEOUT_S)[1]
        finally:
            process.kill()
        assert "Traceback" not in stderr, stderr


def submit_text(page, text, button_name="Ask the question"):
    page.locator("textarea:visible").first.fill(text)
    click_button(page, button_name)


def click_button(page, button_name):
    page.get_by_role("button", name=button_name).dispatch_event("click")
