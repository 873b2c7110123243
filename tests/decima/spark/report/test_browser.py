"""The page in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import decima
from decima.studies.benchmark.event_log import write_event_log
from tests.decima.spark.report.logs import blocked_log, poorly_replayed_log, query, script_log, stage

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")

MARKUP = '"></title></svg><img src=/loaded><script>window.ran=1</script>{{7*7}}'
WIDTHS = (360, 1100)
MEASURE = """<script>
onload = () => document.body.replaceChildren(JSON.stringify([...document.body.children].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const width = element => element.getBoundingClientRect().width;
  return {
    name: frame.name,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    sections: all("section").map(section => section.id),
    brokenLinks: all("a").filter(link => !page.querySelector(link.getAttribute("href"))).length,
    foreign: all("img, script").length + (frame.contentWindow.ran || 0),
    narrowestChart: Math.min(...all(".chart > svg").map(width)),
    criticalStages: all("article:first-of-type .dag g.critical text").map(text => text.textContent),
    text: page.body.innerText,
  };
})));
</script>"""


def chromium(folder, *arguments):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --no-proxy-server"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    command = [CHROMIUM, *flags.split(), only_loopback, f"--user-data-dir={folder / 'profile'}", *arguments]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=300).stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    logs, site = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("site")
    diamond = query(
        0, stage(1, 1), stage(1, 1, [0]), stage(1, 500, [0]), stage(1, 1, [1, 2]), description=MARKUP
    )
    script, busy = script_log(logs / "script"), blocked_log(logs / "busy")
    marked_up = write_event_log(logs / "markup", [diamond], 1, 2, application=MARKUP)
    reports = {
        "script": decima.report(script, target="total=40s", price=0.05),
        "busy": decima.report(busy, target="p95=20s", price=0.05),
        "poor": decima.report(poorly_replayed_log(logs / "poor")),
        "markup": decima.report([marked_up, busy], keep_names=True),
    }
    for name, report in reports.items():
        # A mail program may drop the page's policy, which would otherwise hide a fault here.
        page, policies = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", report.html)
        assert policies == 1
        (site / f"{name}.html").write_text(page, encoding="utf-8")
    frames = (
        f'<iframe name="{name}" src="{name}.html" width="{width}"></iframe>'
        for name in reports
        for width in WIDTHS
    )
    (site / "index.html").write_text(f'<link rel="icon" href="data:,">{MEASURE}{"".join(frames)}')
    return site


@pytest.fixture(scope="module")
def visit(site):
    """What each page showed at each width, and every path that the browser asked for."""
    requests = set()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.add(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            dom = chromium(site, "--dump-dom", f"http://127.0.0.1:{server.server_port}/index.html")
        finally:
            server.shutdown()
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1])), requests


def test_the_pages_load_nothing(site, visit):
    assert visit[1] == {f"/{path.name}" for path in site.glob("*.html")}
    assert not re.search(r"https?:|url\(|@import", (site / "busy.html").read_text(encoding="utf-8"))


def test_every_page_has_its_six_sections_and_fits_a_phone(visit):
    assert len(visit[0]) == 4 * len(WIDTHS)
    for page in visit[0]:
        assert page["sections"] == ["answer", "trust", "time", "size", "scheduler", "queries"]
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
    assert "No advice" in pages["poor"]["text"][:200]
    assert pages["markup"]["text"].count(MARKUP) > 3
    assert pages["markup"]["criticalStages"] == ["3", "2", "0"]


def test_the_page_prints_on_a_few_sheets(site):
    chromium(site, f"--print-to-pdf={site / 'busy.pdf'}", (site / "busy.html").as_uri())
    assert 3 <= len(re.findall(rb"/Type /Page\b", (site / "busy.pdf").read_bytes())) <= 8
