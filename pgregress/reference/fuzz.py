"""`fuzz`: generated statements on the target and a reference server."""

import random
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pgregress.engine.finish import Run
from pgregress.model.errors import Problem
from pgregress.model.options import Options
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import FUZZ
from pgregress.model.progress import Progress
from pgregress.model.report import FileReport
from pgregress.reference import fuzz_report
from pgregress.reference.capture import Capture, Captured, Destination
from pgregress.reference.divergences import FILE_NAME, Divergence, read_divergences
from pgregress.reference.findings import Finding, Findings
from pgregress.reference.fuzz_schema import FuzzSchema
from pgregress.reference.generate.samples import BoundStatement, Surface, sample, statement_of
from pgregress.reference.generate.tree import Tree
from pgregress.reference.generate.types import OIDS
from pgregress.reference.raw_session import beside_the_target, connected, own_schema
from pgregress.reference.servers import Servers, both_servers

_SCHEMA = "schema"  # the part of the report about setting the tables up
_KNOWN = "known"  # and about the examples of known divergences


@dataclass(frozen=True, slots=True)
class Sampling:
    surfaces: Sequence[Surface]
    samples: int  # of all surfaces together
    seed: int
    known_file: Path | None = None

    @classmethod
    def of(cls, surface: str, samples: int, seed: int | None, known: Path | None) -> "Sampling":
        """`surface` may be "all". With no seed, a new one is drawn."""
        surfaces = [each for each in Surface if surface in (each, "all")]
        return cls(surfaces, samples, random.randrange(10**6) if seed is None else seed, known)

    def shares(self) -> dict[Surface, int]:
        count = len(self.surfaces)
        shares = {each: len(range(i, self.samples, count)) for i, each in enumerate(self.surfaces)}
        return {surface: share for surface, share in shares.items() if share}


def fuzz(
    sampling: Sampling,
    plan: Plan,
    options: Options,
    reference: Options,
    progress: Progress,
    capture: Capture | None = None,
) -> tuple[Run, Captured | None]:
    destination = Destination(capture, plan) if capture else None
    known_file = sampling.known_file or plan.root / FILE_NAME
    known = read_divergences(known_file, OIDS) if known_file.exists() else []
    reference = beside_the_target(reference)
    with both_servers(FUZZ, plan, options, reference, progress) as servers:
        report = servers.report
        report.seed = sampling.seed
        with connected(servers) as sessions:
            fuzzer = _Fuzzer(
                servers, sampling, FuzzSchema(sessions, plan.internal), known, known_file
            )
            shared = options.use_existing
            with own_schema(sessions.target, servers.target) if shared else nullcontext():
                fuzzer.run()
        unlisted = fuzz_report.worst_first(each for each in fuzzer.findings.all() if not each.known)
        fuzz_report.write_divergences(servers.folder, unlisted)
        captured = None
        if destination and unlisted and not report.problems:
            captured = _capture(servers, destination, unlisted[0], sessions.target.schema)
        return servers.record(), captured


def _capture(
    servers: Servers, destination: Destination, finding: Finding, schema: str
) -> Captured | None:
    script, shows_fault = fuzz_report.as_test(finding, schema)
    report, captured = servers.report, None
    fuzzed_with = report.endpoint, report.reference  # running a script puts its own there
    with servers.keeping_problems():
        captured = destination.save(servers, [script], shows_fault)
    report.endpoint, report.reference = fuzzed_with
    return captured


class _Fuzzer:
    def __init__(
        self,
        servers: Servers,
        sampling: Sampling,
        schema: FuzzSchema,
        known: list[Divergence],
        known_file: Path,
    ) -> None:
        self._servers = servers
        self._sampling = sampling
        self._schema = schema
        self._known = known
        self._known_file = known_file
        self._counts: dict[str, Counter[str]] = {}
        self.findings = Findings(schema.try_out, known)

    def run(self) -> None:
        shares, progress = self._sampling.shares(), self._servers.progress
        tests = {surface: PlannedTest(surface, Path()) for surface in shares}
        with self._servers.working_on(tests.values()):
            self._set_up()
            self._check_known()
            for surface, share in shares.items():
                progress.test_started(tests[surface])
                began = time.monotonic()
                try:
                    self._sample(surface, share)
                finally:
                    progress.test_judged(self._add_file(surface, time.monotonic() - began))
            self._check_coverage(shares)

    def _set_up(self) -> None:
        schema = self._schema
        try:
            schema.set_up()
        finally:
            for failure in schema.failures:
                self.findings.add_as_it_is(_SCHEMA, failure.outcome, failure.table.columns)
            if schema.failures:
                self._counts[_SCHEMA] = Counter(compared=len(schema.failures))
                self._add_file(_SCHEMA)
        if lacking := sorted({each.type.sql for each in schema.lacking if each.name != "id"}):
            cause = f"no sample used the columns that a server could not hold: {', '.join(lacking)}"
            fix = f"see `pgregress show {_SCHEMA}`" if schema.failures else ""
            self._servers.report.warnings.append(Problem(cause, fix))

    def _check_known(self) -> None:
        """Each one's own example is run, so that going stale does not depend on the seed."""
        failures = []
        in_set_up = [each.known for each in self.findings.all()]
        for entry in self._known:
            place = f"{self._known_file}:{entry.line}"
            if entry in in_set_up:
                continue
            statement = BoundStatement(entry.sql, entry.parameters, entry.types)
            symptom = self._schema.try_out(statement).symptom
            if not symptom:
                failures.append(f"{place}: this now agrees, so remove it: {entry.sql}")
            elif symptom.verdict is not entry.verdict:
                failures.append(f"{place}: this is now {symptom.verdict}, not {entry.verdict}")
        if failures:
            file = fuzz_report.stale_entries(_KNOWN, failures)
            self._servers.report.files.append(file)

    def _sample(self, surface: Surface, share: int) -> None:
        counts = self._counts[surface] = Counter()
        drawn = self._draw(surface, share, counts)
        ahead = deque(islice(drawn, 1))
        while ahead:
            index, tree, statement = ahead.pop()
            outcome = self._schema.try_out(statement, lambda: ahead.extend(islice(drawn, 1)))
            if outcome.reference.fault:
                counts["unanswered"] += 1
                continue
            counts["compared"] += 1
            counts["succeeded"] += outcome.reference.succeeded
            counts["with rows"] += bool(outcome.reference.rows)
            if outcome.symptom:
                self.findings.add(surface, index, tree, outcome)
            else:
                counts["agreed"] += 1
            self._servers.progress.tick()

    def _draw(
        self, surface: Surface, share: int, counts: Counter[str]
    ) -> Iterator[tuple[int, Tree, BoundStatement]]:
        for index in range(share):
            tree = sample(surface, self._sampling.seed, index, self._schema.lacking)
            if tree is None or self.findings.avoids(tree):
                counts["left out"] += 1
            else:
                yield index + 1, tree, statement_of(tree)

    def _add_file(self, name: str, seconds: float = 0) -> FileReport:
        servers = self._servers
        file = fuzz_report.file_of(name, self._counts[name], self.findings.all(), servers.folder)
        file.seconds = round(seconds, 4)
        servers.report.files.append(file)
        return file

    def _check_coverage(self, shares: dict[Surface, int]) -> None:
        report = self._servers.report
        for surface, share in shares.items():
            counts = self._counts[surface]
            for what, why in (
                ("left out", "the target lacks their tables, or keeps crashing or hanging on them"),
                ("unanswered", "the reference crashed or hung on them"),
            ):
                if counts[what]:
                    cause = (
                        f"{counts[what]:,} of {share:,} {surface} samples were not compared: {why}"
                    )
                    report.warnings.append(Problem(cause))
        if not any(self._counts[surface]["compared"] for surface in shares):
            report.problems.append(Problem("no sample could be compared"))
