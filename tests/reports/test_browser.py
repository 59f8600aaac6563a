"""The report in a real browser, with names that would be markup, maths or escapes elsewhere."""

import shutil
from itertools import combinations
from pathlib import Path

import pytest
from helpers import COLOURS, QUICK, QUICK_OPTIONS, write_classes
from playwright.sync_api import sync_playwright

import hesm

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
CLASSES = ["<img src=x>", "$a_b^$ & [red]", "_猫 \x1b"]
FOLDER = "<b onclick=x>run"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium")


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    home = tmp_path_factory.mktemp("browser")
    data = write_classes(
        home / "<i>", 20, colours=dict(zip(CLASSES, COLOURS.values(), strict=True))
    )
    options = QUICK_OPTIONS | {"plan.candidate_epochs": 1}
    hesm.search(
        data, out=home / FOLDER, **QUICK | {"space": "darts", "trials": 12, "options": options}
    )
    address, requests, complaints = Path(hesm.report(home / FOLDER).page).as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.on("request", lambda each: requests.append(each.url))
        page.on("console", lambda each: complaints.append(each.text))
        page.goto(address)
        yield page, requests, complaints


def test_it_needs_no_other_file_and_has_no_error(opened):
    _, requests, complaints = opened
    assert len([each for each in requests if not each.startswith("data:")]) == 1
    assert complaints == []


def test_every_part_is_visible(opened):
    page, *_ = opened
    for name in (
        "normal-cell",
        "reduction-cell",
        "progress",
        "predictions",
        "pareto",
        "time",
        "samples",
        "confusion",
        "curves",
    ):
        box = page.locator(f"#{name} svg").bounding_box()
        assert box["width"] > 250
        assert box["height"] > 80
    assert "Estimated saving" in page.inner_text("#eq6")
    assert page.inner_text("#command").startswith("hesm run --config '")
    assert "[surrogate]" not in page.inner_text("body")
    page.click("summary:text('config.toml')")
    assert "[surrogate]" in page.inner_text("body")


def test_names_stay_text(opened):
    page, *_ = opened
    assert page.inner_text("h1") == FOLDER
    assert "<i>" in page.inner_text("#facts")
    labels = page.locator("#confusion text").all_text_contents()
    assert {*CLASSES[:2], "_猫 \\x1b"} <= set(labels)
    assert page.locator("img, b, i, script").count() == 0


def test_no_labels_of_a_cell_overlap(opened):
    page, *_ = opened
    for name in ("normal-cell", "reduction-cell"):
        boxes = [each.bounding_box() for each in page.locator(f"#{name} text").all()]
        assert len(boxes) == 2 + 8 + 4 + 1
        for a, b in combinations(boxes, 2):
            assert any(
                a[at] + a[size] < b[at] or b[at] + b[size] < a[at]
                for at, size in (("x", "width"), ("y", "height"))
            )


def test_it_fits_a_phone(opened):
    page, *_ = opened
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
