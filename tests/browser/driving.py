"""The steps that a user takes in the App."""

from playwright.sync_api import expect

NAMES = ("<b>x", "**猫**", "$a.b$")


def open_dataset(page, dataset):
    page.goto(f"/datasets/{dataset.name}")
    page.locator("[data-cy=looker]").first.wait_for()
    page.add_locator_handler(page.get_by_role("button", name="Dismiss"), lambda b: b.click())


def open_panel(page, dataset):
    open_dataset(page, dataset)
    page.get_by_text("insights").click()  # The icon of its button above the grid.


def browse(page, label):
    """Start an operator from the operator browser."""
    page.keyboard.press("`")
    page.get_by_placeholder("Search operations by name").fill(label)
    page.get_by_text(label, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def form_of(page):
    """The operator's form, once it has settled: it resolves again after each change."""
    form = page.locator("[data-cy=operators-prompt-modal]")
    form.get_by_role("combobox").first.wait_for()
    page.wait_for_timeout(1000)
    return form


def execute(page):
    """Run the operator that the panel has prompted for, to its end."""
    form_of(page).get_by_role("button", name="Execute").click()
    page.get_by_text("is ready").wait_for(timeout=300_000)
    press(page, "Done")


def open_tab(page, name, heading):
    page.get_by_role("tab", name=name).click()
    page.get_by_text(heading, exact=True).wait_for()


def point(page, plot, x, y):
    """Where a point of a plot is, given as shares of its width and height."""
    area = page.locator(".nsewdrag").nth(plot)
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def click_plot(page, plot, x, y):
    """Plotly takes a click only where it shows a label."""
    page.mouse.move(*point(page, plot, x, y), steps=2)
    page.wait_for_timeout(400)
    page.mouse.move(*point(page, plot, x + 0.002, y))
    page.locator(".hovertext").first.wait_for()
    page.mouse.down()
    page.mouse.up()


def expect_in_grid(page, count):
    expect(page.locator("[data-cy=entry-counts]")).to_have_text(f"{count:,} samples")
