"""Where things land: in Chromium, on a laptop and on a phone, and on paper."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from support import customers, encoded, page

import reportgen
from reportgen.render import pdf

pytestmark = pytest.mark.browser

SCREENS = {"laptop": {"width": 1366, "height": 657}, "phone": {"width": 390, "height": 720}}
STORED = Path(__file__).parents[1] / "fixtures" / "format-1"
NAMES = [
    "binary",
    "multiclass",
    "regression",
    "stored text",
    "repaired",
    "leak",
    "letters",
    "prices",
    "long names",
    "tweets",
    "tiny effects",
]
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]

# The text that lies outside the window or outside its own cell. A grid that says that it slides may.
CUT_OFF = """() => {
  const cut = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; node = walker.nextNode();) {
    const parent = node.parentElement, range = document.createRange();
    if (!node.data.trim() || parent.closest('svg') || parent.closest('thead')?.offsetWidth === 1) continue;
    range.selectNodeContents(node);
    const box = range.getBoundingClientRect();
    const slides = parent.closest('figure')?.querySelector('.slide')?.offsetHeight;
    const windows = slides ? [] : [parent.closest('.scroll'), document.documentElement];
    const frames = [parent.closest('td, th'), ...windows];
    const outside = frame => box.left < frame.left - 2 || box.right > frame.right + 2;
    if (box.width && frames.some(each => each && outside(each.getBoundingClientRect()))) cut.push(node.data);
  }
  return cut;
}"""
# The labels of a plot that touch one another, or leave it.
CLASHING = """() => [...document.querySelectorAll('svg')].flatMap(svg => {
  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll('text')].map(t => [t.textContent, t.getBoundingClientRect()]);
  const touch = (a, b) => a.left < b.right && b.left < a.right && Math.abs(a.top - b.top) < 0.6 * a.height;
  return labels.filter(([, a], i) => a.width && (a.left < frame.left - 1 || a.right > frame.right + 1
    || labels.some(([, b], j) => j < i && b.width && touch(a, b)))).map(([text]) => text);
})"""


@pytest.fixture(scope="module")
def documents(reports):
    rng = np.random.default_rng(0)
    (X, churn, spend), (X_test, churn_test, spend_test) = customers(900), customers(600, seed=1)
    letters = rng.choice(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 3000)
    long = "Nombre largo " * 30
    names = rng.choice([f"categoría de nombre muy largo {k}" for k in range(4)], (2, 900))

    def tree(train):
        model = encoded(DecisionTreeClassifier(random_state=0)).fit(*train)
        return reportgen.evaluate(
            model, X_test, churn_test, train=train, require="roc_auc>=0.83", notes="Nota."
        )

    return reports | {
        "stored text": reportgen.load(STORED / "text.json"),
        "repaired": tree((X, churn)),
        "leak": tree((pd.concat([X, X_test[:500]]), pd.concat([churn, churn_test[:500]]))),
        "letters": reportgen.evaluate_predictions(
            letters, np.where(rng.random(3000) < 0.7, letters, letters[::-1])
        ),
        "tweets": reportgen.evaluate_counts(
            matrix=[[60, 40, 900], [10, 3400, 590], [30, 970, 14000]],
            classes=["hate_speech", "neither", "offensive"],
        ),
        "tiny effects": reportgen.evaluate(
            encoded(LogisticRegression(C=1e-5)).fit(X, churn), X_test, churn_test
        ),
        "prices": reportgen.evaluate(
            encoded(LinearRegression()).fit(X, spend * 4321),
            X_test,
            spend_test * 4321,
            unit="dólares",
            groups="city",
        ),
        "long names": reportgen.evaluate_predictions(
            names[0],
            np.where(rng.random(900) < 0.5, *names),
            require=[f"recall[{name}]>=0.9" for name in sorted(set(names[0]))[:2]],
            cases=True,
            **dict.fromkeys(("name", "version", "dataset"), long),
        ),
    }


@pytest.fixture(scope="module")
def opened():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        tab = browser.new_page()

        def open_page(html, screen):
            tab.set_viewport_size(SCREENS[screen])
            tab.goto("about:blank")
            tab.set_content(html)
            tab.evaluate("document.fonts.ready")
            return tab

        yield open_page
        browser.close()


def on_screen(tab, selector):
    boxes = [each.bounding_box() for each in tab.locator(selector).all()]
    return bool(boxes) and all(
        box and 0 <= box["y"] <= tab.viewport_size["height"] - box["height"] for box in boxes
    )


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("lang", ["es", "en"])
@pytest.mark.parametrize("name", NAMES)
def test_the_first_screen_answers_and_nothing_is_cut_off(documents, opened, name, lang, screen):
    tab = opened(page(documents[name], lang), screen)
    for part in (".verdict .word", ".verdict .why", ".verdict .step", *[".mend"] * (name == "repaired")):
        assert on_screen(tab, part), part
    assert tab.evaluate("document.documentElement.scrollWidth") == SCREENS[screen]["width"]
    assert tab.evaluate(CUT_OFF) == []
    assert tab.evaluate(CLASHING) == []


@pytest.mark.parametrize("screen", SCREENS)
def test_the_contents_are_always_within_reach(documents, opened, screen):
    tab = opened(page(documents["binary"]), screen)
    tab.locator("#method").scroll_into_view_if_needed()
    if screen == "phone":
        assert on_screen(tab, ".to-contents") and not on_screen(tab, "nav a")
        tab.click(".to-contents")
    assert on_screen(tab, "nav a")


def test_a_wide_matrix_says_that_it_slides_and_keeps_its_row_names(documents, opened):
    tab = opened(page(documents["letters"], "en"), "phone")
    assert "15 columns" in tab.locator(".slide").inner_text() and tab.locator(".slide").is_visible()
    assert tab.locator(".wide .scroll").evaluate("frame => (frame.scrollLeft = 9999, frame.scrollLeft)") > 100
    name, last = (
        tab.locator(f".heatmap tbody tr > :{end}-child").first.bounding_box() for end in ("first", "last")
    )
    assert 0 <= name["x"] < last["x"] <= 390 - last["width"]


def test_a_comparison_and_an_index_fit_a_phone(documents, opened, tmp_path):
    index = documents["binary"].archive(tmp_path).with_name("index.html")
    comparison = reportgen.compare(documents["binary"], documents["repaired"]).save(tmp_path / "c.html")
    for file in (index, comparison):
        assert opened(file.read_text(encoding="utf-8"), "phone").evaluate(CUT_OFF) == []


@pytest.mark.parametrize("name", NAMES)
def test_on_paper_no_page_has_a_hole_and_no_row_strays(documents, name, monkeypatch):
    import pypdfium2

    laid_out, tried = pdf.laid_out, []
    monkeypatch.setattr(pdf, "laid_out", lambda html: tried.append(laid_out(html)) or tried[-1])
    content = pdf.from_html(page(documents[name]))
    texts = [each.extract_text() for each in PdfReader(io.BytesIO(content)).pages]
    assert texts[1].startswith("Contenido") and "Semilla" in texts[-1]
    for sheet in list(pypdfium2.PdfDocument(content))[1:-1]:
        # One pixel to the millimetre, between the margins.
        inked = (sheet.render(scale=25.4 / 72, grayscale=True).to_numpy()[17:278] < 250).any(axis=1)
        assert np.flatnonzero(inked)[-1] >= 2 / 3 * len(inked) - 2

    # A group of rows that is on two pages has been split.
    groups = [
        box.element
        for sheet in tried[-1].pages
        for box in pdf.boxes(sheet)
        if type(box).__name__ == "TableRowGroupBox" and box.element_tag == "tbody"
    ]
    assert len(groups) == len(set(groups)) > 5
    for table in re.findall(r"<table.*?</table>", page(documents[name]), re.DOTALL):
        parts = table.split("<tbody>")[1:]
        assert len(parts) < 2 or min(part.count("<tr") for part in parts) >= 3
