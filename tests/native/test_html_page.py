"""The HTML report in Chromium and Firefox: those on PATH, or in $CHROMIUM and $FIREFOX."""

import pytest
from msgspec.structs import replace

from pgregress.judge.ranking import groups_of
from pgregress.model.report import Cause, Excuse, Printed, Status
from pgregress.render import triage
from pgregress.render.comparison import RunComparison
from pgregress.render.html.page import html_page
from tests.support.browsers import Chromium, Firefox
from tests.support.reports import difference, file, grid, hostile_report, report

PLACES = "article h2 .place"
LONG = ",".join(f"[{n},{n + 1})" for n in range(60))
NAMES = [f"a_long_column_name_{n}" for n in range(12)]
# This returns each text that is shown with less than a contrast of 4.5:1.
FAINT = """(() => {
  const pen = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
  const light = (colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1) }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (n) => n ? [...behind(n.parentElement), getComputedStyle(n).backgroundColor] : [];
  return [...document.querySelectorAll('body *')].filter((node) => {
    const hasText = [...node.childNodes].some((each) => each.nodeType == 3 && each.data.trim());
    if (!hasText || !node.checkVisibility()) return false;
    const [a, b] = [light(behind(node)), light([getComputedStyle(node).color])];
    return Math.max(a, b) / Math.min(a, b) < 4.5;
  }).map((node) => node.outerHTML);
})()"""


def error(line, group="", **more):
    more = {"actual": "ERROR:  it broke\n", **more}
    return difference(line, "unexpected-error", f"SELECT f{line}();", group=group, **more)


def engine_run():
    """It has 40 groups. The largest has chains of followers, and one statement fails the run."""
    deep = [f"row {n}" for n in range(100)]
    odd = [
        difference(1, expected=grid(LONG + "x"), actual=grid(LONG + "y")),
        difference(2, expected=grid(("a", 1), header="kv"), actual=grid(("a", 1000), header="kv")),
        difference(3, expected=grid(1, 2, 3), actual=grid(1, 2, 3, 4)),
        difference(4, expected=grid(*range(12), header="n"), actual="ERROR:  no such thing\n"),
        difference(5, expected=grid(0, *deep), actual=grid(1, *deep), sql="SELECT\n  deep;"),
        difference(7, expected=grid(header=NAMES), actual=grid(tuple(NAMES), header=NAMES)),
        difference(8, "header", excuse=Excuse.TOLERATED),
        difference(9, "not-run", statements=5, end_line=13),
        difference(14, "crash", message="the connection was lost"),
    ]
    chain = [error(n, cause=Cause("merge", n - 1)) for n in range(2, 101)]
    printed = [Printed(1, 1, "SELECT brand_new;", "ERROR:  typo\n", "ERROR:  typo")]
    return report(
        file("a_file_with_a_rather_long_name", *odd, wave=1),
        file("features", *(error(n, f"function f{n % 36} & co") for n in range(1, 73)), wave=1),
        file("merge", error(1, "syntax at RETURNING"), *chain, wave=2, prerequisite=True),
        file("later", error(1, "syntax at RETURNING"), error(2, cause=Cause("merge", 100)), wave=2),
        file("strict", difference(14, sql="SELECT gated;"), mode="strict", wave=2),
        file("fresh", status=Status.NEW, printed=printed, statements=1, matched=0, wave=2),
        file("clean", wave=2),
    )


RUN = engine_run()
ODD = "a_file_with_a_rather_long_name"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    earlier = replace(RUN, files=[file("merge"), file("clean", error(3))], groups=None)
    many = [error(line, f"function f{line}", expected="") for line in range(1, 501)]
    texts = {
        "run": html_page(RUN, RunComparison(earlier, RUN, "main")),
        "hostile": html_page(hostile_report()),
        "large": html_page(report(*(file(f"t{n}", *many, statements=500) for n in range(100)))),
    }
    folder = tmp_path_factory.mktemp("pages")
    for name, text in texts.items():
        (folder / f"{name}.html").write_bytes(text.encode())
    return folder


@pytest.fixture(scope="module", params=[Chromium, Firefox])
def browser(request, tmp_path_factory):
    browser = request.param(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def page(browser, pages):
    browser.resize(1280, 800)
    browser.open(pages / "run.html")
    yield browser
    assert browser.ask("errors") == []


def go(page, fragment):
    page.ask(
        "new Promise(done => { addEventListener('popstate', () => done());"
        f"location.hash = {fragment!r} }})"
    )


def test_it_opens_with_what_failed_and_then_one_ranked_list(page):
    assert page.texts("#failures h2 a:not(.place)") == ["1 statement ›"]
    assert page.texts("#failures article h2 .place") == ["strict:14"]
    assert page.texts("#groups th") == ["Statements", "Group, and an example", "Type"]
    names = ["crash: the connection was lost", "syntax at RETURNING", f"wrong results in {ODD}"]
    assert page.texts(".group")[:3] == names
    assert page.texts("#groups code")[1] == "SELECT f1();"
    tops = page.each("#failures, #groups tbody tr", "node.getBoundingClientRect().top")
    assert tops == sorted(tops) and tops[2] < 800
    assert page.texts("#all-groups") == ["Show the other 34 statements in 16 groups"]
    page.click("#all-groups")
    assert page.texts("#groups .gates") == ["fails the run"]


def test_every_group_opens_as_many_statements_as_it_says(page):
    page.click("#all-groups")
    said = [int(each) for each in page.texts("#groups td.figure")]
    assert said == [group.count for group in groups_of(RUN)]
    opened = page.ask("""[...document.querySelectorAll('.group')].map((link) => {
      link.click();
      const [more, count] = ['more', 'count'].map((id) => document.getElementById(id));
      while (!more.hidden) more.click();
      return [parseInt(count.textContent), document.querySelectorAll('#list article').length];
    })""")
    assert opened == [[group.count, len(group.members)] for group in groups_of(RUN)]
    assert [102, 102] in opened  # So the followers of followers are there.


def test_the_totals_and_the_filters_have_the_same_numbers(page):
    differed = dict(triage.tallies(RUN))["Differed"]
    assert differed in page.texts("#totals dd")
    assert page.texts("#chart > span") == ["Wave 1", "57.5% of 200", "Wave 2", "74% of 401"]
    page.click("nav a", "Statements")
    chips = page.each(".chip", "`${node.lastChild.textContent} ${node.firstChild.value}`")
    assert ", ".join(chips) == f"{differed.partition(': ')[2]}, 1 new"


def test_a_comparison_opens_its_regressions_and_its_progress(page):
    assert "with 100 regressions" in page.texts("h1")[0]
    page.click(".trends a", "Regressions")
    assert page.texts("#count") == ["100 statements"]
    assert page.texts("article small")[0] == "match -> unexpected-error"
    page.back()
    page.click(".trends a", "Progress")
    assert page.texts(PLACES) == ["clean:3"]


def test_filters_combine_within_a_group_and_each_is_a_step_back(page):
    page.click(".group", "RETURNING")
    page.fill("[name=file]", "later")
    assert (page.texts(PLACES), page.texts("#count")) == (
        ["later:1", "later:2"],
        ["2 of 102 statements"],
    )
    page.click("[name=roots]")
    assert (page.texts(PLACES), page.texts("h1")) == (["later:1"], ["syntax at RETURNING"])
    page.back()
    assert page.texts(PLACES) == ["later:1", "later:2"]
    page.back()
    page.back()
    assert page.texts("h1")[0].startswith("Failed")
    go(page, "at=merge:99")
    page.click("[value=unexpected-error]")
    assert page.texts(PLACES) == ["merge:99", "merge:100", "later:2"]


def test_back_returns_to_the_same_place_and_a_link_works_twice(page):
    page.fill("#search", "broke")
    page.ask("for (let n = 0; n < 4; n++) document.getElementById('more').click()")
    cause = "[...document.querySelectorAll('.cause')].find(n => n.text.endsWith(':60'))"
    page.ask(f"{cause}.scrollIntoView({{block: 'center'}})")
    top = page.ask(f"{cause}.getBoundingClientRect().top")
    page.ask(f"{cause}.click()")
    assert (page.texts(PLACES)[0], page.ask("scrollY")) == ("merge:60", 0)
    page.ask("scrollTo(0, 500)")
    page.click(PLACES, "merge:60")
    assert page.ask("scrollY") == 0
    page.back()
    assert page.ask(f"{cause}.getBoundingClientRect().top") == pytest.approx(top, abs=1)
    assert page.ask(f"document.activeElement == {cause}")
    assert page.each("#search", "node.value") == ["broke"]


def test_search_finds_places_files_deep_text_and_new_tests(page):
    searches = {
        f"{ODD}:6": [f"{ODD}:5"],
        "later": ["later:1", "later:2"],
        "sql/strict.sql": ["strict:14"],
        " GATED ": ["strict:14"],
        "a |   1000": [f"{ODD}:2"],
        "brand_new": ["fresh:1"],
        "row 77": [f"{ODD}:5"],
    }
    for text, places in searches.items():
        page.fill("#search", text)
        assert page.texts(PLACES) == places, text
    assert "row 77" in page.texts("article details[open]")[0]
    go(page, "file=fresh")
    assert page.texts("article pre") == ["SELECT brand_new;", "ERROR:  typo"]


def test_cases_that_share_a_line_open_by_name(browser, tmp_path):
    cases = [difference(1, sql="", expected="", actual="boom\n", case=name) for name in "ab"]
    (tmp_path / "p.html").write_text(html_page(report(file("driver", *cases, unit="case"))))
    browser.open(tmp_path / "p.html", "#all")
    assert (browser.texts("#count"), browser.texts("article pre")) == (["2 cases"], ["boom"] * 2)
    browser.click(PLACES)
    assert browser.texts(".name") == ["a"]


def test_an_empty_view_says_why(page):
    page.fill("#search", "clean:7")
    assert "clean: 100 statements" in page.texts("#empty")[0]
    go(page, "group=syntax+at+RETURNING&text=gated")
    assert "Nothing here matches “gated”" in page.texts("#empty")[0]
    page.click("#empty a", "Show 1 statement")
    assert page.texts(PLACES) == ["strict:14"]


def test_only_changed_cells_are_marked_and_each_side_has_its_own_text(page):
    go(page, f"at={ODD}:2")
    assert page.texts(".sql .keyword") == ["SELECT"]
    assert (page.texts(".expected mark"), page.texts(".actual mark")) == (["1"], ["1000"])
    assert page.texts(".rule") == ["---+---", "---+------"]
    left, right = page.each("mark", "node.getBoundingClientRect().toJSON()")
    assert left["top"] == right["top"] and left["right"] < right["left"]
    go(page, f"at={ODD}:3")
    tops = dict(page.each(".changed div div", "[node.textContent, node.offsetTop]"))
    assert tops[" 4"] < tops["(3 rows)"] == tops["(4 rows)"]
    go(page, f"at={ODD}:4")
    canvas = "Object.assign(document.createElement('canvas').getContext('2d'), {fillStyle: %s})"
    pen = canvas % "getComputedStyle(node).backgroundColor"
    colour = f"(p => (p.fillRect(0, 0, 1, 1), [...p.getImageData(0, 0, 1, 1).data]))({pen})"
    [(red, green, *_)] = page.each(".changed .actual div", colour)
    assert red > green


@pytest.mark.parametrize("width", [1280, 390])
def test_nothing_must_be_scrolled_sideways(page, width):
    page.resize(width, 800)
    for fragment in ("files", "overview", f"file={ODD}"):
        go(page, fragment)
        assert page.ask("document.documentElement.scrollWidth") <= width
        assert max(page.each(".place", "node.getClientRects().length")) <= 2
    assert max(page.each(".diff, .block > *", "node.scrollWidth - node.clientWidth")) <= 0
    assert max(page.each("mark", "node.getBoundingClientRect().right")) < width
    assert page.texts("mark")[:2] == ["x", "y"]


def test_the_keyboard_reaches_the_filters_at_once_and_focus_follows_links(page):
    for key in ("Tab", "Tab", "Enter"):
        page.press(key)
    assert page.ask("document.activeElement.textContent") == "All differences"
    page.press("Tab")
    assert page.ask("document.activeElement.name") == "file"
    page.ask("document.activeElement.blur()")
    for key in "/gated":
        page.press(key)
    assert (page.texts(PLACES), page.ask("document.activeElement.id")) == (["strict:14"], "search")
    page.back()
    assert page.each("#search", "node.value") == [""]


def test_all_text_has_enough_contrast_in_both_schemes(page):
    backgrounds = set()
    for scheme in ("dark", "light"):
        page.set_scheme(scheme)
        backgrounds.add(page.ask("getComputedStyle(document.body).backgroundColor"))
        for fragment in ("files", "overview", f"file={ODD}&verdict=wrong-result", "all"):
            go(page, fragment)
            assert page.ask(FAINT) == []
    assert len(backgrounds) == 2


def test_hostile_text_stays_text_and_nothing_is_fetched(browser, pages):
    browser.open(pages / "hostile.html")
    browser.click(".group")
    assert "<img src=x onerror=alert(1)></script>" in browser.texts(".sql")[0]
    assert browser.ask("document.images.length") == 0
    assert browser.ask("performance.getEntriesByType('resource').length") == 0
    if isinstance(browser, Chromium):  # It also tells of requests that the page's policy refused.
        assert len(browser.seen("Network.requestWillBeSent")) == 1
        assert browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded") == []


def test_only_what_is_in_view_of_50000_differences_is_drawn(browser, pages):
    browser.open(pages / "large.html", "#all")
    assert browser.texts("#count") == ["50,000 statements"]
    first = len(browser.texts(PLACES))
    browser.click("#more")
    assert 0 < first < len(browser.texts(PLACES)) < 200
    browser.fill("#search", "f499(")
    assert browser.texts("#count") == ["100 of 50,000 statements"]
