"""A made-up incident, and a real browser that can reach nothing but the test's own server."""

import base64
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

from playwright.sync_api import expect, sync_playwright

from tests.support import ROOT, need

MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'> $a_1$ & =SUM(1)"
#: The pairs of elements that cover one another.
OVERLAPS = """all => all.flatMap((a, n) => all.slice(n + 1).filter((b) => {
    const [p, q] = [a, b].map((each) => each.getBoundingClientRect());
    return Math.min(p.right, q.right) - Math.max(p.left, q.left) > 0.5
        && Math.min(p.bottom, q.bottom) - Math.max(p.top, q.top) > 0.5;
}).map((b) => [a.textContent, b.textContent]))"""


def load_incident(graph):
    for name in ("incident-memories.jsonl", "incident-edges.csv"):
        graph.ingest(ROOT / "ingest" / name)
    graph.wait_until_indexed()
    return graph


def html_of(value):
    return value._repr_mimebundle_()["text/html"]


def svg_in(html):
    (data,) = re.findall(r'base64,([^"]+)"', html)
    return base64.b64decode(data).decode()


def picture_in(html):
    return ElementTree.fromstring(svg_in(html))


@contextmanager
def chromium():
    need(path := shutil.which("chromium"), "needs chromium")
    with sync_playwright() as playwright:
        arguments = [
            "--disable-gpu",
            "--disable-software-rasterizer",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        browser = playwright.chromium.launch(executable_path=path, args=arguments)
        expect.set_options(timeout=120_000)
        yield browser
        browser.close()


@contextmanager
def offline_page(browser, server=None, **options):
    """Fails the test if the page throws, or asks for anything that is not on `server`."""
    faults = []
    with browser.new_context(**{"viewport": {"width": 1440, "height": 800}, **options}) as context:
        context.set_default_timeout(120_000)

        def is_elsewhere(url):
            return not server or urlsplit(url).netloc != urlsplit(server).netloc

        context.route(is_elsewhere, lambda route: (faults.append(route.request.url), route.abort()))
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        try:
            yield page
        except Exception:
            keep_screenshot(page, "failure")
            raise
    assert faults == []


def keep_screenshot(target, name):
    """With KGRAPH_TEST_SCREENSHOTS set to a folder, the tests leave pictures there to be looked at."""
    if folder := os.environ.get("KGRAPH_TEST_SCREENSHOTS"):
        target.screenshot(path=Path(folder) / f"{name}.png")


class View:
    """The explorer, in the page or in a notebook."""

    def __init__(self, root):
        self.root = root
        self.status, self.panel, self.canvas = (
            root.locator(f".kg-{each}") for each in ("status", "panel", "canvas")
        )
        self.nodes, self.labels = root.locator(".kg-node"), root.locator(".kg-label")

    def settled(self):
        expect(self.root).to_have_attribute("aria-busy", "false")
        return self

    def node(self, key):
        return self.nodes.filter(has=self.root.page.locator(".kg-key").get_by_text(key, exact=True))

    def shown(self):
        return set(self.settled().nodes.locator(".kg-key").all_inner_texts())

    def press(self, name):
        self.root.get_by_role("button", name=name, exact=True).click()
        return self.settled()

    def choose(self, key):
        self.node(key).locator(".kg-card").click()
        return self.settled()

    def search(self, text):
        self.root.get_by_role("searchbox").fill(text)
        return self.press("Search")

    def strengths(self):
        return sorted(self.labels.locator(".kg-strength").all_inner_texts())

    def scale(self):
        return self.nodes.first.evaluate("node => node.getBoundingClientRect().width / node.offsetWidth")

    def assert_readable(self):
        """Nothing covers anything, the smallest text is 9 pixels high, and it stands out from its ground."""
        assert self.settled().root.locator(".kg-card, .kg-label").evaluate_all(OVERLAPS) == []
        assert self.root.locator(".kg-more, .kg-label, .kg-card .kg-value").evaluate_all(OVERLAPS) == []
        assert self.root.locator(".kg-bar > *, .kg-canvas, .kg-panel").evaluate_all(OVERLAPS) == []
        assert self.scale() >= 0.799
        colours = self.root.locator(".kg-card span, .kg-label span").evaluate_all(
            "all => all.map((e) => [getComputedStyle(e).color, getComputedStyle(e.parentNode).backgroundColor])"
        )
        for pair in colours:
            darker, lighter = sorted(map(luminance, pair))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair

    def is_dark(self):
        return luminance(self.canvas.evaluate("e => getComputedStyle(e).backgroundColor")) < 0.1


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = [int(each) / 255 for each in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
