"""The page, in a real browser with the network off."""

import base64
import io
import json
import re
import shutil
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from plotly.offline import get_plotlyjs
from scipy import sparse

from hsicreg import InputError, plot

N = 120
# A grid, so that the pointer meets one row only.
Y = np.c_[np.arange(N) % 12, np.arange(N) // 12, np.arange(N) % 7].astype(float)
MARKUP = '</script><b>x</b><a href="page.html">%{x}</a> &amp; $y$ <!--'
LABELS = [MARKUP if i % 40 == 0 else f"細胞 {i % 40}" for i in range(N)]
PLACE = """([x, y]) => {
    const plot = document.getElementById("plot"), box = plot.getBoundingClientRect();
    const { xaxis, yaxis } = plot._fullLayout;
    return [box.x + xaxis._offset + xaxis.d2p(x), box.y + yaxis._offset + yaxis.d2p(y)];
}"""
PLOT = "document.getElementById('plot')"


def content(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.to_html())[1])


def unpacked(packed):
    data = zlib.decompress(base64.b64decode(packed["data"]))
    return np.frombuffer(data, "<f4" if packed["single"] else "<f8")


@pytest.fixture
def tab():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        tab = playwright.chromium.launch(executable_path=path, args=offline).new_page()
        tab.set_default_timeout(120_000)
        yield tab


def test_a_reader_points_picks_zooms_and_recolours(tab, tmp_path):
    days = pd.date_range("2024-01-01", periods=N)
    plot.interactive(
        Y[:, [0, 1, 2, 2]],
        LABELS,
        covariates={"day": days},
        features=pd.DataFrame({MARKUP: Y[:, 0] - 1.5}),
        ids=[f"<i>{i}</i>" for i in range(N)],
        images=np.eye(N).reshape(N, 10, 12),
        title=MARKUP,
    ).write_html(tmp_path / "page.html")
    requests, errors = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.goto((tmp_path / "page.html").as_uri())
    tab.wait_for_selector("body[data-ready]")
    assert tab.title() == tab.inner_text("h1") == MARKUP
    assert tab.locator("#legend .name").all_inner_texts() == LABELS[:40]

    tab.mouse.move(*tab.evaluate(PLACE, list(Y[40, :2])))
    tab.wait_for_selector("#tip")
    assert tab.locator("#tip dd").all_inner_texts() == ["<i>40</i>", MARKUP, "2024-02-10"]
    image = Image.open(io.BytesIO(tab.locator("#image").screenshot())).convert("L")
    assert np.argmax(image.resize((12, 10), Image.Resampling.BOX)) == 40
    assert tab.locator("b, i, a[href]").count() == 0

    tab.mouse.wheel(0, -300)
    tab.wait_for_function(f"{PLOT}.layout.xaxis.autorange === false")
    zoomed = tab.evaluate(f"{PLOT}.layout.xaxis.range")
    tab.locator("#legend button").nth(5).click()
    assert sorted(tab.evaluate(f"[...{PLOT}.data[1].x]")) == sorted(Y[5::40, 0])

    tab.select_option("#colour", label=MARKUP)
    tab.wait_for_function(f"{PLOT}.data[1].marker.cmin === -1.5")
    x, colours = tab.evaluate(f"[[...{PLOT}.data[1].x], {PLOT}.data[1].marker.color]")
    assert len(x) == N and colours == [each - 1.5 for each in x]
    assert tab.evaluate(f"{PLOT}.layout.xaxis.range") == zoomed

    tab.select_option("#y", label="dim_3")
    assert max(tab.evaluate(f"[...{PLOT}.data[1].y]")) == 6
    assert not errors
    assert [url for url in requests if not url.startswith(("file:", "data:", "blob:"))] == []


def test_past_its_limit_the_page_keeps_rows_together_and_says_so():
    x = np.arange(200_001)
    page = plot.interactive(x, features=7 * x[:, None], ids=x)
    assert "200,000 of 200,001 rows" in page.to_html()
    data = content(page)
    shown = np.array(data["ids"], dtype=int)
    np.testing.assert_array_equal(unpacked(data["axes"][0]), shown)
    np.testing.assert_array_equal(unpacked(data["colourings"][0]["values"]), 7 * shown)


@pytest.mark.parametrize("table", [np.asarray, sparse.csr_matrix, pd.DataFrame])
def test_of_too_many_features_the_page_keeps_those_that_vary_most(table):
    scales = np.where(np.arange(2001) == 5, 0.1, 1)
    page = plot.interactive(Y, features=table(Y[:, [0]] * scales), feature_names=range(2001))
    assert "the 2,000 of 2,001 features that vary most" in page.to_html()
    assert "5" not in [each["name"] for each in content(page)["colourings"]]


@pytest.mark.parametrize(("side", "kind"), [(8, "png"), (96, "jpeg")])
def test_many_pixels_are_compressed_and_few_are_not(side, kind):
    page = plot.interactive(Y, images=np.zeros((N, side, side))).to_html()
    assert f"data:image/{kind};base64," in page.replace(get_plotlyjs(), "")


@pytest.mark.parametrize("values", [1e9 + np.arange(N), 1e-60 * np.arange(N), 1e60 * np.arange(N)])
def test_numbers_keep_their_differences(values):
    np.testing.assert_array_equal(
        np.sort(unpacked(content(plot.interactive(values))["axes"][0])), values
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": [1, 2]}, "2 labels"),
        ({"batch": [1, 2]}, "2 sources"),
        ({"ids": [1, 2]}, "2 ids"),
        ({"covariates": {"age": [1, 2]}}, "'age'"),
        ({"covariates": Y}, "data frame"),
        ({"features": Y[1:]}, "120 rows"),
        ({"features": Y, "feature_names": ["a"]}, "3 features"),
        ({"images": Y}, "reshape"),
    ],
)
def test_what_does_not_match_the_rows_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        plot.interactive(Y, **arguments)
