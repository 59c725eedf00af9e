"""This module finds the matches that rest on an order of rows which nothing promises.

An engine that combines rows in parallel may match on most runs, so a second run does not find them.
"""

import re
from collections.abc import Sequence

from pgregress.judge.queries import queries_of
from pgregress.model.lines import LineSet
from pgregress.model.report import Excuse, FileReport
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import Verdict
from pgregress.script.tokens import tokens

_COMBINING = frozenset({b"union", b"intersect", b"except", b"join", b"group", b"distinct"})
_SEVERAL_ROWS = re.compile(rb"^\((?!0 )\d+ rows\)$", re.MULTILINE).search


def lucky_orders(file: FileReport, printouts: Sequence[Printout]) -> LineSet:
    """Return the lines of such queries, if the file shows that the engine has orders of its own."""
    reordered = (each for each in file.differences if each.verdict is Verdict.ORDER)
    if all(each.excuse is Excuse.TOLERATED for each in reordered):
        return LineSet()
    return LineSet.of((each.line, each.end_line) for each in printouts if _has_free_order(each))


def _has_free_order(statement: Printout) -> bool:
    if not _SEVERAL_ROWS(statement.output):
        return False
    unordered = (query.sql or b"" for query in queries_of(statement.sql) if not query.sort_keys([]))
    return any(token.word in _COMBINING for sql in unordered for token in tokens(sql))
