"""Names the ways in which a statement's output differs.

Verdicts from `header` on can be tolerated, so each is given only where the text proves that
nothing worse is hiding behind it. Whatever is not understood is a wrong result.
"""

import re

from pgregress.judge.queries import Definitions, Query, queries_of
from pgregress.judge.rows import compare_grids
from pgregress.judge.tables import compare_tables
from pgregress.model.verdicts import RANK, TOLERABLE, Verdict
from pgregress.script.output import Grid, Message, Part, Text, parse_output

_LINE_END_SPACES = re.compile(rb"(?<! ) ++$", re.MULTILINE)
_PLAN_OPENING = re.compile(
    rb" ?(?:(?:[A-Z][a-z]+ ){1,3}(?:Scan|Join)\b|Nested Loop|(?:Insert|Update|Delete|Merge) on "
    rb"|(?:Finalize |Incremental |Merge )?(?:Result|Sort|Limit|Unique|Append|Gather(?: Merge)?"
    rb"|Group|WindowAgg|ProjectSet|LockRows|\w*SetOp \w+|\w*Aggregate) *(?:\(|$)"
    rb"""|\[[\s+]++\{[\s+]++"Plan": |<explain |- Plan: )""",
    re.MULTILINE,
)


def classify(
    sql: bytes,
    expected: bytes,
    actual: bytes,
    definitions: Definitions | None = None,
    row_count: int | None = None,
) -> list[Verdict]:
    """Worst first; empty if the outputs, which hold no echo, are equal.

    `row_count` is the number of rows in `actual`, where the client has counted them.
    """
    if expected == actual:
        return []
    tidy = trimmed(expected), trimmed(actual)
    if tidy[0] == tidy[1]:
        return [Verdict.WHITESPACE]
    queries = queries_of(sql, definitions)
    ways = _compare(queries, expected, actual, row_count)
    if not ways <= TOLERABLE and (lesser := _compare(queries, *tidy, row_count)) <= TOLERABLE:
        ways = lesser | {Verdict.WHITESPACE}
    return sorted(ways, key=RANK.__getitem__)


def trimmed(text: bytes) -> bytes:
    """`text` as an editor that trims line ends would save it."""
    return _LINE_END_SPACES.sub(b"", text)


def _compare(
    queries: list[Query], expected: bytes, actual: bytes, row_count: int | None
) -> set[Verdict]:
    ours, theirs = parse_output(expected), parse_output(actual)
    our_errors, their_errors = _errors(ours), _errors(theirs)
    if len(our_errors) != len(their_errors):
        more = len(their_errors) > len(our_errors)
        return {Verdict.UNEXPECTED_ERROR if more else Verdict.MISSING_ERROR}

    ways = set()
    for our, their in zip(our_errors, their_errors, strict=True):
        ways |= _compare_errors(our, their)
    if Verdict.OTHER_ERROR in ways:
        return {Verdict.OTHER_ERROR}
    if _notices(ours) != _notices(theirs):
        ways.add(Verdict.NOTICE)
    ways |= _compare_results(queries, _results(queries, ours), _results(queries, theirs), row_count)
    if Verdict.WRONG_RESULT in ways:
        return {Verdict.WRONG_RESULT}
    if not ways and _without_notices(ours) == _without_notices(theirs) and ours != theirs:
        return {Verdict.NOTICE}  # the same notices, at another moment
    return ways or {Verdict.WRONG_RESULT}


def _errors(parts: list[Part]) -> list[Message]:
    return [part for part in parts if isinstance(part, Message) and part.is_error]


def _notices(parts: list[Part]) -> list[Message]:
    return [part for part in parts if isinstance(part, Message) and not part.is_error]


def _without_notices(parts: list[Part]) -> list[Part]:
    return [part for part in parts if not isinstance(part, Message) or part.is_error]


def _compare_errors(ours: Message, theirs: Message) -> set[Verdict]:
    verdicts = (Verdict.OTHER_ERROR, Verdict.POSITION, Verdict.ERROR_DETAIL)
    sections = zip(verdicts, ours.sections(), theirs.sections(), strict=True)
    return {verdict for verdict, our, their in sections if our != their}


def _results(queries: list[Query], parts: list[Part]) -> list[Part]:
    """Everything that is, or could be, rows. An error stays as a bare mark, to hold its place."""
    # A query's messages come before its one result, but for COPY's, which come between its rows.
    is_plain = len(queries) == 1 and queries[0].keyword not in (b"", b"copy")
    has_outcome = any(isinstance(p, Grid) and p.footer for p in parts) or bool(_errors(parts))
    may_hide_rows = bool(queries) and not (is_plain and has_outcome)
    results: list[Part] = []
    for part in parts:
        last = results[-1] if results else None
        if isinstance(part, Grid):
            if isinstance(last, Text):  # a title, which is centred
                last.lines[-1] = last.lines[-1].lstrip(b" ")
            results.append(part)
        elif isinstance(part, Text) or (is_plain and last and not has_outcome):
            _add_text(results, part.lines)
        else:
            results += [Message(part.severity, [])] * part.is_error
            _add_text(results, part.tail() if may_hide_rows else [])
    return results


def _add_text(results: list[Part], lines: list[bytes]) -> None:
    if results and isinstance(results[-1], Text):
        results[-1].lines += lines
    elif lines:
        results.append(Text(list(lines)))


def _compare_results(
    queries: list[Query], ours: list[Part], theirs: list[Part], row_count: int | None
) -> set[Verdict]:
    # Fewer lines than rows: the rest looked like messages.
    if len(ours) != len(theirs) or sum(len(part.lines) for part in theirs) < (row_count or 0):
        return {Verdict.WRONG_RESULT}
    ways = set()
    for our, their, query in zip(ours, theirs, _origins(queries, ours), strict=True):
        if our == their:
            continue
        if isinstance(our, Grid) and isinstance(their, Grid):
            are_plans = _are_plans(query, our, their)
            ways |= {Verdict.PLAN} if are_plans else compare_grids(our, their, query.sort_keys)
        elif isinstance(our, Text) and isinstance(their, Text) and query.keyword == b"explain":
            ways.add(Verdict.PLAN)
        elif isinstance(our, Text) and isinstance(their, Text) and query.keyword:
            ways |= compare_tables(our.lines, their.lines, query, row_count)
        else:
            ways.add(Verdict.WRONG_RESULT)
    return ways


def _origins(queries: list[Query], results: list[Part]) -> list[Query]:
    """The query that printed each result, as far as that is sure."""
    if len(queries) == 1 and (len(results) == 1 or queries[0].keyword == b"explain"):
        return queries * len(results)
    grids = sum(isinstance(result, Grid) for result in results)
    is_sure = len(queries) == grids and all(q.keyword not in (b"", b"copy") for q in queries)
    in_turn = iter(queries if is_sure else ())
    return [next(in_turn, Query()) if isinstance(each, Grid) else Query() for each in results]


def _are_plans(query: Query, ours: Grid, theirs: Grid) -> bool:
    if query.keyword == b"explain" or ours.names == theirs.names == [b"QUERY PLAN"]:
        return True
    return (
        query.may_explain
        and ours.names == theirs.names
        and len(ours.names) == 1
        and all(_PLAN_OPENING.match(b"\n".join(grid.body[:3])) for grid in (ours, theirs))
    )
