import fiftyone as fo
import pytest
from playwright.sync_api import expect

from tests import kinds
from tests.browser.test_app import open_form


@pytest.fixture(autouse=True)
def _own_database(mongodb):
    yield
    fo.delete_datasets("*")


def test_choosing_patches_offers_their_own_labels_and_vectors(page, tmp_path):
    dataset = kinds.patches(tmp_path).dataset
    form = open_form(page, dataset)
    form.get_by_text("Whole samples").click()
    page.get_by_role("option", name="The patches in objects").click()
    form.get_by_text("Compute from the images").click()
    page.get_by_role("option", name="objects.vectors").click()
    expect(form.get_by_text("Embeds the images")).to_have_count(0)
    form.get_by_role("button", name="Execute").click()
    page.get_by_text("of 36 patches").wait_for()
    dataset.reload()
    assert dataset.count("objects.detections.sc_loss") == 36
