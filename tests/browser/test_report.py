import fiftyone as fo
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import fiftyone_sample_complexity as fosc
from tests.browser.driving import browse, form_of, open_dataset


@pytest.mark.parametrize("n_classes", [2, 200])
def test_the_report_needs_no_network_and_fits_the_window(page, tmp_path, n_classes):
    rng, path = np.random.default_rng(0), tmp_path / "<i>.png"
    Image.effect_mandelbrot((90, 60), (-2, -1, 1, 1), 30).save(path)
    names = ["<img src=/x onerror=alert(1)>", "long" * 40, *map(str, range(n_classes - 2))]
    dataset = fo.Dataset()
    dataset.add_samples(fo.Sample(path, name=name) for name in names * 8)
    X = rng.normal(size=(len(dataset), 4))
    X[-1] = X[0]
    report = fosc.export_report(fosc.analyze(dataset, "name", X), tmp_path / "report.html")
    dataset.delete()

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.route(report.as_uri(), lambda route: route.continue_())
    page.goto(report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert page.locator("img.plot").count() == 2 and page.locator("figure img").count() > 10
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    classes = page.locator("table").last.locator("td:first-child").all_inner_texts()
    assert sorted(classes) == sorted(names)
    for width in (400, 1400):
        page.set_viewport_size({"width": width, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_form_does_not_overwrite_a_file_until_it_is_asked_to(dataset, page, tmp_path):
    fosc.analyze(dataset, model="pixels", verbose=False)
    (path := tmp_path / "my_report.html").write_text("mine")
    open_dataset(page, dataset)
    browse(page, "Export a sample complexity report")
    form = form_of(page)
    form.get_by_role("textbox").last.fill(str(path))
    form.get_by_text("exists. Name another file").first.wait_for()
    expect(form.get_by_role("button", name="Execute")).to_be_disabled()
    form.get_by_role("checkbox").first.check()
    form_of(page).get_by_role("button", name="Execute").click()
    page.get_by_text(f"Wrote {path}").wait_for()
    assert "of 60 samples" in path.read_text()
