"""The manual's links lead somewhere, and it has every flag."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from pgregress.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    found = tokens(page)
    titles = (found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    links = [each.attrs["href"] for each in inline if each.type == "link_open"]
    for link in (each for each in links if "://" not in each):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_flag_is_in_the_manual():
    words = set(re.findall(r"-[\w-]+", " ".join(page.read_text() for page in PAGES)))
    commands = (main.get_command(None, name) for name in COMMANDS)
    flags = [each.opts for command in commands for each in command.params if each.opts[0][0] == "-"]
    assert [names for names in flags if words.isdisjoint(names)] == []
