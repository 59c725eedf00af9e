"""Turns samples that disagree into findings: shrunk, and grouped by what they have in common."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pgregress.model.verdicts import Verdict
from pgregress.reference.answers import OTHER_VALUES, Symptom
from pgregress.reference.divergences import Divergence
from pgregress.reference.fuzz_schema import Outcome
from pgregress.reference.generate.samples import (
    BoundStatement,
    columns_of,
    essence_of,
    features_of,
    statement_of,
)
from pgregress.reference.generate.schema import FuzzColumn
from pgregress.reference.generate.shrink import shrink_tree
from pgregress.reference.generate.tree import Tree

_COSTLY = (Verdict.CRASH, Verdict.TIMEOUT)
# Once shrinking has cost this many statements, a sample that looks like a group with this many
# samples is only counted.
_FREE_TRIALS = 5000
_CONFIRMATIONS = 5
# Of one sample's shrinking, in seconds, after which no more crashes or timeouts are risked.
_PATIENCE = 20.0


@dataclass(slots=True)
class Finding:
    symptom: Symptom
    features: frozenset[str]
    outcome: Outcome  # of the smallest example
    columns: Sequence[FuzzColumn]  # that the example needs
    known: Divergence | None = None
    samples: Counter[str] = field(default_factory=Counter)  # by surface
    first: dict[str, int] = field(default_factory=dict)  # the first sample's number, by surface

    @property
    def group(self) -> str:
        features = "; ".join(sorted(self.features))
        return f"{self.symptom.text}: {features}" if features else self.symptom.text


class Findings:
    def __init__(
        self, try_out: Callable[[BoundStatement], Outcome], known: Sequence[Divergence]
    ) -> None:
        self._try_out = try_out
        self._known = known
        self._trials = 0
        self._found: dict[tuple[Symptom, frozenset[str]], Finding] = {}
        self._avoided: list[frozenset[str]] = []
        self._faulty = {frozenset(each.group.partition(": ")[2].split("; ")) for each in known}

    def all(self) -> list[Finding]:
        return list(self._found.values())

    def avoids(self, tree: Tree) -> bool:
        """Whether it has what keeps crashing or hanging the target, which nobody can wait for."""
        return bool(self._avoided) and any(map(features_of(tree).issuperset, self._avoided))

    def add(self, surface: str, index: int, tree: Tree, outcome: Outcome) -> None:
        assert outcome.symptom
        finding = self._lookalike(tree, outcome.symptom) or self._shrunk(tree, outcome)
        finding.samples[surface] += 1
        finding.first.setdefault(surface, index)
        if finding.features and finding.symptom.verdict in _COSTLY and finding.samples.total() == 2:
            self._avoided.append(finding.features)

    def add_as_it_is(self, surface: str, outcome: Outcome, columns: Sequence[FuzzColumn]) -> None:
        features = frozenset(f"{each.type.sql} column" for each in columns[-1:])
        self._file(outcome, features, columns).samples[surface] += 1

    def _lookalike(self, tree: Tree, symptom: Symptom) -> Finding | None:
        """A guess never excuses a sample: one is filed as known only once it has been shrunk."""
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

    def _shrunk(self, tree: Tree, outcome: Outcome) -> Finding:
        # A step must not bring in some other fault, and the sample be taken for a case of that.
        foreign = [each for each in self._faulty if not each <= features_of(tree)]
        tried = {outcome.statement}
        deadline = time.monotonic() + _PATIENCE
        impatient = False

        def still_fails(candidate: Tree) -> bool:
            nonlocal outcome, impatient
            statement = statement_of(candidate)
            if (
                impatient
                or statement in tried
                or any(map(features_of(candidate).issuperset, foreign))
            ):
                return False
            tried.add(statement)
            smaller = self._try_out(statement)
            impatient = bool(smaller.target.fault) and time.monotonic() > deadline
            if same := _same_failure(outcome, smaller):
                outcome = smaller
            return same

        tree = shrink_tree(tree, still_fails)
        self._trials += len(tried)
        assert outcome.symptom
        symptom = outcome.symptom
        essence = (
            frozenset() if symptom.names_cause else essence_of(tree, symptom.text == OTHER_VALUES)
        )
        return self._file(outcome, essence, [*columns_of(tree), *outcome.changed])

    def _file(
        self, outcome: Outcome, features: frozenset[str], columns: Sequence[FuzzColumn]
    ) -> Finding:
        symptom = outcome.symptom
        assert symptom
        finding = self._found.setdefault(
            (symptom, features), Finding(symptom, features, outcome, columns)
        )
        if len(outcome.statement.sql) < len(finding.outcome.statement.sql):
            finding.outcome, finding.columns = outcome, columns
        covering = (each for each in self._known if each.covers(symptom.verdict, finding.group))
        finding.known = next(covering, None)
        if features:
            self._faulty.add(features)
        return finding


def _same_failure(before: Outcome, after: Outcome) -> bool:
    """A wrong value that lost or added rows may be brought out into the open."""
    # If the reference now fails otherwise, the step has broken the statement.
    if (
        not (before.symptom and after.symptom)
        or before.reference.sqlstate != after.reference.sqlstate
    ):
        return False
    exposed = before.symptom.verdict is Verdict.WRONG_RESULT and after.symptom.text == OTHER_VALUES
    return exposed or before.symptom == after.symptom
