import re
import subprocess
import sys
import time

from fiftyone.operators.delegated import DelegatedOperationService
from playwright.sync_api import expect

import fiftyone_sample_complexity as fosc
from tests.browser.driving import (
    NAMES,
    browse,
    click_plot,
    execute,
    expect_in_grid,
    form_of,
    open_dataset,
    open_panel,
    open_tab,
    point,
    press,
)


def reloaded(dataset):
    dataset.reload()
    return dataset.load_run_results("sc", cache=False)


def expect_headline(page, results):
    expect(page.get_by_text("stand for all of them")).to_contain_text(
        f"{results.n_clusters} of 60 samples"
    )


def test_one_button_runs_and_the_charts_fill_the_grid(dataset, page):
    open_panel(page, dataset)
    press(page, "Analyze")
    execute(page)
    results = reloaded(dataset)
    expect_headline(page, results)

    page.get_by_role("columnheader", name="Class").click()
    page.get_by_role("columnheader", name="Class ↑").click()
    expect(page.locator("tbody td:first-child")).to_have_text(sorted(NAMES, reverse=True))
    page.locator("tbody tr").first.click()
    expect_in_grid(page, dataset.count_values("ground_truth.label")[max(NAMES)])
    press(page, "Redundant")
    expect_in_grid(page, 60 - results.n_clusters)

    open_tab(page, "Overlap", "Class overlap")
    expect(page.locator(".ytick")).to_have_text(results.classes)
    pairs = [
        sorted(map(str, pair))
        for pair in zip(*dataset.values(["ground_truth.label", "sc_confused_with"]), strict=True)
    ]
    for column in (1, 2):
        click_plot(page, 0, (column + 0.5) / 3, 1 / 6)
        expect_in_grid(page, pairs.count([results.classes[0], results.classes[column]]))

    open_tab(page, "Curves", "Capacity")
    expect(page.locator(".xtitle").first).to_have_text("Trees in the forest")
    press(page, "Hard…")
    execute(page)
    page.get_by_role("button", name="Hard", exact=True).wait_for()
    expect_in_grid(page, 60)
    press(page, "Dominating")
    expect_in_grid(page, results.n_clusters)
    press(page, "All")
    expect_in_grid(page, 60)


def test_eps_is_previewed_and_changed_and_a_failure_is_shown(dataset, page):
    fosc.analyze(dataset, model="pixels", verbose=False)
    before = fosc.sweep_eps(dataset, verbose=False)
    open_panel(page, dataset)
    open_tab(page, "Clusters", "Cluster sizes")
    sizes = before.cluster_sizes["size"]
    click_plot(page, 0, 1.5 / len(sizes), 0.5)
    expect_in_grid(page, dataset.count_values("sc_cluster_size")[sizes[1]])

    click_plot(page, 1, 0.6, 0.5)
    preview = re.search(r"about (\d+)", page.get_by_text("Would keep about").inner_text())
    eps = float(page.get_by_role("spinbutton").input_value())
    press(page, "Apply")
    execute(page)
    after = reloaded(dataset)
    assert after.eps == eps > before.eps and abs(after.n_clusters - int(preview[1])) <= 1
    expect_headline(page, after)
    press(page, "Dominating")
    expect_in_grid(page, after.n_clusters)

    dataset.delete_samples(dataset.first())
    open_tab(page, "Map", "Draw the map")
    press(page, "Draw the map")
    form_of(page).get_by_role("button", name="Execute").click()
    expect(page.get_by_text("The run failed")).to_contain_text("have changed since the run 'sc'")


def test_a_lasso_a_cluster_and_a_deletion(dataset, page):
    fosc.analyze(dataset, model="pixels", eps=3, verbose=False)
    found = fosc.compute_map(dataset, max_points=40, verbose=False).map
    open_dataset(page, dataset)
    page.locator("[data-cy=looker]").first.click(position={"x": 10, "y": 10})  # Its checkbox.
    page.get_by_text("workspaces", exact=True).click()
    expect_in_grid(page, dataset.first().sc_cluster_size)

    page.locator("[data-cy=new-panel-btn]").click()  # As a tab, it hides the grid.
    page.get_by_text("Sample complexity", exact=True).click()
    page.get_by_role("tab", name="Map").click()
    page.get_by_text("A random 40 of 60 are drawn").wait_for()
    markers = page.locator(".scatterlayer .point")
    expect(markers).to_have_count(40)
    lefts = sorted(markers.evaluate_all("all => all.map(p => p.getBoundingClientRect().x + 3.5)"))
    taken = max(range(5, 35), key=lambda count: lefts[count] - lefts[count - 1])
    edge = (lefts[taken - 1] + lefts[taken]) / 2
    (left, top), (_, bottom) = point(page, 0, 0.005, 0.005), point(page, 0, 0, 0.995)
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((edge, top), (edge, bottom), (left, bottom)):
        page.mouse.move(*corner, steps=2)
    page.mouse.up()
    inside = sorted(range(40), key=found["x"].__getitem__)[:taken]
    expect_in_grid(page, sum(spot in inside for spot in dataset.values("sc_map_point")))

    browse(page, "Change ε")  # An operator that the panel did not ask for redraws it too.
    form_of(page).get_by_role("spinbutton").fill("5")
    form_of(page).get_by_role("button", name="Execute").click()
    page.get_by_text("Dominating samples are tagged").wait_for()
    press(page, "Done")
    expect(page.get_by_text("stand for all of them")).to_contain_text("at ε = 5.")
    browse(page, "List sample complexity runs")
    expect(page.get_by_role("cell").nth(5)).to_have_text(str(reloaded(dataset).n_clusters))
    press(page, "Close")

    page.get_by_role("button", name="Delete").click()
    form_of(page).get_by_role("button", name="Execute").click()
    page.get_by_text("How few samples can stand for all of yours?").wait_for()
    expect_in_grid(page, 60)
    dataset.reload()
    assert dataset.list_runs() == [] and not dataset.has_field("sc_map_point")


def test_a_delegated_run_goes_through_a_worker(dataset, page, tmp_path):
    with (log := tmp_path / "worker.log").open("w") as output:
        launch = "from fiftyone.core.cli import main; main()"
        command = [sys.executable, "-c", launch, "delegated", "launch"]
        worker = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        open_panel(page, dataset)
        press(page, "Analyze")
        form = form_of(page)
        form.get_by_role("checkbox").uncheck()
        form.get_by_role("combobox").last.fill("pixels")
        page.get_by_role("option", name="pixels").click()
        form_of(page).get_by_test_id("ArrowDropDownIcon").last.click()
        page.get_by_role("menuitem", name="Schedule").click()
        form.get_by_role("button", name="Schedule").click()
        deadline, jobs = time.monotonic() + 180, []
        while not jobs or jobs[0].run_state not in ("completed", "failed"):
            assert worker.poll() is None and time.monotonic() < deadline, log.read_text()
            page.wait_for_timeout(300)
            jobs = DelegatedOperationService().list_operations(dataset_name=dataset.name)
    finally:
        worker.kill()
        worker.wait()
    (job,), results = jobs, reloaded(dataset)
    assert job.run_state == "completed", job.result.error
    assert f"{results.n_clusters} of 60 samples" in job.status.label
    page.get_by_role("button", name="Refresh").click()
    expect_headline(page, results)
    page.get_by_text("sc_cluster_size", exact=True).wait_for(state="attached")  # In the sidebar.
