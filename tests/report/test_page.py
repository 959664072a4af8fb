import base64
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastnet
from fastnet.report import Study, write_page

ATTACK = '"><img src=x onerror="document.title=1">{0}.html'
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def page(recorded, digits, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    text = {
        "title": ATTACK,
        "notes": [ATTACK],
        "settings": {ATTACK: ATTACK},
        "table": [[ATTACK]] * 2,
    }
    write_page(path, recorded, train=digits[:2], **text)
    return path


def pictures(path):
    """Return the texts in each picture, by its title."""
    found = re.findall(r'<img alt="(.*?)" src="data:.*?,(.*?)"', path.read_text("utf-8"))
    trees = {title: ElementTree.fromstring(base64.b64decode(svg)) for title, svg in found}
    return {title: [t.text for t in tree.iterfind(".//{*}text")] for title, tree in trees.items()}


def test_names_stay_text(page):
    text = page.read_text("utf-8")
    assert (text.count("<img"), text.count("</script>"), text.count("<b>")) == (10, 1, 0)
    names = {"</script><b>", "$x^$", "_under", "猫", r"a\n\x1b\udc80", "&amp;"}
    assert names <= set(pictures(page)["Confusion, in numbers"])


def test_a_hundred_classes_of_a_table_one_of_them_absent(tmp_path):
    random, labels = np.random.default_rng(0), np.array([f"kind {i:02}" for i in range(100)])
    y = random.integers(1, 100, 3000)
    X = pd.DataFrame(random.normal(size=(100, 7))[y] + random.normal(0, 0.3, (3000, 7)))
    X[7] = 1000.0
    network = fastnet.Network([8, 400, 100], "tanh")
    study = Study(network, X, pd.Series(labels[y]))
    network.fit(X, labels[y], epochs=13, classes=labels, callbacks=study.recorder)
    write_page(tmp_path / "page.html", study, train=(X, labels[y]))
    drawn = pictures(tmp_path / "page.html")
    assert len(drawn) == 10
    assert sum(text.isdecimal() for text in drawn["Confusion, in numbers"]) == 10 * 10
    assert {"kind 01", "Feature"} <= set(drawn["Samples"])
    assert "kind 00" not in drawn["Samples"] + drawn["Learning, class by class"]
    assert (tmp_path / "page.html").stat().st_size < 5e6


def test_one_output_no_hidden_layer_sparse_rows_and_no_recording(tmp_path):
    X, y = sparse.coo_array([[1, 0], [0, 1], [2, 0]]), [True, False, True]
    network = fastnet.Network([2, 1], output="sigmoid")
    network.fit(X, y, optimizer=fastnet.Adam(0.1), epochs=50)
    write_page(tmp_path / "page.html", Study(network, X, y), train=(X, y))
    drawn = pictures(tmp_path / "page.html")
    assert len(drawn) == 9
    assert "No hidden units" in drawn["Dead and saturated units"]
    assert drawn["The most confident mistakes"] == ["No mistakes"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_in_a_browser_it_is_self_contained_fits_a_phone_and_plays(page):
    api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
        )
        tab = browser.new_page(viewport={"width": 360, "height": 740}, offline=True)
        complaints, requests = [], []
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", complaints.append)
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(page.as_uri())

        assert tab.title() == tab.inner_text("h1") == ATTACK
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert tab.evaluate("document.documentElement.scrollWidth") == 360

        canvas, caption = tab.locator("canvas"), tab.locator("output")
        tab.get_by_label("Frame").fill("0")
        assert caption.inner_text().startswith("Step 1 ")
        first = canvas.evaluate("canvas => canvas.toDataURL()")
        tab.get_by_role("button", name="Play").click()
        api.expect(caption).to_have_text(re.compile(r"Step \d\d "), timeout=30_000)
        tab.get_by_role("button", name="Pause").click()
        assert canvas.evaluate("canvas => canvas.toDataURL()") != first

        tab.reload()  # It also starts by itself.
        api.expect(caption).to_have_text(re.compile(r"Step \d\d "), timeout=30_000)
        browser.close()
    assert complaints == []
    assert {url for url in requests if not url.startswith("data:")} == {page.as_uri()}
