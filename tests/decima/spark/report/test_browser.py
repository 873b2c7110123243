"""The page in a real browser."""

import html
import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import decima
from decima.studies.benchmark.event_log import write_event_log
from tests.browser import chromium, needs_chromium
from tests.decima.spark.report.logs import (
    blocked_log,
    case_path,
    poorly_replayed_log,
    query,
    script_log,
    stage,
)

pytestmark = needs_chromium

MARKUP = '"></title></svg><img src=/loaded><script>window.ran=1</script>{{7*7}}'
WIDTHS = (360, 1300)
LAPTOP_HEIGHT = 640
YARN_ID = "application_1700000000000_0"
MEASURE = """<script>
onload = () => document.body.replaceChildren(JSON.stringify([...document.body.children].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const width = element => element.getBoundingClientRect().width;
  const style = element => frame.contentWindow.getComputedStyle(element);
  all("details").forEach(details => details.open = true);
  const luminance = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
    .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
  const background = element => style(element).backgroundColor.startsWith("rgba")
    ? background(element.parentElement) : style(element).backgroundColor;
  const contrasts = all("body :not(svg, svg *)").filter(element => element.innerText.trim())
    .map(element => luminance(style(element).color) / luminance(background(element)));
  const broken = [], walker = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  const whole = /spark\\.[\\w.=]+|application_\\d+_\\d+|\\d\\s(s|min|h|[KMG]iB)\\b/g;
  while (walker.nextNode()) for (const match of walker.currentNode.data.matchAll(whole)) {
    const range = page.createRange();
    range.setStart(walker.currentNode, match.index);
    range.setEnd(walker.currentNode, match.index + match[0].length);
    if (new Set([...range.getClientRects()].map(box => Math.round(box.top))).size > 1) broken.push(match[0]);
  }
  return {
    broken,
    contrast: Math.min(...contrasts.map(ratio => Math.max(ratio, 1 / ratio))),
    isDark: luminance(background(page.body)) < 0.5,
    scrolling: all("main *").filter(part => style(part).overflowX == "auto").length,
    tooWide: all("table, pre").filter(part => part.getBoundingClientRect().right > frame.width)
      .map(part => part.innerText),
    settingsEnd: all("#answer pre").map(block => block.getBoundingClientRect().bottom),
    name: frame.name,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    sections: all("section").map(section => section.id),
    brokenLinks: all("a").filter(link => !page.querySelector(link.getAttribute("href"))).length,
    foreign: all("img, script").length + (frame.contentWindow.ran || 0),
    narrowestChart: Math.min(...all(".chart > svg").map(width)),
    criticalStages: all("#application-1 article:first-of-type .dag g.critical text")
      .map(text => text.textContent),
    text: page.body.innerText,
  };
})));
</script>"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    logs, site = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("site")
    diamond = query(
        0, stage(1, 1), stage(1, 1, [0]), stage(1, 500, [0]), stage(1, 1, [1, 2]), description=MARKUP
    )
    script, busy = script_log(logs / "script"), blocked_log(logs / "busy")
    marked_up = write_event_log(logs / "markup", [diamond], 1, 2, application=MARKUP)
    several = [
        write_event_log(
            logs / str(size), [query(0, stage(size, 700), stage(1, 800, [0]))], 20, 2, f"{YARN_ID}{size}"
        )
        for size in (4, 10, 30, 70, 150)
    ]
    reports = {
        "script": decima.report(script, target="total=40s", price=0.05),
        "busy": decima.report(busy, target="p95=20s", price=0.05),
        "poor": decima.report(poorly_replayed_log(logs / "poor")),
        "dynamic": decima.report(case_path("idle_gap")),
        "runs": decima.report([case_path("nightly_etl"), case_path("nightly_etl_fixed")]),
        "finding": decima.report(case_path("nightly_etl")),
        "several": decima.report(several, target="total=3h"),
        "markup": decima.report([marked_up, busy], keep_names=True),
    }
    for name, report in reports.items():
        # A mail program may drop the page's policy, which would otherwise hide a fault here.
        page, policies = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", report.html)
        assert policies == 1
        (site / f"{name}.html").write_text(page, encoding="utf-8")
    frames = (
        f'<iframe name="{name}" src="{name}.html" width="{width}" height="{LAPTOP_HEIGHT}"></iframe>'
        for name in reports
        for width in WIDTHS
    )
    (site / "index.html").write_text(f'<link rel="icon" href="data:,">{MEASURE}{"".join(frames)}')
    return site


@pytest.fixture(scope="module")
def visit(site):
    """What each page showed in each theme and width, and every path that the browser asked for."""
    requests = set()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.add(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            index = f"http://127.0.0.1:{server.server_port}/index.html"
            themes = (f"--blink-settings=preferredColorScheme={scheme}" for scheme in (0, 1))
            doms = [chromium(site, theme, "--hide-scrollbars", "--dump-dom", index) for theme in themes]
        finally:
            server.shutdown()
    bodies = (html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]) for dom in doms)
    return [page for body in bodies for page in json.loads(body)], requests


def test_the_pages_load_nothing(site, visit):
    assert visit[1] == {f"/{path.name}" for path in site.glob("*.html")}
    assert not re.search(r"https?:|url\(|@import", (site / "busy.html").read_text(encoding="utf-8"))


def test_both_themes_can_be_read_and_the_settings_are_on_a_laptops_first_screen(visit):
    assert {page["isDark"] for page in visit[0]} == {True, False}
    assert min(page["contrast"] for page in visit[0]) >= 4.5
    on_laptop = {page["name"]: page["settingsEnd"] for page in visit[0]}
    for name in ("script", "busy", "dynamic", "finding", "several"):
        assert max(on_laptop[name]) < LAPTOP_HEIGHT, name


def test_each_of_several_applications_has_its_own_advice(visit):
    page = next(page for page in visit[0] if page["name"] == "several")
    assert page["sections"][-5:] == [f"application-{number}" for number in range(1, 6)]
    for part in ("Where the time went", "Queries that matter most"):
        assert page["text"].count(part) == 5
    assert len(re.findall(r"--conf spark.executor.instances=\d+", page["text"])) == 1 + 5


def test_every_page_fits_a_phone(visit):
    assert len(visit[0]) == 8 * 2 * len(WIDTHS)
    for page in visit[0]:
        assert (page["name"], page["broken"], page["tooWide"], page["scrolling"]) == (page["name"], [], [], 0)
        assert (page["name"], page["overflow"], page["brokenLinks"], page["foreign"]) == (
            page["name"],
            0,
            0,
            0,
        )
        assert page["narrowestChart"] > 220
        assert not re.search(r"\b(None|nan|inf)\b", page["text"])


def test_the_pages_say_what_they_should(visit):
    pages = {page["name"]: page for page in visit[0]}
    assert "Run on 8 executors instead of 4." in pages["script"]["text"][:200]
    assert "no order of queries can help" in pages["script"]["text"]
    assert "spark.scheduler.mode  FAIR" in pages["busy"]["text"]
    assert pages["busy"]["sections"] == ["answer", "trust", "time", "size", "scheduler", "queries"]
    assert "Runs compared" in pages["runs"]["text"] and "log scale" in pages["script"]["text"]
    assert "No advice" in pages["poor"]["text"][:200]
    assert pages["markup"]["text"].count(MARKUP) > 3
    assert pages["markup"]["criticalStages"] == ["3", "2", "0"]


def test_the_page_prints_on_a_few_sheets(site):
    chromium(site, f"--print-to-pdf={site / 'busy.pdf'}", (site / "busy.html").as_uri())
    assert 3 <= len(re.findall(rb"/Type /Page\b", (site / "busy.pdf").read_bytes())) <= 8
