"""This module parses an isolation spec, and lists its permutations.

A campaign names a permutation by its lines. Generated permutations have none, so they are numbered
as if they were written out after the spec's last line, one to a line.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import comb, prod
from typing import NamedTuple, NoReturn

from msgspec import Struct

from pgregress.model.errors import harness_error
from pgregress.model.text import shown

MOST_GENERATED = 50_000

_KEYWORDS = (b"setup", b"teardown", b"session", b"step", b"permutation", b"notices")
_PLAIN_NAME = rb"[A-Za-z_\x80-\xff][\w$\x80-\xff]*"
_BLANKS = b" \t\r\f"
_TOKEN = re.compile(
    rb'(?P<space>\s+|#[^\r\n]*)|\{(?P<sql>[^}\0]*)\}|"(?P<quoted>(?>[^"\n\0]|"")*+)"'
    rb"|(?P<word>%b)|(?P<number>[0-9]{1,9})|(?P<sign>[(),*])|(?P<stray>.)" % _PLAIN_NAME
)
_UNFINISHED = {
    b"{": "this SQL block has no closing }, or holds a NUL byte",
    b'"': "this quoted name does not end on its line",
    b"}": "this } closes no SQL block; a block ends at its first }, even inside a string",
}
_ORDER = (
    "write the parts in this order: setup, teardown, each session with its setup, steps and "
    "teardown, and then the permutations"
)


class SpecStep(NamedTuple):
    name: bytes
    sql: bytes
    session: int  # An index into the spec's sessions.


class SpecSession(NamedTuple):
    name: bytes
    setup: bytes | None
    teardown: bytes | None


class Marker(NamedTuple):
    """A Marker holds back the report of a step. One that names no other step is `*`."""

    other: SpecStep | None = None
    notices: int | None = None


class Placement(NamedTuple):
    """A Placement is one entry of a permutation: a step, with its markers."""

    step: SpecStep
    markers: tuple[Marker, ...] = ()


class Permutation(NamedTuple):
    line: int
    end_line: int
    placements: tuple[Placement, ...]

    @property
    def heading(self) -> bytes:
        """Return the line with which its output begins."""
        return b"starting permutation: " + b" ".join(placed.step.name for placed in self.placements)


class Spec(Struct, frozen=True):
    setups: list[bytes]
    teardown: bytes | None
    sessions: list[SpecSession]
    steps: dict[bytes, SpecStep]
    permutations: list[Permutation]
    lines: list[bytes]  # The file's own, and then those of the permutations that have none.

    def text_of(self, permutation: Permutation) -> bytes:
        return b"\n".join(self.lines[permutation.line - 1 : permutation.end_line])


def parse_spec(source: bytes, file: object) -> Spec:
    """Return the spec, or raise a HarnessError that has the line of its first fault."""
    return _Parser(source, file).spec()


class _Token(NamedTuple):
    kind: str  # "name", "sql", "number", "end", or else the keyword or the sign itself.
    text: bytes
    line: int


class _Parser:
    def __init__(self, source: bytes, file: object) -> None:
        self._file, self._lines = file, source.removesuffix(b"\n").split(b"\n")
        self._tokens = self._scan(source)
        self._next = self._last = next(self._tokens)
        self._steps: dict[bytes, SpecStep] = {}

    def spec(self) -> Spec:
        setups = list(iter(lambda: self._block("setup"), None))
        teardown = self._block("teardown")
        sessions = [self._session(0)]
        while self._next.kind == "session":
            sessions.append(self._session(len(sessions)))
        listed = []
        while self._take("permutation"):
            listed.append(self._permutation())
        self._need("end", "a permutation" if listed else "a session or a permutation", _ORDER)
        # Line 1 stands for the output before the first permutation.
        spans = [(1, 1), *(each[:2] for each in listed)]
        if not listed or any(before[1] == after[0] for before, after in pairwise(spans)):
            orders = [each.placements for each in listed] or self._generated(len(sessions))
            listed = [self._written_out(placements) for placements in orders]
        return Spec(setups, teardown, sessions, self._steps, listed, self._lines)

    def _session(self, index: int) -> SpecSession:
        self._need("session", "a session", _ORDER)
        name, setup = self._name("the session's name"), self._block("setup")
        self._need("step", "a step", _ORDER)
        while True:
            step = self._name("the step's name")
            if step in self._steps:
                self._fail(f'there are two steps called "{shown(step)}"', "rename one of them")
            self._steps[step] = SpecStep(step, self._sql(), index)
            if not self._take("step"):
                return SpecSession(name, setup, self._block("teardown"))

    def _permutation(self) -> Permutation:
        line, placements = self._last.line, list[Placement]()
        while not placements or self._next.kind == "name":
            step, markers = self._step(), list[Marker]()
            while self._take("," if markers else "("):
                markers.append(self._marker(step))
            if markers:
                self._need(")", "a comma or a closing bracket")
            placements.append(Placement(step, tuple(markers)))
        present = {None, *(placed.step for placed in placements)}
        for other in (marker.other for placed in placements for marker in placed.markers):
            if other and other not in present:
                cause = f'a marker names "{shown(other.name)}", which is not in this permutation'
                self._fail(cause, "add that step, or remove the marker", line)
        return Permutation(line, self._last.line, tuple(placements))

    def _marker(self, step: SpecStep) -> Marker:
        if self._take("*"):
            return Marker()
        other = self._step()
        if other.session == step.session:
            cause = f'step "{shown(step.name)}" cannot wait for a step of its own session'
            self._fail(cause, "remove the marker")
        if self._take("notices"):
            return Marker(other, int(self._need("number", "a number of notices")))
        return Marker(other)

    def _step(self) -> SpecStep:
        name = self._name("a step's name")
        if name not in self._steps:
            self._fail(f'there is no step "{shown(name)}"', "check its spelling and letter case")
        return self._steps[name]

    def _generated(self, count: int) -> list[tuple[Placement, ...]]:
        steps = self._steps.values()
        queues = [[Placement(step) for step in steps if step.session == n] for n in range(count)]
        sizes = list(map(len, queues))
        if prod(map(comb, accumulate(sizes), sizes)) > MOST_GENERATED:
            cause = f"the steps can be interleaved in more than {MOST_GENERATED:,} ways"
            self._fail(cause, "list the orders that matter on `permutation` lines")
        return list(_interleavings(queues))

    def _written_out(self, placements: tuple[Placement, ...]) -> Permutation:
        self._lines.append(
            b" ".join([b"permutation", *(_spelled(m.step.name) for m in placements)])
        )
        return Permutation(len(self._lines), len(self._lines), placements)

    def _block(self, keyword: str) -> bytes | None:
        return self._sql() if self._take(keyword) else None

    def _sql(self) -> bytes:
        return self._need("sql", "SQL in braces")

    def _name(self, what: str) -> bytes:
        is_keyword = self._next.text in _KEYWORDS
        return self._need("name", what, "put a keyword in double quotes" if is_keyword else "")

    def _take(self, kind: str) -> bool:
        if self._next.kind != kind:
            return False
        self._last, self._next = self._next, next(self._tokens, self._next)
        return True

    def _need(self, kind: str, what: str, fix: str = "") -> bytes:
        if not self._take(kind):
            words = {"end": "the end of the file", "sql": "a SQL block"}
            found = words.get(self._next.kind, f'"{shown(self._next.text)}"')
            self._fail(f"expected {what}, but found {found}", fix, self._next.line)
        return self._last.text

    def _fail(self, cause: str, fix: str = "", line: int = 0) -> NoReturn:
        raise harness_error(cause, fix, self._file, line or self._last.line)

    def _scan(self, source: bytes) -> Iterator[_Token]:
        line = 1
        for found in _TOKEN.finditer(source):
            text = found[found.lastgroup or 0]
            match found.lastgroup:
                case "sql":
                    yield _Token("sql", text.strip(_BLANKS), line)
                case "quoted":
                    yield _Token("name", text.replace(b'""', b'"'), line)
                case "number":
                    yield _Token("number", text, line)
                case "word" if text not in _KEYWORDS:
                    yield _Token("name", text, line)
                case "word" | "sign":
                    yield _Token(text.decode(), text, line)
                case "stray":
                    cause = f"{repr(text)[1:]} can stand only in SQL, a comment or a quoted name"
                    self._fail(_UNFINISHED.get(text, cause), line=line)
            line += text.count(b"\n")
        yield _Token("end", b"", len(self._lines))


def _interleavings(queues: Sequence[Sequence[Placement]]) -> Iterator[tuple[Placement, ...]]:
    """Yield each order that keeps every queue's own. Earlier queues go first where they can."""
    pending: list[tuple[tuple[Placement, ...], tuple[int, ...]]] = [((), (0,) * len(queues))]
    while pending:
        placements, taken = pending.pop()
        unfinished = [n for n, queue in enumerate(queues) if taken[n] < len(queue)]
        if len(unfinished) == 1:
            yield *placements, *queues[unfinished[0]][taken[unfinished[0]] :]
            continue
        for n in reversed(unfinished):
            after = *taken[:n], taken[n] + 1, *taken[n + 1 :]
            pending.append(((*placements, queues[n][taken[n]]), after))


def _spelled(name: bytes) -> bytes:
    is_plain = re.fullmatch(_PLAIN_NAME, name) and name not in _KEYWORDS
    return name if is_plain else b'"%b"' % name.replace(b'"', b'""')
