"""This module groups a run's errors, so that each group is one thing for the engine to fix.

An error that names a missing function or type, or a token, is grouped by that. Any other is grouped
by its SQLSTATE, its statement's name and its template, which is its message without the parts that
vary. Which parts those are is learnt from the run's other messages, so no engine needs patterns.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from pgregress.judge.features import (
    error_of,
    is_lacking,
    last_reason,
    missing_object,
    primary_message,
    says_lacking,
    syntax_context,
    syntax_token,
)
from pgregress.model.report import Difference, FileReport
from pgregress.model.text import shown
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import TOLERABLE, Verdict
from pgregress.script.references import calls, statement_names

_ERRORS = (Verdict.UNEXPECTED_ERROR, Verdict.OTHER_ERROR)
_ANSWERED = {Verdict.WRONG_RESULT, *TOLERABLE}
_BLANK = "…"
_VARIED = 3  # A part of a message is taken to vary once it has had this many values.
_LONGEST = 120

# A message that has only these words does not say what is wrong.
_VAGUE = re.compile(
    r"(?i)a|an|the|this|is|are|not|no|yet|does|exist|found|of|in|to|sql|error|exception|failed"
    r"|(?:un)?(?:support|implement)(?:ed)?|unknown|invalid|currently|feature|statement|query"
    r"|command|expression|function|operation|syntax|type"
).fullmatch
_COMMON_KEYWORD = re.compile("AS|ON|IN|TO|BY|IS|OR|AND|NOT|FOR|FROM|WITH|NULL|SELECT|EOF").fullmatch

_WORD = re.compile(r"[^\W\d][\w$]*")
_PIECE = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)|-?\w(?:[\w$.]*[\w$])?|\s+|.""")
_SENTENCE_END = re.compile(r"[.!?]+(?:\s+(?=[A-Z][a-z])|\s*\Z)|; |\s+(?=Did you mean)")
_SEGMENT_END = re.compile(r':\s+|\n+|(?<=\w)\("|"\)\Z')
_BRACKETED = re.compile(r' ?(?:\((?!")[^()]*\)|\{[^{}]*\}|\[[^\[\]]*\])')
_UNCLOSED = re.compile(r'\((?!")|[{\[]')
_STRING = re.compile(r"'[^']*'")

Ran = Sequence[tuple[FileReport, Sequence[Printout]]]


def group_errors(files: Ran) -> None:
    """Fill in `group` and `unsupported` for each error that follows from no earlier failure."""
    errors = [
        _Error(each)
        for file, _ in files
        for each in file.differences
        if each.verdict in _ERRORS and not each.cause
    ]
    templates = _Templates([each for each in errors if not each.named])
    successes = _Successes(files)
    states: dict[str, set[str | None]] = defaultdict(set)
    grouped = [each for each in errors if each.is_news]
    for error in grouped:
        difference = error.difference
        difference.unsupported = error.is_lacking
        difference.group = _group(error, templates, successes)
        states[difference.group].add(difference.sqlstate)
    for difference in (each.difference for each in grouped if not each.named):
        if len(states[difference.group]) > 1 and difference.sqlstate:
            difference.group += f" ({difference.sqlstate})"
    _join_refused_statements(grouped, successes)


def _join_refused_statements(errors: Sequence["_Error"], successes: "_Successes") -> None:
    """Put a syntax error with the refusals of its statement, if no form of that statement works."""
    refusals: dict[str, Counter[str]] = defaultdict(Counter)
    for error in errors:
        name, _, reason = error.difference.group.partition(": ")
        if error.is_lacking and _is_vague(reason) and name == successes.never_worked(error.sql):
            refusals[name][error.difference.group] += 1
    for error in errors:
        if error.syntax and (groups := refusals.get(successes.never_worked(error.sql))):
            error.difference.group = groups.most_common(1)[0][0]


def _is_vague(text: str) -> bool:
    return all(map(_VAGUE, _WORD.findall(text)))


def _group(error: "_Error", templates: "_Templates", successes: "_Successes") -> str:
    if error.named and not error.syntax:
        return error.named
    text = error.named or templates.of(error) or "an error with no message"
    is_vague = _is_vague(text)
    subject = successes.statement_name(error.sql, is_vague) if error.is_lacking or is_vague else ""
    if is_vague and not subject:
        subject = successes.function_name(error.sql)
    return text if not subject or text.upper().startswith(subject) else f"{subject}: {text}"


class _Error:
    def __init__(self, difference: Difference) -> None:
        self.difference, self.sql = difference, difference.sql[:4000]
        self.message = primary_message(error_of(difference))
        self.syntax = syntax_token(error_of(difference))
        self.missing = missing_object(self.message)
        self.is_lacking = is_lacking(difference.sqlstate, error_of(difference))

    @cached_property
    def named(self) -> str:
        """Return the token, or the missing part of PostgreSQL, that the error names."""
        if self.syntax:
            token = self.syntax["token"][:40].upper().removesuffix('")')
            is_value = re.search(r"""[\d'"_]|\b[A-Z]\b""", token)
            if is_value or token[:1] in "()[],.:;=" or _COMMON_KEYWORD(token):
                context = syntax_context(self.syntax, self.sql)
                context = "" if re.search(r"_|\b[A-Z]{1,2}\d$|\b[A-Z]$", context) else context
                token = (_BLANK if is_value else token) + context
            return f"syntax at {token}"
        if not (missing := self.missing):
            return ""
        if missing.noun == "type" and re.search(
            rf"(?i){re.escape(missing.name)}\(\d", self.message
        ):
            return f"type {missing.name}({_BLANK})"  # It may be the modifier that is lacking.
        return missing.feature

    @property
    def is_news(self) -> bool:
        """Return False if the statement had to fail, and only the words of its error differ."""
        if self.difference.verdict is Verdict.UNEXPECTED_ERROR:
            return True
        expected = primary_message(self.difference.expected)
        if wanted := missing_object(expected):
            return self.is_lacking and wanted.bare_name != (self.missing and self.missing.bare_name)
        return self.is_lacking and not says_lacking(expected)

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.sql.lower()))

    @cached_property
    def segments(self) -> list[list[str]]:
        """Return the pieces of each part of the first sentence, with names and values blank."""
        text = _SENTENCE_END.split(last_reason(self.message)[:600], 1)[0]
        count = 1
        while count:
            text, count = _BRACKETED.subn("", text)
        found: list[list[str]] = []
        for segment in filter(None, _SEGMENT_END.split(_UNCLOSED.split(text, 1)[0])):
            if found and self._repeats_the_sql(segment):
                break
            found.append([self._blanked(piece) for piece in _PIECE.findall(segment.strip())])
        return found

    def _repeats_the_sql(self, segment: str) -> bool:
        words = _WORD.findall(segment.lower())
        if len(words) == 1 and not self.sql.lstrip().lower().startswith(words[0]):
            return False
        own = [word for word in words if word not in self.words]
        return 3 * len(own) <= len(words) and not any(map(_VAGUE, own))

    def _blanked(self, piece: str) -> str:
        name = piece.strip("\"'`").lower()
        if name in self._functions and not self.missing:
            return piece
        is_quoted = len(piece) > 1 and piece[0] in "\"'`"
        is_name = re.search(r"[\d_.]", name) and name.rpartition(".")[2] in self.words
        return _BLANK if is_quoted or is_name or re.match(r"-?\d", piece) else piece

    @cached_property
    def _functions(self) -> set[str]:
        return set(_functions(self.sql))

    def varying_places(self) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        """Yield the place and the neighbours of each word that may be the statement's own."""
        for row, pieces in enumerate(self.segments):
            for at, piece in enumerate(pieces):
                if at > 1 and piece.lower() in self.words and piece.lower() not in self._functions:
                    yield row, at, (*pieces[max(at - 4, 0) : at], _BLANK, *pieces[at + 1 : at + 3])


class _Templates:
    """Templates learns which words of messages vary, and which openings many messages share."""

    def __init__(self, errors: Iterable[_Error]) -> None:
        self._values: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._sequels: dict[str, set[str]] = defaultdict(set)
        errors = list(errors)
        for error in errors:
            for row, at, neighbours in error.varying_places():
                self._values[neighbours].add(error.segments[row][at].lower())
        for error in errors:
            parts = self._parts(error)
            for at, part in enumerate(parts):
                self._sequels[part].add(": ".join(parts[at + 1 :]))

    def of(self, error: _Error) -> str:
        parts = self._parts(error)
        # An opening such as "Execution error" goes, provided that a reason is left.
        while len(" ".join(parts[1:]).split()) > 2 and len(self._sequels[parts[0]]) >= _VARIED:
            del parts[0]
        return ": ".join(parts)[:_LONGEST]

    def _parts(self, error: _Error) -> list[str]:
        segments = [list(pieces) for pieces in error.segments]
        for row, at, neighbours in error.varying_places():
            if len(self._values[neighbours]) >= _VARIED:
                segments[row][at] = _BLANK
        return [re.sub(r"…(?:\W*…)+", _BLANK, "".join(pieces)) for pieces in segments]


class _Successes:
    """Successes knows the statements and functions that worked at least once in the run."""

    def __init__(self, files: Ran) -> None:
        self._files = files

    def statement_name(self, sql: str, is_vague: bool) -> str:
        """Return the widest name under which no statement worked, or else the narrowest."""
        names = statement_names(sql.encode(errors="replace"))
        names = names if is_vague or sql.lstrip()[:5].upper() == "ALTER" else names[:1]
        return next((name for name in names[:-1] if name not in self._names), "".join(names[-1:]))

    def never_worked(self, sql: str) -> str:
        """Return the statement's widest name if no statement of that name worked, or else ""."""
        widest = "".join(statement_names(sql.encode(errors="replace"))[:1])
        return "" if widest in self._names else widest

    def function_name(self, sql: str) -> str:
        """Return a function of the query that no statement called with success."""
        return next((f"{name}()" for name in _functions(sql) if name not in self._calls), "")

    @cached_property
    def _names(self) -> set[str]:
        return {name for sql in self._worked for name in statement_names(sql)}

    @cached_property
    def _calls(self) -> set[str]:
        return {name for sql in self._worked for name in calls(shown(sql))}

    @cached_property
    def _worked(self) -> list[bytes]:
        return [
            each.sql
            for file, printouts in self._files
            for each in printouts
            if b"ERROR: " not in each.output
            and all(d.verdict in _ANSWERED for d in file.differences_at(each.line, each.end_line))
        ]


def _functions(sql: str) -> list[str]:
    """Return the functions that a query calls. Outside a query, tables too stand before a "("."""
    query = re.search(r"(?is)\bselect\b.*", _STRING.sub("", sql))
    return [name for name in calls(query[0]) if len(name) > 2] if query else []
