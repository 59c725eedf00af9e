"""This module implements `fuzz`, which runs generated statements on the target and a reference."""

import random
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.engine.finish import Run
from pgregress.judge.gating import conclude_file
from pgregress.model.errors import Problem
from pgregress.model.options import Options
from pgregress.model.plan import Mode, Plan, PlannedTest
from pgregress.model.policy import FUZZ
from pgregress.model.progress import Progress
from pgregress.model.report import Difference, FileReport, Status
from pgregress.reference.capture import SQLSTATE_ONLY, Capture, Captured, Destination
from pgregress.reference.divergences import (
    FILE_NAME,
    Divergence,
    format_divergences,
    read_divergences,
)
from pgregress.reference.findings import Finding, Findings
from pgregress.reference.fuzz_schema import FuzzSchema
from pgregress.reference.generate.samples import BoundStatement, Surface, sample, statement_of
from pgregress.reference.generate.schema import qualified
from pgregress.reference.generate.tree import Tree
from pgregress.reference.raw_session import connected, own_schema
from pgregress.reference.servers import SHOW_NULLS, Servers, both_servers

_SCHEMA = "schema"  # The report's entry of this name is about setting up the tables.
_NOT_COMPARED = {
    "left out": "the target lacks their tables, or keeps crashing or hanging on them",
    "unanswered": "the reference crashed or hung on them",
}


class Sampling(Struct, frozen=True):
    shares: dict[Surface, int]  # Each surface gets this many samples.
    seed: int
    known_file: Path | None

    @classmethod
    def of(cls, surface: str, samples: int, seed: int | None, known: Path | None) -> "Sampling":
        """Share `samples` among the surfaces if `surface` is "all". With no seed, draw one."""
        surfaces = [each for each in Surface if surface in (each, "all")][:samples]
        shares = {each: len(range(i, samples, len(surfaces))) for i, each in enumerate(surfaces)}
        return cls(shares, random.randrange(10**6) if seed is None else seed, known)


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
    known = read_divergences(known_file) if known_file.exists() else []
    with both_servers(FUZZ, plan, options, reference, progress) as servers:
        servers.report.seed = sampling.seed
        with connected(servers) as sessions:
            fuzzer = _Fuzzer(servers, sampling, FuzzSchema(sessions, plan.internal), known)
            shared = servers.options.reuses_database
            with own_schema(sessions.target, servers.target) if shared else nullcontext():
                fuzzer.run()
        captured = None
        unlisted = (each for each in fuzzer.findings.worst_first() if not each.known)
        if new := [each for each in unlisted if each.symptom.verdict not in plan.tolerate]:
            entries = (Divergence(f.symptom.verdict, f.group, f.example.statement) for f in new)
            servers.save(FILE_NAME, format_divergences(entries).encode())
            if destination and not servers.report.problems:
                captured = _capture(servers, destination, new[0], sessions.target.schema)
        return servers.record(), captured


def _capture(
    servers: Servers, destination: Destination, finding: Finding, schema: str
) -> Captured | None:
    """Save the finding as a test, provided that the test fails for it and not in its set-up."""
    lines, start = finding.script()
    lines = [qualified(line, schema) for line in lines]
    after_set_up = set(lines[start:])
    if schema and finding.columns:
        lines = [f"CREATE SCHEMA {schema};", *lines, f"DROP SCHEMA {schema};"]
    answer = finding.example.reference
    script = b"" if answer.sqlstate is None else SQLSTATE_ONLY
    script += SHOW_NULLS if answer.rows or answer.table else b""
    script += "".join(f"{line}\n" for line in lines).encode()

    def shows_fault(_: bytes, differences: list[Difference]) -> bool:
        return any(each.sql in after_set_up for each in differences)

    report, captured = servers.report, None
    fuzzed_with = report.endpoint, report.reference  # Running a script overwrites these.
    with servers.keeping_problems():
        captured = destination.save(servers, [script], shows_fault)
    report.endpoint, report.reference = fuzzed_with
    return captured


class _Fuzzer:
    def __init__(
        self, servers: Servers, sampling: Sampling, schema: FuzzSchema, known: Sequence[Divergence]
    ) -> None:
        self._servers, self._report = servers, servers.report
        self._sampling, self._schema, self._known = sampling, schema, known
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)  # They are kept by surface.
        self.findings = Findings(schema.try_out, known, servers.protocol)

    def run(self) -> None:
        progress = self._servers.progress
        tests = {surface: PlannedTest(surface, Path()) for surface in self._sampling.shares}
        with self._servers.working_on(tests.values()):
            self._set_up()
            self._check_known()
            for surface, test in tests.items():
                progress.test_started(test)
                began = time.monotonic()
                try:
                    self._compare_samples(surface)
                finally:
                    progress.test_judged(self._add_file(surface, time.monotonic() - began))
            self._check_coverage()

    def _set_up(self) -> None:
        schema = self._schema
        try:
            schema.set_up()
        finally:
            for table, trial in schema.failures:
                self.findings.add_unshrunk(_SCHEMA, trial, table.columns)
                self._counts[_SCHEMA]["compared"] += 1
            if schema.failures:
                self._add_file(_SCHEMA)
        if lacking := sorted({each.type.sql for each in schema.lacking if each.name != "id"}):
            cause = f"no sample used the columns that a server could not hold: {', '.join(lacking)}"
            fix = f"see `pgregress show {_SCHEMA}`" if schema.failures else ""
            self._report.warnings.append(Problem(cause, fix))

    def _check_known(self) -> None:
        """Run each known divergence's example, so that a stale entry fails whatever the seed."""
        stale = []
        seen_in_set_up = [each.known for each in self.findings.worst_first()]
        for entry in (each for each in self._known if each not in seen_in_set_up):
            symptom = self._schema.try_out(entry.example).symptom
            if not symptom:
                stale.append(f"{entry.place}: this now agrees, so remove it: {entry.example.sql}")
            elif symptom.verdict is not entry.verdict:
                stale.append(f"{entry.place}: this is now {symptom.verdict}, not {entry.verdict}")
            elif symptom.names_cause:  # The error may have been reworded since it was listed.
                self.findings.known.append(replace(entry, group=symptom.text))
        if stale:
            file = FileReport("known", Mode.STRICT, Status.DIFFERS, gates=True, failures=stale)
            self._report.files.append(file)

    def _compare_samples(self, surface: Surface) -> None:
        counts, drawn = self._counts[surface], self._draw(surface)
        ahead = deque(islice(drawn, 1))  # The next sample is generated while the servers work.
        while ahead:
            index, tree, statement = ahead.pop()
            trial = self._schema.try_out(statement, lambda: ahead.extend(islice(drawn, 1)))
            if trial.reference.fault:
                counts["unanswered"] += 1
                continue
            counts["compared"] += 1
            counts["succeeded"] += trial.reference.succeeded
            counts["with rows"] += bool(trial.reference.rows)
            if trial.symptom:
                self.findings.add(surface, index, tree, trial)
            else:
                counts["agreed"] += 1
            self._servers.progress.tick()

    def _draw(self, surface: Surface) -> Iterator[tuple[int, Tree, BoundStatement]]:
        for index in range(self._sampling.shares[surface]):
            tree = sample(surface, self._sampling.seed, index, self._schema.lacking)
            if tree is None or self.findings.avoids(tree):
                self._counts[surface]["left out"] += 1
            else:
                yield index + 1, tree, statement_of(tree, self._servers.protocol)

    def _add_file(self, name: str, seconds: float = 0) -> FileReport:
        """Add a surface's entry to the report, with a script that repeats each finding."""
        file = FileReport(name, Mode.STRICT, Status.MATCH, gates=True, seconds=round(seconds, 4))
        lines: list[str] = []
        tolerate = self._servers.plan.tolerate
        for each in (each for each in self.findings.for_report() if each.samples[name]):
            first = f" (first in sample {each.first[name]})" if name in each.first else ""
            lines.append(" ".join(f"-- {each.symptom.verdict}: {each.group}{first}".split()))
            script, start = each.script()
            file.differences.append(each.difference(name, len(lines) + start + 1, tolerate))
            lines += [*script, ""]
        file.counts, file.matched = dict(self._counts[name]), self._counts[name]["agreed"]
        file.statements = file.matched + sum(each.statements for each in file.differences)
        file.status = Status.DIFFERS if lines else Status.MATCH if file.matched else Status.NOT_RUN
        conclude_file(file)
        self._servers.add_generated(file, lines)
        return file

    def _check_coverage(self) -> None:
        for surface, share in self._sampling.shares.items():
            for what, why in _NOT_COMPARED.items():
                if count := self._counts[surface][what]:
                    cause = f"{count:,} of {share:,} {surface} samples were not compared: {why}"
                    self._report.warnings.append(Problem(cause))
        if not any(self._counts[surface]["compared"] for surface in self._sampling.shares):
            self._report.problems.append(Problem("no sample could be compared"))
