import os
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driving import NAMES
from tests.servers import free_port, serve


# Not the session's: while Playwright's event loop runs, `execute_operator` does not wait.
@pytest.fixture(scope="package")
def app_url(mongodb, tmp_path_factory):
    port = free_port()
    command = ["env", "FIFTYONE_ALLOW_LEGACY_ORCHESTRATORS=true", sys.executable]
    command += ["-m", "fiftyone.server.main", "--port", port, "--address", "127.0.0.1"]
    with serve(command, port, tmp_path_factory.mktemp("app") / "app.log"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        found = map(shutil.which, (*names, playwright.chromium.executable_path))
        program = next(filter(None, found), None)
        if program is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
        expect.set_options(timeout=60_000)
        flags = ["--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def page(app_url, browser):
    """A Chromium page that reaches nothing but the App."""
    page = browser.new_page(base_url=app_url, viewport={"width": 1500, "height": 1100})
    page.route(lambda url: not url.startswith(app_url), lambda route: route.abort())
    page.set_default_timeout(60_000)
    yield page
    if folder := os.environ.get("SC_SCREENSHOTS"):
        name = os.environ["PYTEST_CURRENT_TEST"].split("::")[-1].split()[0]
        page.screenshot(path=Path(folder, f"{name}.png"), animations="disabled")
    page.close()


@pytest.fixture
def dataset(mongodb, tmp_path):
    import fiftyone as fo

    import fiftyone_sample_complexity as fosc
    from tests.datasets import digits_folder

    # The App keeps its layout until the dataset's name changes.
    yield fosc.load_folder(digits_folder(tmp_path / tmp_path.name, NAMES))
    fo.delete_datasets("*")
