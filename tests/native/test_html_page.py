"""The HTML report in a real browser: Chromium or Chrome on PATH, or the one in $CHROMIUM."""

import json
import os
import shutil
import subprocess

import pytest

from pgregress.model.report import Cause
from pgregress.render.html.page import html_page
from tests.support.reports import difference, file, hostile_report, report

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
)
PLACES = "[...document.querySelectorAll('article h3 a:first-child')].map(a => a.textContent)"


class Browser:
    """One tab, driven by the DevTools protocol over the browser's descriptors 3 and 4."""

    def __init__(self, folder):
        program = next(filter(None, map(shutil.which, (os.getenv("CHROMIUM", ""), *NAMES))), None)
        assert program, "no browser: install Chromium, or name it in CHROMIUM"
        flags = [*FLAGS, f"--user-data-dir={folder / 'profile'}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.folder, self.events, self._session, self._unread = folder, [], {}, b""
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (reply := self._read()):
            pass
        return reply["result"]

    def open(self, run):
        page = self.folder / f"{os.urandom(4).hex()}.html"
        page.write_bytes(html_page(run).encode())
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._read()

    def ask(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def click(self, selector):
        self.ask(f"document.querySelector({selector!r}).click()")

    def follow(self, selector):
        self.ask(
            "new Promise(done => { addEventListener('hashchange', () => done());"
            f"document.querySelector({selector!r}).click() }})"
        )

    def fill(self, name, value):
        self.ask(
            f"{{ const field = document.querySelector('[name={name}]'); field.value = {value!r};"
            "field.dispatchEvent(new Event('input', {bubbles: true})) }"
        )

    def texts(self, selector):
        return self.ask(f"[...document.querySelectorAll({selector!r})].map(n => n.textContent)")

    def seen(self, method):
        return [event for event in self.events if event.get("method") == method]

    def close(self):
        self.process.communicate()  # it exits when its pipe closes

    def _read(self):
        while b"\0" not in self._unread:
            chunk = self.process.stdout.read1()
            assert chunk, "the browser exited"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


def small_run():
    missing = difference(9, "unexpected-error", "SELECT pear();", group="function pear")
    return report(
        file("a b", difference(1), difference(2, "header"), wave=1, mode="strict"),
        file("c", difference(1), missing, difference(12, cause=Cause("c", 9)), wave=2),
    )


def test_filters_narrow_the_list_and_combine(browser):
    browser.open(small_run())
    assert browser.ask(PLACES) == ["a b:1", "a b:2", "c:1", "c:9", "c:12"]
    browser.click("[value=wrong-result]")
    assert browser.ask(PLACES) == ["a b:1", "c:1", "c:12"]
    browser.fill("file", "c")
    assert browser.ask(PLACES) == ["c:1", "c:12"]
    browser.click("[name=roots]")
    assert browser.ask(PLACES) == ["c:1"]
    browser.follow("#filters a")
    browser.fill("text", "PEAR")
    assert browser.ask(PLACES) == ["c:9"]


def test_the_summary_links_to_files_and_to_a_cause_with_its_followers(browser):
    browser.open(small_run())
    browser.follow("#files a")
    assert browser.ask(PLACES) == ["a b:1", "a b:2"]
    browser.follow("a[href='#at=c%3A9']")
    assert browser.ask(PLACES) == ["c:9", "c:12"]


def test_a_statement_has_highlighted_sql_and_its_outputs_side_by_side(browser):
    browser.open(report(file("a", difference())))
    assert browser.texts(".sql .keyword") == ["SELECT"]
    assert (browser.texts(".expected mark"), browser.texts(".actual mark")) == (["7"], ["8"])
    left, right = browser.ask(
        "[...document.querySelectorAll('mark')].map(n => n.getBoundingClientRect().toJSON())"
    )
    assert left["top"] == right["top"]
    assert left["right"] < right["left"]


def test_the_chart_has_a_bar_for_each_wave(browser):
    browser.open(small_run())
    assert browser.texts("#chart > span") == ["Wave 1", "98% of 100", "Wave 2", "97% of 100"]


def test_the_page_follows_the_colour_scheme(browser):
    browser.open(small_run())
    backgrounds = set()
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.call("Emulation.setEmulatedMedia", features=features)
        backgrounds.add(browser.ask("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_hostile_text_stays_text_and_nothing_is_fetched(browser):
    browser.open(hostile_report())
    assert "<img src=x onerror=alert(1)></script>" in browser.texts(".sql")[0]
    assert browser.texts("img") == []
    assert len(browser.seen("Network.requestWillBeSent")) == 1
    assert browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded") == []


def test_only_what_is_in_view_of_50000_differences_is_drawn(browser):
    differences = [difference(line) for line in range(1, 501)]
    browser.open(report(*(file(f"t{n}", *differences, statements=500) for n in range(100))))
    assert browser.texts("#count") == ["50,000 of 50,000"]
    first = len(browser.ask(PLACES))
    browser.click("#more")
    assert 0 < first < len(browser.ask(PLACES)) < 200
