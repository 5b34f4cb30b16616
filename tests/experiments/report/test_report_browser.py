import shutil

import numpy as np
import pytest
from synthetic_sweeps import failed, report, run

from hsicreg.experiments.report import gallery
from hsicreg.experiments.report.folder import write_files

MARKUP = "<b>x</b><script>alert(1)</script>"
SCORES = ["knn_accuracy", "trustworthiness", "distance_rank_correlation", "mixing", "purity"]
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".scroll")]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText.slice(0, 80))"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The report of a sweep with many scores, many settings and long names."""
    browser_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser_path is None:
        pytest.skip("no chromium on PATH")
    api = pytest.importorskip("playwright.sync_api")
    rng, runs = np.random.default_rng(0), [failed(f"No column {MARKUP}.")]
    for data in ("a_long_name_of_a_file_without_any_space_in_it_2024.csv", "細胞.csv", MARKUP, "d"):
        for place, weight in enumerate([None, 0.1, 0.1]):
            keys = {f"embedding.{key}": f"choice_{place}" for key in ("solver", "metric", "search")}
            for seed in range(3):
                scores = {name: list(rng.random(1)) for name in SCORES}
                runs.append(run(scores, weight, seed, data=data, **keys, **{"data.id": MARKUP}))
    folder, made = tmp_path_factory.mktemp("report"), report(runs, pages=True)
    links, pages = gallery.pages(made.store, made.pictures[:-1])
    write_files(folder, made.tables_and_page(links) | pages, [])
    with api.sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=browser_path, args=offline).new_page()
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.goto((folder / "report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        yield page


def test_the_page_stands_alone_and_text_stays_text(page):
    assert [url for url in page.requests if not url.startswith("data:")] == [page.url]
    assert page.locator("b, script").count() == 0
    for place in ("#unfinished", "#paper", "#shared", "#embeddings"):
        assert MARKUP in page.locator(place).inner_text()
    assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 300


@pytest.mark.parametrize("width", [1280, 800])
def test_nothing_is_cut_off(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    assert page.evaluate(CUT_OFF) == []


def test_a_picture_leads_to_its_runs_page_or_else_grows(page):
    older = page.locator("figure img").last
    small = older.bounding_box()["width"]
    older.click()
    assert older.bounding_box()["width"] > 1.5 * small
    page.get_by_alt_text("Embedding: lle, d,").click()
    page.wait_for_url("**/embeddings/*")
    assert page.title() == "run28"
