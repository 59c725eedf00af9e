"""A verdict names one way in which a statement can differ."""

from enum import StrEnum


class Verdict(StrEnum):
    """The verdicts are listed worst first."""

    CRASH = "crash"
    TIMEOUT = "timeout"
    INTERNAL = "internal"
    WRONG_RESULT = "wrong-result"
    MISSING_ERROR = "missing-error"
    UNEXPECTED_ERROR = "unexpected-error"
    OTHER_ERROR = "other-error"
    TYPE = "type"
    HEADER = "header"
    ORDER = "order"
    PLAN = "plan"
    NOTICE = "notice"
    ERROR_DETAIL = "error-detail"
    POSITION = "position"
    WHITESPACE = "whitespace"
    NOT_RUN = "not-run"


RANK = {verdict: rank for rank, verdict in enumerate(Verdict)}

GRAVE = (Verdict.CRASH, Verdict.TIMEOUT, Verdict.INTERNAL)

TOLERABLE = frozenset(
    verdict
    for verdict in Verdict
    if RANK[Verdict.TYPE] <= RANK[verdict] <= RANK[Verdict.WHITESPACE]
)
