"""Names, SQL and server output are someone else's text, in every medium."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pgregress.judge.ranking import groups_of
from pgregress.render.ci_formats import annotations, junit_xml, tap
from pgregress.render.comparison import RunComparison
from pgregress.render.console.file import file_view
from pgregress.render.console.groups import all_groups_view, group_view
from pgregress.render.console.matrix import matrix_table
from pgregress.render.console.progress import file_line
from pgregress.render.console.summary import print_outcome, summary_view
from pgregress.render.console.trends import changes_view
from pgregress.render.failures import failure_text
from pgregress.render.html.page import html_page
from pgregress.render.markdown import summary_markdown
from pgregress.render.style import echo
from tests.support.reports import HOSTILE, difference, file, hostile_report, report

RUN = hostile_report()
CLEAN = report(file(HOSTILE))
COMPARISON = RunComparison(CLEAN, RUN, HOSTILE)


def assert_inert_in_a_log(text):
    assert "onerror" in text
    assert not re.search(r"[\x00-\x08\x0b-\x1f]", re.sub(r"\x1b\[[0-9;]+m", "", text))
    assert "##[" not in text
    assert not [line for line in text.splitlines() if line.lstrip().startswith("::")]


@pytest.mark.parametrize("colour", ["0", "1"])
def test_in_a_terminal_or_a_log(capsys, monkeypatch, colour):
    monkeypatch.setenv("FORCE_COLOR", colour)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    print_outcome(RUN, Path(HOSTILE.replace("\0", "")), slowest=1)
    echo(summary_view(RUN, Path("/run")))
    echo(file_line(RUN.files[0], 0))
    echo(file_view(RUN.files[0], 80, beside=True))
    echo(changes_view(COMPARISON))
    echo(all_groups_view(RUN))
    echo(group_view(RUN, groups_of(RUN)[0], 80, beside=False))
    echo(matrix_table({"17": CLEAN, "18": RUN}))
    assert_inert_in_a_log("".join(capsys.readouterr()))
    assert_inert_in_a_log(failure_text(RUN.files[0]))


def test_a_command_cannot_be_assembled_from_marked_pieces(capsys):
    pieces = difference(sql="SELECT a ##[1];", expected="#[error]\n", actual="##[error]\n")
    echo(file_view(file("a", pieces), 80, beside=False))
    assert "##[" not in capsys.readouterr().out


def test_in_workflow_commands():
    lines = annotations(RUN).splitlines()
    assert len(lines) == 4
    for line in lines:
        properties, message = re.fullmatch(r"::error ([^:]*)::(.*)", line).groups()
        names = {pair.partition("=")[0] for pair in properties.split(",")}
        assert names <= {"file", "line", "endLine", "title"}
        assert "%250A" in message
        assert "##[" not in line


def test_in_tap():
    text = tap(RUN)
    assert_inert_in_a_log(text)
    _, plan, *points, bail = (line for line in text.splitlines() if not line.startswith("#"))
    assert (plan, len(points), bail[:9]) == ("1..2", 2, "Bail out!")
    assert all(point.startswith("not ok") and not re.search(r"(?<!\\)#", point) for point in points)


def test_in_xml():
    root = ElementTree.fromstring(junit_xml(RUN).encode())
    assert "img" not in {element.tag for element in root.iter()}
    assert "]]> <img src=x onerror=alert(1)>" in root.find(".//failure").text


def test_in_markdown():
    blocks = (
        MarkdownIt("commonmark")
        .enable("table")
        .parse(summary_markdown(RUN, slowest=1, comparison=COMPARISON))
    )
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    holders = {each.type for each in tokens if re.search("onerror|@team|::error", each.content)}
    assert holders == {"inline", "code_inline", "fence"}
    cells = [token.type for token in blocks if token.type in ("tr_open", "td_open")]
    assert cells[:6] == ["tr_open", "tr_open", *["td_open"] * 3, "tr_open"]


def test_in_html():
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            assert not [name for name, _ in attributes if name.startswith("on") or name == "src"]

        def handle_data(self, data):
            texts.append(data)

    tags, texts = [], []
    Page().feed(html_page(RUN, COMPARISON))
    assert (tags.count("script"), tags.count("img")) == (2, 0)
    data = json.loads(next(text for text in texts if text.startswith('{"files"')))
    assert "</script><!--" in data["items"][0]["sql"]


def test_a_name_that_is_not_utf8_is_written_as_utf8():
    run = report(file("caf\udce9", difference(), mode="strict"))
    for render in (junit_xml, summary_markdown, tap, annotations, html_page):
        assert b"udce9" in render(run).encode()
