"""This module shrinks the samples on which two servers disagree, and groups them into findings."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from pgregress.model.options import Protocol
from pgregress.model.report import Difference, Excuse
from pgregress.model.verdicts import RANK, Verdict
from pgregress.reference.answers import OTHER_VALUES, Symptom, describe
from pgregress.reference.divergences import Divergence, group_name
from pgregress.reference.fuzz_schema import Trial
from pgregress.reference.generate.samples import (
    BoundStatement,
    columns_of,
    features_of,
    parameter_traits,
    reported_features,
    script_for,
    statement_of,
)
from pgregress.reference.generate.schema import TABLES, FuzzColumn
from pgregress.reference.generate.shrink import shrink_tree
from pgregress.reference.generate.tree import Output, Parameter, Tree
from pgregress.reference.generate.types import INT, OIDS, TEXT

_COSTLY = (Verdict.CRASH, Verdict.TIMEOUT)
_TYPE_NAMES = "|".join(map(re.escape, sorted(OIDS, key=len, reverse=True)))
_TYPES_AND_BRACKETS = re.compile(rf"\b(?:{_TYPE_NAMES})(?!\w)|[(),]")
# Once shrinking has cost _FREE_TRIALS statements, a sample is no longer shrunk if it looks like a
# finding that already has _CONFIRMATIONS samples.
_FREE_TRIALS = 5000
_CONFIRMATIONS = 5
_PATIENCE = 20.0  # After shrinking a sample for this many seconds, a crash or timeout ends it.


class Finding(Struct):
    """A Finding is a group of samples that, once shrunk, have the same symptom and features."""

    symptom: Symptom
    features: frozenset[str]
    example: Trial  # This is the shortest statement that shows the finding.
    columns: Sequence[FuzzColumn]  # The example needs these.
    known: Divergence | None = None
    samples: Counter[str] = field(default_factory=Counter)  # They are counted by surface.
    first: dict[str, int] = {}  # Each surface's first sample is numbered.

    @property
    def group(self) -> str:
        return group_name(self.symptom.text, self.features)

    def script(self) -> tuple[list[str], int]:
        """Return a psql script that repeats the finding, and the index of the example's line."""
        statement, needed = self.example.statement, set(self.columns)
        tables = [each.only(needed) for each in TABLES if needed.intersection(each.columns)]
        lines, start = script_for(statement, tables)
        if statement.sql + ";" in lines[:start]:  # The finding is about the set-up itself.
            start = lines.index(statement.sql + ";")
            return [*lines[: start + 1], lines[-1]], start
        return lines, start

    def difference(self, surface: str, line: int, tolerate: Collection[Verdict]) -> Difference:
        """Return one Difference that stands for all of the finding's samples on a surface."""
        trial, script = self.example, self.example.statement.script()
        difference = describe(trial.statement.sql, self.symptom, trial.reference, trial.target)
        difference.sql = "\n".join(script)
        difference.line, difference.end_line = line, line + len(script) - 1
        difference.statements, difference.group = self.samples[surface], self.group
        difference.message = difference.message or self.group
        tolerated = Excuse.TOLERATED if difference.verdict in tolerate else None
        difference.excuse = Excuse.KNOWN if self.known else tolerated
        difference.gates = not difference.excuse
        return difference


class Findings:
    def __init__(
        self,
        try_out: Callable[[BoundStatement], Trial],
        known: Sequence[Divergence],
        protocol: Protocol,
    ) -> None:
        self._try_out, self._protocol = try_out, protocol
        self.known = list(known)
        self._trials = 0
        self._found: dict[tuple[Symptom, frozenset[str]], Finding] = {}
        self._avoided: set[frozenset[str]] = set()
        self._faulty_features = {each.features for each in known}

    def worst_first(self) -> list[Finding]:
        return _worst_first(self._found.values())

    def for_report(self) -> list[Finding]:
        """Return the findings, with crashes or hangs on variants of one construct joined."""
        joined: list[Finding] = []
        for each in sorted(self._found.values(), key=lambda each: len(str(_stems(each.features)))):
            if first := next((other for other in joined if _is_variant(each, other)), None):
                first.samples, first.first = first.samples + each.samples, each.first | first.first
            else:
                joined.append(replace(each))
        return _worst_first(joined)

    def avoids(self, tree: Tree) -> bool:
        """Return whether the tree has features that keep crashing or hanging the target."""
        return bool(self._avoided) and any(map(features_of(tree).issuperset, self._avoided))

    def add(self, surface: str, index: int, tree: Tree, trial: Trial) -> None:
        assert trial.symptom
        finding = self._lookalike(tree, trial.symptom) or self._shrink(tree, trial)
        finding.samples[surface] += 1
        finding.first.setdefault(surface, index)
        if finding.features and finding.symptom.verdict in _COSTLY and finding.samples.total() > 1:
            self._avoided.add(finding.features)

    def add_unshrunk(self, surface: str, trial: Trial, columns: Sequence[FuzzColumn]) -> None:
        features = frozenset(f"{each.type.sql} column" for each in columns[-1:])
        self._record(trial, features, columns).samples[surface] += 1

    def _lookalike(self, tree: Tree, symptom: Symptom) -> Finding | None:
        """Return a finding that the sample probably belongs to, which saves shrinking it.

        A guess from features must not excuse a sample, so it never picks a known finding.
        """
        if symptom.names_cause:
            return self._found.get((symptom, frozenset()))
        is_costly = symptom.verdict in _COSTLY
        if self._trials < _FREE_TRIALS and not is_costly:
            return None
        features = features_of(tree)
        alike = (
            each
            for each in self._found.values()
            if each.symptom == symptom and each.features <= features and not each.known
        )
        return next((f for f in alike if is_costly or f.samples.total() >= _CONFIRMATIONS), None)

    def _shrink(self, tree: Tree, trial: Trial) -> Finding:
        # A step must not bring in another fault's features, or the sample would be filed under it.
        foreign = [each for each in self._faulty_features if not each <= features_of(tree)]
        tried = {trial.statement}
        deadline = time.monotonic() + _PATIENCE
        gave_up = False

        def still_fails(candidate: Tree) -> bool:
            nonlocal trial, gave_up
            statement, features = statement_of(candidate, self._protocol), features_of(candidate)
            if gave_up or statement in tried or any(map(features.issuperset, foreign)):
                return False
            tried.add(statement)
            smaller = self._try_out(statement)
            gave_up = bool(smaller.target.fault) and time.monotonic() > deadline
            if same := _same_failure(trial, smaller):
                trial = smaller
            return same

        tree = shrink_tree(tree, still_fails)
        self._trials += len(tried)
        assert trial.symptom
        features = frozenset[str]()
        if not trial.symptom.names_cause:
            features = reported_features(tree, values_differ=trial.symptom == OTHER_VALUES)
            if trial.symptom.verdict in _COSTLY and (wider := self._any_parameter(tree, trial)):
                tree, trial, features = wider
        # The script is of more use if a real psql can run it.
        if (plain := trial.statement.for_psql()) != trial.statement:
            same = self._try_out(plain)
            trial = same if same.symptom == trial.symptom else trial
        return self._record(trial, features, [*columns_of(tree), *trial.changed])

    def _any_parameter(self, tree: Tree, trial: Trial) -> tuple[Tree, Trial, frozenset[str]] | None:
        """Return a bare parameter's failure if its type plays no part, or each would be a group."""
        parameters = (each for each in tree.walk() if isinstance(each, Parameter))
        traits = {name: how for each in parameters for name, how in parameter_traits(each).items()}
        for name, (value, declared) in traits.items():
            for kind in (TEXT, INT):
                bare = Tree("SELECT {}", [Output(Parameter(kind, value, declared), 1)])
                tried = self._try_out(statement_of(bare, self._protocol))
                if tried.symptom != trial.symptom:
                    break
            else:
                return bare, tried, frozenset({name})
        return None

    def _record(
        self, trial: Trial, features: frozenset[str], columns: Sequence[FuzzColumn]
    ) -> Finding:
        """Return the trial's finding, which is made or given a shorter example if need be."""
        assert trial.symptom
        key = trial.symptom, features
        finding = self._found.setdefault(key, Finding(*key, trial, columns))
        if len(trial.statement.sql) < len(finding.example.statement.sql):
            finding.example, finding.columns = trial, columns
        covering = (e for e in self.known if e.covers(finding.symptom.verdict, finding.group))
        finding.known = next(covering, None)
        self._faulty_features.add(features)
        return finding


def _worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (RANK[each.symptom.verdict], -each.samples.total()))


def _stems(features: frozenset[str]) -> list[str]:
    """Return the features without types, so that max(date) and max(text) are one."""
    return [" ".join(_TYPES_AND_BRACKETS.sub(" ", each).split()) + " " for each in features]


def _is_variant(finding: Finding, simpler: Finding) -> bool:
    if finding.symptom != simpler.symptom or finding.symptom.verdict not in _COSTLY:
        return False
    stems = _stems(finding.features)
    shared = (any(each.startswith(stem) for each in stems) for stem in _stems(simpler.features))
    return bool(simpler.features) and all(shared) and not (finding.known or simpler.known)


def _same_failure(before: Trial, after: Trial) -> bool:
    """Return whether a step of shrinking kept the failure.

    Any wrong result may become "other values", which exposes the value that lost or added rows.
    """
    # If the reference now fails in another way, the step has broken the statement.
    if not before.symptom or before.reference.sqlstate != after.reference.sqlstate:
        return False
    exposed = before.symptom.verdict is Verdict.WRONG_RESULT and after.symptom == OTHER_VALUES
    return exposed or before.symptom == after.symptom
