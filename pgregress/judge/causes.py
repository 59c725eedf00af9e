"""This module finds the earlier failure that a difference probably follows from.

It walks a run's statements in order, and keeps track of the objects that failures have damaged. A
cause needs a reference to such an object, and damage of a sort that can explain the difference.
"""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from pgregress.judge.features import Missing, error_of, missing_object, primary_message, says_absent
from pgregress.model.lines import LineSet
from pgregress.model.report import Cause, Difference, FileReport
from pgregress.model.text import shown
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import Verdict
from pgregress.script.effects import TRANSACTION_ACTIONS, Action, Effect, effects
from pgregress.script.references import calls, relations

_ERRORS = (Verdict.UNEXPECTED_ERROR, Verdict.OTHER_ERROR)
_GRAVE = (Verdict.CRASH, Verdict.TIMEOUT, Verdict.INTERNAL)
_FAILED = (Verdict.UNEXPECTED_ERROR, Verdict.NOT_RUN, *_GRAVE)
_DEPENDS_ON_DATA = (Verdict.WRONG_RESULT, Verdict.MISSING_ERROR, Verdict.NOTICE, Verdict.PLAN)
_DATA_ERRORS = ("21", "22", "23")  # SQLSTATE classes: cardinality, data, integrity
_ABORTED = re.compile(r"current transaction is aborted", re.IGNORECASE)
_TAKEN = re.compile(r"already exists", re.IGNORECASE)
_FROM_STDIN = re.compile(r"(?i)\bfrom\s+stdin\b")
_WORDS = re.compile(r"[^\W\d][\w$]*")
_EMPTY_HANDED = re.compile(rb"^(?:ERROR: |\(0 rows\))", re.MULTILINE)
_DEFINES = re.compile(r"(?i)\s*(?:create|alter)\b").match
# This finds the cursor that a FETCH reads, or the prepared statement that an EXECUTE runs.
_NAMED_QUERY = re.compile(r"^\s*(?:fetch\b[^;]*\s(?=\w+\s*(?:;|$))|execute\s+)(\w+)")
_INDEXES = re.compile(r"(?i)\s*create\s+(?:unique\s+)?index\b").match
_CASCADE = re.compile(
    r"drop cascades to (?:materialized |foreign )?(\w+) (?:\w+\.)?(\w+)(?:\(.*)?$", re.MULTILINE
)
# These change what a table accepts or how it is searched, and none of its rows.
_KEEPS_ROWS = re.compile(
    r"(?is)\s*alter\b.*\b(?:constraint|primary\s+key|unique|foreign\s+key|check|not\s+null"
    r"|owner|statistics|storage|replica|cluster|set\s*\()"
).match
# Whether a write fails with one of these depends on the rows that are already there.
_ABOUT_OTHER_ROWS = re.compile(r"unique|foreign key|exclusion|some row|contains|more than one row")
_ABOUT_PRIVILEGES = re.compile(r"permission denied|must be owner")

# Objects in different namespaces can share a name. A table is also a type.
_RELATION, _ROUTINE, _TYPE, _OTHER = _NAMESPACES = "relation", "routine", "type", "other"
_NAMESPACE_OF = {
    **dict.fromkeys(("relation", "table", "view", "index", "sequence"), _RELATION),
    **dict.fromkeys(("function", "procedure", "aggregate", "routine"), _ROUTINE),
    **dict.fromkeys(("type", "domain"), _TYPE),
}
_Key = tuple[str, str]  # This is a namespace and a name.


class _Harm(Enum):
    MISSING = auto()  # The object was not created.
    LEFT_OVER = auto()  # It should not be there.
    ROWS = auto()  # It does not hold the expected rows.
    DEFINITION = auto()  # Its columns, constraints or triggers are not the expected ones.
    INDEXES = auto()  # It lacks an index.


class _Damage(Struct, frozen=True):
    causes: dict[_Harm, Cause]  # Each sort of harm has its first cause.
    words: frozenset[str] = frozenset()  # The failed statements have these, their columns included.
    temporary: bool = False
    hidden: "_Damage | None" = None  # This is the damage to a lasting object of the same name.


class Tracer:
    """A Tracer is given files in the order in which they ran, and fills in each `cause`."""

    def __init__(self) -> None:
        self._damaged: dict[_Key, _Damage] = {}
        self._created: set[_Key] = set()
        self._crashed_on: dict[_Key, Cause] = {}  # A crash may have taken these objects along.
        self._start_session()

    def _start_session(self) -> None:
        left = ((key, d.hidden if d.temporary else d) for key, d in self._damaged.items())
        self._damaged = {key: damage for key, damage in left if damage}
        self._aborted: Cause | None = None
        self._lost: Cause | None = None
        self._stray_data: Cause | None = None
        self._unset_variables: Cause | None = None
        self._doomed: Cause | None = None  # the transaction fails here, and was not meant to
        self._done_in_transaction: list[Effect] | None = None  # None outside one
        self._before_transaction: dict[_Key, _Damage] = {}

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
                self._follow_difference(file.name, waiting.pop(), statement)
            if statement.line > differs_until and self._follow_match(statement):
                vacuous.append((statement.line, statement.end_line))
        return LineSet.of(vacuous)

    def _follow_difference(self, name: str, difference: Difference, statement: Printout) -> None:
        verdict, done = difference.verdict, _effects(statement)
        difference.cause = difference.cause or self._cause_of(difference, statement.sql, done)

        def because(reason: str) -> Cause:
            return Cause(name, difference.line, reason)

        if verdict is not Verdict.NOT_RUN:
            refused = verdict in _ERRORS and _FROM_STDIN.search(difference.sql)
            stray = refused and ("\\." in difference.actual or not difference.expected)
            self._stray_data = because("COPY data read as SQL") if stray else None
        if verdict is Verdict.CRASH:
            self._lose_session(because("lost connection"))
        elif verdict is Verdict.TIMEOUT and "dropped" in difference.message:
            self._lose_session(because("dropped connection"))
        elif verdict in (*_FAILED, *_ERRORS) and not _ABORTED.search(difference.message):
            self._aborted = because("aborted transaction")
            self._doomed = self._aborted if verdict in _FAILED else None
        if "\\gset" in difference.sql:
            self._unset_variables = because("its variables were not set")
        for effect in done:
            if effect.action in TRANSACTION_ACTIONS:
                aborted = self._aborted
                self._follow_transaction(effect.action)
                self._aborted = aborted if verdict in _ERRORS else None
            elif verdict in _FAILED or verdict is Verdict.MISSING_ERROR:
                self._follow_failure(effect, difference, because(effect.name))
            elif verdict is not Verdict.OTHER_ERROR:
                self._apply(effect, statement.sql)
        for noun, dependent in _CASCADE.findall(difference.expected):
            # It was to go with another object, in a DROP that did not go as expected.
            if not self._is_absent(dropped := Effect(Action.DROP, dependent, noun)):
                left_over = because(f"{dependent} was not dropped")
                self._damage(dropped, _Damage({_Harm.LEFT_OVER: left_over}))

    def _is_absent(self, effect: Effect) -> bool:
        """Return whether its object was not created, and no older one has that name."""
        key = [_key(effect)]
        return bool(self._first(key, _Harm.MISSING) and not self._first(key, _Harm.LEFT_OVER))

    def _lose_session(self, cause: Cause) -> None:
        self._start_session()
        self._lost = cause
        self._crashed_on |= dict.fromkeys(self._created, cause)
        self._created = set()

    def _follow_failure(self, effect: Effect, difference: Difference, named: Cause) -> None:
        """Follow a statement that failed though it should have worked, or the other way round."""
        worked = difference.verdict is Verdict.MISSING_ERROR
        if effect.action is Action.CHANGE:
            harms = [_Harm.DEFINITION] if _DEFINES(difference.sql) else []
            harms += [] if _KEEPS_ROWS(difference.sql[:1000]) else [_Harm.ROWS]
            harms = [_Harm.INDEXES] if _INDEXES(difference.sql) else harms
            what = "was not loaded or changed as expected"
        elif (effect.action is Action.CREATE) != worked:
            harms, what = [_Harm.MISSING], "was dropped" if worked else "was not created"
        elif worked or not self._is_absent(effect):
            harms, what = [_Harm.LEFT_OVER], "should not exist" if worked else "was not dropped"
        else:
            self._apply(effect, b"")
            return
        causes = dict.fromkeys(harms, replace(named, reason=f"{named.reason} {what}"))
        if effect.action is Action.CREATE and not worked:
            if older := self._first([_key(effect)], _Harm.LEFT_OVER):
                causes[_Harm.LEFT_OVER] = older
            elif _TAKEN.search(difference.message):
                causes[_Harm.LEFT_OVER] = replace(named, reason=f"{effect.name} already existed")
        words = _words(difference.sql[:4000]) if _DEFINES(difference.sql) else ()
        self._damage(effect, _Damage(causes, frozenset(words)))

    def _cause_of(self, difference: Difference, sql: bytes, done: list[Effect]) -> Cause | None:
        verdict = difference.verdict
        if verdict is Verdict.NOT_RUN:
            return self._stray_data or self._lost
        if verdict in _ERRORS:
            if cause := self._cause_of_error(difference, sql, done):
                return cause
            if not (difference.sqlstate or "").startswith(_DATA_ERRORS):
                return None
        elif verdict not in _DEPENDS_ON_DATA:
            return None
        if not (harms := _harms_that_explain(difference, done)):
            return None
        made = {_key(effect) for effect in done if effect.action is Action.CREATE}
        cause = self._first(_references(sql) - made, *harms) if self._damaged else None
        # A plan rests on the session's settings, which a lost connection takes along.
        return cause or (self._lost if verdict is Verdict.PLAN else None)

    def _cause_of_error(
        self, difference: Difference, sql: bytes, done: list[Effect]
    ) -> Cause | None:
        message = primary_message(error_of(difference))
        if difference.sqlstate == "25P02" or _ABORTED.search(difference.message):
            return self._aborted or self._lost
        if difference.sqlstate == "42601" or "syntax error" in difference.message.lower():
            at_variable = 'near ":"' in message
            return self._stray_data or (self._unset_variables if at_variable else None)
        missing = missing_object(message)
        if missing and missing.is_column:
            damaged = (key for key in _references(sql) if key in self._damaged)
            keys = [key for key in damaged if missing.bare_name in self._damaged[key].words]
            return self._first(keys, _Harm.MISSING, _Harm.DEFINITION)
        if _TAKEN.search(message):
            return self._first(map(_key, done[:1]), _Harm.LEFT_OVER)
        keys = _absent(message, missing, done)
        crashes = filter(None, map(self._crashed_on.get, keys))
        return self._first(keys, _Harm.MISSING) or next(crashes, None)

    def _follow_match(self, statement: Printout) -> bool:
        """Return whether the match proves nothing. Here any mention of a name is enough."""
        self._stray_data = None
        words = _words(shown(statement.sql)) if self._damaged else ()
        keys = ((namespace, word) for word in words for namespace in _NAMESPACES)
        mentioned = {key for key in keys if key in self._damaged}
        done = _effects(statement)
        created = {_key(effect) for effect in done if effect.action is Action.CREATE}
        suspect = self._aborted or mentioned
        output = statement.output if suspect else b""
        vacuous = bool(
            (self._aborted and _ABORTED.search(shown(output)))
            or (
                self._doomed
                and self._done_in_transaction is not None
                and Effect(Action.COMMIT) in done
            )
            or (self._first(mentioned, _Harm.MISSING) and says_absent(shown(output)))
            or (mentioned - created and _EMPTY_HANDED.search(output))
        )
        if b"ERROR: " not in statement.output:
            for effect in done:
                damage = self._damaged.get(_key(effect)) if effect.action is Action.DROP else None
                if damage and damage.temporary and self._is_absent(effect):
                    # Its temporary table was never made, so the DROP took a lasting namesake.
                    self._damaged[_key(effect)] = replace(damage, temporary=False, hidden=None)
                else:
                    self._apply(effect, statement.sql if mentioned else b"")
        return vacuous

    def _apply(self, effect: Effect, sql: bytes) -> None:
        """Follow a statement that worked. What is filled from a damaged table is damaged too."""
        if effect.action in TRANSACTION_ACTIONS:
            self._follow_transaction(effect.action)
            return
        key = _key(effect)
        earlier = None if effect.action is Action.CHANGE else self._damaged.pop(key, None)
        if effect.action is Action.DROP:
            self._created.discard(key)
            if earlier and _Harm.MISSING in earlier.causes:
                # The file may go on to check that it is gone, which it never had a chance to show.
                missing = {_Harm.MISSING: earlier.causes[_Harm.MISSING]}
                self._damaged[key] = replace(earlier, causes=missing, temporary=True)
            return
        if effect.action is Action.CREATE:
            self._created.add(key)
            self._crashed_on.pop(key, None)
        if self._done_in_transaction is not None:
            self._done_in_transaction.append(effect)
        sources = ((_RELATION, name) for name in relations(sql) - {effect.name})
        holds_rows = key[0] == _RELATION or effect.noun in ("declare", "prepare")
        if holds_rows and (source := self._first(sources, _Harm.ROWS)):
            self._damage(effect, _Damage({_Harm.ROWS: source}))

    def _follow_transaction(self, action: Action) -> None:
        doomed, self._aborted, self._doomed = self._doomed, None, None
        if action is Action.ROLLBACK_TO:
            return
        if action is Action.ROLLBACK and self._done_in_transaction is not None:
            self._damaged = self._before_transaction  # the expected file lost that work too
        elif action is Action.COMMIT and doomed:
            for effect in self._done_in_transaction or ():
                harm = _Harm.MISSING if effect.action is Action.CREATE else _Harm.ROWS
                self._damage(effect, _Damage({harm: doomed}))
        self._before_transaction = dict(self._damaged) if action is Action.BEGIN else {}
        self._done_in_transaction = [] if action is Action.BEGIN else None

    def _damage(self, effect: Effect, damage: _Damage) -> None:
        key = _key(effect)
        earlier = self._damaged.get(key)
        if earlier and effect.action is Action.CHANGE:
            causes, words = damage.causes | earlier.causes, damage.words | earlier.words
            damage = replace(earlier, causes=causes, words=words)
        elif effect.temporary:
            hidden = earlier.hidden if earlier and earlier.temporary else earlier
            damage = replace(damage, temporary=True, hidden=hidden)
        self._damaged[key] = damage

    def _first(self, keys: Iterable[_Key], *harms: _Harm) -> Cause | None:
        """Return the cause of the first of these harms that any of these objects has."""
        found = [self._damaged[key].causes for key in sorted(keys) if key in self._damaged]
        return next((causes[harm] for harm in harms for causes in found if harm in causes), None)


def _harms_that_explain(difference: Difference, done: list[Effect]) -> list[_Harm]:
    verdict, expected = difference.verdict, difference.expected[:1000]
    if verdict is Verdict.PLAN and "QUERY PLAN" not in difference.actual:
        return []  # The engine's plans are of another form, whatever the tables hold.
    if verdict is Verdict.WRONG_RESULT and not expected:
        return []  # No state of a table makes a statement print what it should not.
    if verdict is Verdict.MISSING_ERROR and _ABOUT_PRIVILEGES.search(expected):
        return []
    if verdict is Verdict.MISSING_ERROR and done and not _ABOUT_OTHER_ROWS.search(expected):
        return [_Harm.MISSING, _Harm.DEFINITION]
    if verdict is Verdict.WRONG_RESULT and not re.search(r"(?i)\\d|\bpg_", difference.sql):
        return [_Harm.MISSING, _Harm.ROWS]
    if verdict is Verdict.NOTICE:
        drops = any(effect.action is Action.DROP for effect in done)
        return [_Harm.MISSING] if drops else [_Harm.MISSING, _Harm.DEFINITION, _Harm.ROWS]
    return [_Harm.MISSING, _Harm.DEFINITION, _Harm.INDEXES, _Harm.ROWS]


def _absent(message: str, missing: Missing | None, done: list[Effect]) -> list[_Key]:
    """Return the objects that an error may be saying are not there."""
    if missing:
        namespace = _NAMESPACE_OF.get(missing.noun, _OTHER)
        keys = [(namespace, missing.bare_name), (_RELATION, missing.bare_name)]
        return keys if namespace == _TYPE else keys[:1]
    if not says_absent(message):
        return []
    if quoted := re.findall(r"""["'`]([\w$]+)["'`]""", message.partition("\n")[0].lower()):
        return [(_OTHER, quoted[0])]
    return [_key(effect) for effect in done[:1] if effect.action is not Action.CREATE]


def _references(sql: bytes) -> set[_Key]:
    routines = {(_ROUTINE, name) for name in calls(shown(sql[:4000]))}
    queries = {(_OTHER, name) for name in _NAMED_QUERY.findall(shown(sql[:200]).lower())}
    return {(_RELATION, name) for name in relations(sql)} | routines | queries


def _key(effect: Effect) -> _Key:
    return _NAMESPACE_OF.get(effect.noun, _OTHER), effect.name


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
