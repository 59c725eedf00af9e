"""The lexer with no session. tests/psql/test_lexing.py compares it with psql."""

import random

import pytest

from pgregress.script.lexer import Command, Lexer, split_line
from pgregress.script.tokens import TokenType, count_copies_from_stdin, tokens


def split(script):
    lexer = Lexer()
    return [list(split_line(lexer, line)) for line in script.split(b"\n")]


def test_statements_and_commands_end_on_their_lines():
    assert split(
        b"-- no\nSELECT ';\n\n'; SELECT :v\n\\set a 'b \\\\ c' \\\\ + 1 \\gset p_\n\\! a \\b"
    ) == [
        [],
        [],
        [],
        [b"SELECT ';\n\n';"],
        [Command("set", b"a 'b \\\\ c'", b""), Command("gset", b"p_", b"SELECT :v + 1 ")],
        [Command("!", b"a \\b", b"")],
    ]


def test_any_bytes_can_be_split_and_tokenized():
    chance = random.Random(3)
    for _ in range(3000):
        text = bytes(chance.choices(b"'\"`$\\:;()/*-{?}|eEuU&ag1. \n\r\0\xff", k=30))
        assert len(split(text)) == text.count(b"\n") + 1
        assert all(text[token.start : token.end] == token.text for token in tokens(text))


@pytest.mark.parametrize("unit", [b"(", b"(a,", b"'a' ", b"/*", b"$a", b":", b"--\r", b"\\;"])
def test_a_very_long_line_is_split(unit):
    assert split(b"x " + unit * 50_000) == [[]]


def test_tokens_have_kinds_and_depths():
    found = tokens(b'Sum(/* a /* b */ */ 1.5e+3, E\'\\\'\' || $x$ ) $x$)::"a""b" -- c')
    assert [(token.kind, token.text, token.depth) for token in found] == [
        (TokenType.WORD, b"Sum", 0),
        (TokenType.PUNCTUATION, b"(", 0),
        (TokenType.NUMBER, b"1.5e+3", 1),
        (TokenType.PUNCTUATION, b",", 1),
        (TokenType.STRING, b"E'\\''", 1),
        (TokenType.PUNCTUATION, b"||", 1),
        (TokenType.STRING, b"$x$ ) $x$", 1),
        (TokenType.PUNCTUATION, b")", 0),
        (TokenType.PUNCTUATION, b"::", 0),
        (TokenType.NAME, b'"a""b"', 0),
    ]


def test_identifiers_are_folded_unless_quoted():
    assert [token.identifier for token in tokens(b'Ab "C""d" 1')] == [b"ab", b'C"d', None]


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        (b"COPY s.t (a, b) FROM /**/ STDIN; copy u from stdin", 2),
        (b"COPY t FROM 'stdin'", 0),
        (b"COPY (SELECT FROM stdin) TO STDOUT", 0),
        (b"SELECT copy FROM stdin", 0),
    ],
)
def test_copies_from_stdin_are_counted(sql, count):
    assert count_copies_from_stdin(sql) == count
