"""This module shrinks the samples on which two servers disagree, and groups them into findings."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pgregress.model.report import Difference, Excuse
from pgregress.model.verdicts import RANK, Verdict
from pgregress.reference.answers import OTHER_VALUES, Symptom, describe
from pgregress.reference.divergences import Divergence, group_name
from pgregress.reference.fuzz_schema import Trial
from pgregress.reference.generate.samples import (
    BoundStatement,
    columns_of,
    features_of,
    reported_features,
    script_for,
    statement_of,
)
from pgregress.reference.generate.schema import TABLES, FuzzColumn
from pgregress.reference.generate.shrink import shrink_tree
from pgregress.reference.generate.tree import Tree

_COSTLY = (Verdict.CRASH, Verdict.TIMEOUT)
# Once shrinking has cost _FREE_TRIALS statements, a sample is no longer shrunk if it looks like a
# finding that already has _CONFIRMATIONS samples.
_FREE_TRIALS = 5000
_CONFIRMATIONS = 5
_PATIENCE = 20.0  # After shrinking a sample for this many seconds, a crash or timeout ends it.


@dataclass(slots=True)
class Finding:
    """A Finding is a group of samples that, once shrunk, have the same symptom and features."""

    symptom: Symptom
    features: frozenset[str]
    example: Trial  # This is the shortest statement that shows the finding.
    columns: Sequence[FuzzColumn]  # The example needs these.
    known: Divergence | None = None
    samples: Counter[str] = field(default_factory=Counter)  # They are counted by surface.
    first: dict[str, int] = field(default_factory=dict)  # Each surface's first sample is numbered.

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

    def difference(self, surface: str, line: int) -> Difference:
        """Return one Difference that stands for all of the finding's samples on a surface."""
        trial, script = self.example, self.example.statement.script()
        difference = describe(trial.statement.sql, self.symptom, trial.reference, trial.target)
        difference.sql = "\n".join(script)
        difference.line, difference.end_line = line, line + len(script) - 1
        difference.statements, difference.group = self.samples[surface], self.group
        difference.message = difference.message or self.group
        difference.excuse = Excuse.KNOWN if self.known else None
        difference.gates = not self.known
        return difference


class Findings:
    def __init__(
        self, try_out: Callable[[BoundStatement], Trial], known: Sequence[Divergence]
    ) -> None:
        self._try_out = try_out
        self._known = known
        self._trials = 0
        self._found: dict[tuple[Symptom, frozenset[str]], Finding] = {}
        self._avoided: list[frozenset[str]] = []
        self._faulty_features = {each.features for each in known}

    def worst_first(self) -> list[Finding]:
        found = self._found.values()
        return sorted(found, key=lambda each: (RANK[each.symptom.verdict], -each.samples.total()))

    def avoids(self, tree: Tree) -> bool:
        """Return whether the tree has features that keep crashing or hanging the target."""
        return bool(self._avoided) and any(map(features_of(tree).issuperset, self._avoided))

    def add(self, surface: str, index: int, tree: Tree, trial: Trial) -> None:
        assert trial.symptom
        finding = self._lookalike(tree, trial.symptom) or self._shrink(tree, trial)
        finding.samples[surface] += 1
        finding.first.setdefault(surface, index)
        if finding.features and finding.symptom.verdict in _COSTLY and finding.samples.total() == 2:
            self._avoided.append(finding.features)

    def add_unshrunk(self, surface: str, trial: Trial, columns: Sequence[FuzzColumn]) -> None:
        features = frozenset(f"{each.type.sql} column" for each in columns[-1:])
        self._record(trial, features, columns).samples[surface] += 1

    def _lookalike(self, tree: Tree, symptom: Symptom) -> Finding | None:
        """Return a finding that the sample probably belongs to, which saves shrinking it.

        A guess from features must not excuse a sample, so it never picks a known finding.
        """
        if symptom.names_cause:
            return self._found.get((symptom, frozenset()))
        if self._trials < _FREE_TRIALS:
            return None
        features = features_of(tree)
        alike = (
            each
            for each in self._found.values()
            if each.symptom == symptom and each.features <= features and not each.known
        )
        return next((each for each in alike if each.samples.total() >= _CONFIRMATIONS), None)

    def _shrink(self, tree: Tree, trial: Trial) -> Finding:
        # A step must not bring in another fault's features, or the sample would be filed under it.
        foreign = [each for each in self._faulty_features if not each <= features_of(tree)]
        tried = {trial.statement}
        deadline = time.monotonic() + _PATIENCE
        gave_up = False

        def still_fails(candidate: Tree) -> bool:
            nonlocal trial, gave_up
            statement, features = statement_of(candidate), features_of(candidate)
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
        return self._record(trial, features, [*columns_of(tree), *trial.changed])

    def _record(
        self, trial: Trial, features: frozenset[str], columns: Sequence[FuzzColumn]
    ) -> Finding:
        """Return the trial's finding, which is made or given a shorter example if need be."""
        assert trial.symptom
        key = trial.symptom, features
        finding = self._found.setdefault(key, Finding(*key, trial, columns))
        if len(trial.statement.sql) < len(finding.example.statement.sql):
            finding.example, finding.columns = trial, columns
        covering = (e for e in self._known if e.covers(finding.symptom.verdict, finding.group))
        finding.known = next(covering, None)
        self._faulty_features.add(features)
        return finding


def _same_failure(before: Trial, after: Trial) -> bool:
    """Return whether a step of shrinking kept the failure.

    Any wrong result may become "other values", which exposes the value that lost or added rows.
    """
    # If the reference now fails in another way, the step has broken the statement.
    if not before.symptom or before.reference.sqlstate != after.reference.sqlstate:
        return False
    exposed = before.symptom.verdict is Verdict.WRONG_RESULT and after.symptom == OTHER_VALUES
    return exposed or before.symptom == after.symptom
