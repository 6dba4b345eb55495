from playwright.sync_api import expect

import fiftyone_sample_complexity as fosc
from tests.browser.driving import NAMES, browse, open_dataset


def open_form(page, dataset):
    open_dataset(page, dataset)
    page.get_by_text("scatter_plot").click()  # The icon of our button above the grid.
    form = page.locator("[data-cy=operators-prompt-modal]")
    form.get_by_text("Radius ε").wait_for()
    return form


def test_one_click_run(dataset, page):
    open_form(page, dataset).get_by_role("button", name="Execute").click()
    headline = page.get_by_text("stand for all of them")
    headline.wait_for(timeout=300_000)
    dataset.reload()
    assert dataset.count("embedding_dinov2_small") == dataset.count("sc_loss") == 60
    expect(headline).to_contain_text(f"{dataset.count_sample_tags()['dominating']} of 60 samples")
    for name in NAMES:
        expect(page.get_by_role("cell", name=name, exact=True).first).to_be_visible()
        expect(page.get_by_text("Most overlap")).to_contain_text(name)
    expect(page.get_by_text("A tree that fits")).to_contain_text("an MLP of width")
    page.get_by_text("sc_cluster_size", exact=True).wait_for(state="attached")  # In the sidebar.


def test_a_failure_is_shown_with_its_cause(dataset, page):
    form = open_form(page, dataset)
    form.get_by_role("textbox").last.fill("sc")
    page.wait_for_timeout(1500)  # The form resolves again half a second after a change.
    dataset.set_values("sc_cluster", [0] * len(dataset))  # Too late for the form to flag it.
    form.get_by_role("button", name="Execute").click()
    page.get_by_text("the field 'sc_cluster' is in use").first.wait_for()
    dataset.reload()
    assert dataset.list_runs() == []


def test_measures_are_added_to_a_run(dataset, page):
    dataset.set_values("site", ["north", "south"] * 30)
    fosc.analyze(dataset, model="pixels", verbose=False)

    def open_operator(label):
        open_dataset(page, dataset)
        browse(page, label)
        form = page.locator("[data-cy=operators-prompt-modal]")
        form.get_by_text("sc: ground_truth, pixels").wait_for()
        return form

    def execute(form, expected):
        page.wait_for_timeout(1500)  # The form resolves again half a second after a change.
        form.get_by_role("button", name="Execute").click()
        page.get_by_text(expected).wait_for()

    form = open_operator("Probe model capacity")
    form.get_by_role("checkbox").check()
    execute(form, "On dominating samples alone")
    form = open_operator("Score class overlap")
    form.get_by_role("combobox").last.click()
    page.get_by_role("option", name="site").click()
    execute(form, "On dominating samples alone")  # The capacity still holds, and is kept.
    dataset.reload()
    assert dataset.list_runs() == ["sc"]
    assert dataset.load_run_results("sc", cache=False).overlap_options["group_field"] == "site"


def test_augmentations_and_a_merge_are_compared(dataset, page):
    fosc.analyze(dataset, model="pixels", verbose=False)
    open_dataset(page, dataset)
    browse(page, "Compare augmentations or a class merge")
    form = page.locator("[data-cy=operators-prompt-modal]")
    form.get_by_text("Classes to merge").wait_for()
    for name, is_too_few in zip(NAMES, (True, False), strict=False):
        form.get_by_role("combobox").nth(2).click()
        page.get_by_role("option", name=name).click()
        expect(form.get_by_text("Choose two or more")).to_be_visible(visible=is_too_few)
    form.get_by_role("button", name="Execute").click()
    page.get_by_text("Variants at ε").wait_for(timeout=300_000)
    dataset.reload()
    classes = dataset.load_run_results("sc", cache=False).variant_table()["classes"]
    assert (classes["cutout"], classes["merged"], len(classes)) == (3, 2, 8)
