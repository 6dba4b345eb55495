import os
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.servers import free_port, serve


@pytest.fixture(scope="module")
def app_url(mongodb, tmp_path_factory):
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "fiftyone.server.main",
        "--port",
        port,
        "--address",
        "127.0.0.1",
    ]
    with serve(command, port, tmp_path_factory.mktemp("app") / "app.log"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def page(app_url):
    """A Chromium page that reaches nothing but the App."""
    with sync_playwright() as playwright:
        names = (
            "chromium",
            "chromium-browser",
            "google-chrome",
            playwright.chromium.executable_path,
        )
        program = next(filter(None, map(shutil.which, names)), None)
        if program is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        page = browser.new_page(base_url=app_url, viewport={"width": 1400, "height": 1000})
        page.route(lambda url: not url.startswith(app_url), lambda route: route.abort())
        page.set_default_timeout(60_000)
        yield page
        if folder := os.environ.get("SC_SCREENSHOTS"):
            name = os.environ["PYTEST_CURRENT_TEST"].split("::")[-1].split()[0]
            page.screenshot(path=Path(folder, f"{name}.png"), animations="disabled")
        browser.close()
