"""This module finds the earlier failure that a difference probably follows from.

It walks a run's statements in order, and keeps track of the objects that failures have damaged.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pgregress.judge.features import feature_group, is_syntax_error, missing_name
from pgregress.model.lines import LineSet
from pgregress.model.report import Cause, Difference, FileReport
from pgregress.model.text import shown
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import Verdict
from pgregress.script.effects import TRANSACTION_ACTIONS, Action, Effect, effects

_ERRORS = (Verdict.UNEXPECTED_ERROR, Verdict.OTHER_ERROR)
_GRAVE = (Verdict.CRASH, Verdict.TIMEOUT, Verdict.INTERNAL)
_FAILED = (Verdict.UNEXPECTED_ERROR, Verdict.NOT_RUN, *_GRAVE)
_DEPENDS_ON_DATA = (Verdict.WRONG_RESULT, Verdict.MISSING_ERROR, Verdict.NOTICE, Verdict.PLAN)
_DATA_ERRORS = ("21", "22", "23")  # SQLSTATE classes: cardinality, data, integrity
_ABORTED = re.compile(r"current transaction is aborted", re.IGNORECASE)
_ABSENT = re.compile(r"does not exist|not found|no such|unknown", re.IGNORECASE)
_FROM_STDIN = re.compile(r"(?i)\bfrom\s+stdin\b")
_WORDS = re.compile(r"[^\W\d][\w$]*")
_EMPTY_HANDED = re.compile(rb"^(?:ERROR: |\(0 rows\))", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class _Damage:
    cause: Cause
    missing: bool  # the object is not there at all
    temporary: bool = False


class Tracer:
    """A Tracer is given files in the order in which they ran, and fills in `cause` and `group`."""

    def __init__(self) -> None:
        self._damaged: dict[str, _Damage] = {}
        self._start_session()

    def _start_session(self) -> None:
        self._damaged = {name: each for name, each in self._damaged.items() if not each.temporary}
        self._aborted: Cause | None = None
        self._lost: Cause | None = None
        self._stray_data: Cause | None = None
        self._unset_variables: Cause | None = None
        self._doomed: Cause | None = None  # the transaction fails here, and was not meant to
        self._done_in_transaction: list[Effect] | None = None  # None outside one
        self._before_transaction: dict[str, _Damage] = {}

    def trace(self, file: FileReport, printouts: Sequence[Printout]) -> LineSet:
        """Follow one file, and return the lines that match and yet prove nothing about the engine.

        `printouts` are its statements with their expected output.
        """
        self._start_session()
        waiting = [each for each in reversed(file.differences) if each.statements]
        vacuous, differs_until = [], 0
        for statement in printouts:
            while waiting and waiting[-1].line <= statement.line:
                differs_until = waiting[-1].end_line
                self._follow_difference(file.name, waiting.pop(), _effects(statement))
            if statement.line > differs_until and self._follow_match(statement):
                vacuous.append((statement.line, statement.end_line))
        return LineSet.of(vacuous)

    def _follow_difference(self, name: str, difference: Difference, done: list[Effect]) -> None:
        verdict = difference.verdict
        difference.cause = difference.cause or self._cause_of(difference)
        if not difference.cause and verdict in _ERRORS:
            difference.group = feature_group(difference)

        def because(reason: str) -> Cause:
            return Cause(name, difference.line, reason)

        if verdict is not Verdict.NOT_RUN:
            refused = verdict in _ERRORS and _FROM_STDIN.search(difference.sql)
            stray = refused and ("\\." in difference.actual or not difference.expected)
            self._stray_data = because("COPY data read as SQL") if stray else None
        if verdict is Verdict.CRASH:
            self._start_session()
            self._lost = because("lost connection")
        elif verdict in (*_FAILED, *_ERRORS) and not _ABORTED.search(difference.message):
            self._aborted = because("aborted transaction")
            self._doomed = self._aborted if verdict in _FAILED else None
        if "\\gset" in difference.sql:
            self._unset_variables = because("its variables were not set")
        for effect in done:
            if verdict in _FAILED and effect.action is Action.CREATE:
                self._damage(effect, because(f"{effect.name} was not created"), missing=True)
            elif verdict in (*_FAILED, Verdict.MISSING_ERROR) and effect.action is Action.CHANGE:
                self._damage(
                    effect, because(f"{effect.name} was not loaded or changed as expected")
                )
            else:
                self._apply(effect, set())

    def _cause_of(self, difference: Difference) -> Cause | None:
        verdict, message = difference.verdict, difference.message
        if verdict in _GRAVE:
            return None
        if verdict in _ERRORS:
            if difference.sqlstate == "25P02" or _ABORTED.search(message):
                return self._aborted or self._lost
            if is_syntax_error(difference):
                at_variable = 'near ":"' in message
                return self._stray_data or (self._unset_variables if at_variable else None)
            if _ABSENT.search(message):
                # H2 and others quote the whole statement, so only the name itself will do.
                name = missing_name(message)
                damage = self._first({name} if name else _words(message), missing=True)
                if not damage and "column" in message.lower():
                    damage = self._first(_words(difference.sql))
                return damage.cause if damage else self._lost
        if verdict is Verdict.NOT_RUN:
            return self._stray_data or self._lost
        is_data_error = (difference.sqlstate or "").startswith(_DATA_ERRORS)
        if (verdict in _DEPENDS_ON_DATA or is_data_error) and (
            damage := self._first(_words(difference.sql))
        ):
            return damage.cause
        return self._lost

    def _follow_match(self, statement: Printout) -> bool:
        self._stray_data = None
        mentioned = _words(shown(statement.sql)) & self._damaged.keys() if self._damaged else set()
        done = _effects(statement)
        created = {effect.name for effect in done if effect.action is Action.CREATE}
        suspect = self._aborted or mentioned
        output = statement.output if suspect else b""
        vacuous = bool(
            (self._aborted and _ABORTED.search(shown(output)))
            or (
                self._doomed
                and self._done_in_transaction is not None
                and Effect(Action.COMMIT) in done
            )
            or (self._first(mentioned, missing=True) and _ABSENT.search(shown(output)))
            or (mentioned - created and _EMPTY_HANDED.search(output))
        )
        if b"ERROR: " not in output:
            for effect in done:
                self._apply(effect, mentioned - created)
        return vacuous

    def _apply(self, effect: Effect, sources: set[str]) -> None:
        """Follow a statement that worked. What is filled from a damaged table is damaged too."""
        if effect.action in TRANSACTION_ACTIONS:
            self._follow_transaction(effect.action)
            return
        earlier = None if effect.action is Action.CHANGE else self._damaged.pop(effect.name, None)
        if earlier and earlier.missing and effect.action is Action.DROP:
            # The file may go on to check that it is gone, which it never had a chance to show.
            self._damaged[effect.name] = replace(earlier, temporary=True)
        if effect.action is not Action.DROP and self._done_in_transaction is not None:
            self._done_in_transaction.append(effect)
        if effect.action is not Action.DROP and (source := self._first(sources, missing=False)):
            self._damage(effect, source.cause)

    def _follow_transaction(self, action: Action) -> None:
        doomed, self._aborted, self._doomed = self._doomed, None, None
        if action is Action.ROLLBACK_TO:
            return
        if action is Action.ROLLBACK and self._done_in_transaction is not None:
            self._damaged = self._before_transaction  # the expected file lost that work too
        elif action is Action.COMMIT and doomed:
            for effect in self._done_in_transaction or ():
                self._damage(effect, doomed, missing=effect.action is Action.CREATE)
        self._before_transaction = dict(self._damaged) if action is Action.BEGIN else {}
        self._done_in_transaction = [] if action is Action.BEGIN else None

    def _damage(self, effect: Effect, cause: Cause, missing: bool = False) -> None:
        if missing or effect.name not in self._damaged:
            self._damaged[effect.name] = _Damage(cause, missing, effect.temporary)

    def _first(self, names: Iterable[str], missing: bool | None = None) -> _Damage | None:
        """Return the damage to any one of these objects."""
        found = (self._damaged[name] for name in sorted(self._damaged.keys() & names))
        return next((each for each in found if missing in (None, each.missing)), None)


def _effects(statement: Printout) -> list[Effect]:
    """Return its effects on objects, with the names in lower case, as `_words` gives them."""
    found = effects(statement.sql[:1000])
    return [
        each._replace(name=each.name.lower())
        for each in found
        if each.action is not Action.CONFIGURE and each.noun not in ("set", "getenv")
    ]


def _words(text: str) -> set[str]:
    return set(_WORDS.findall(text.lower()))
