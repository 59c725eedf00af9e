"""`reduce`: the fewest statements that still give a run's difference against the reference."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pgregress.engine.finish import Run
from pgregress.kinds.judging import Judgement
from pgregress.model.errors import harness_error
from pgregress.model.options import Options
from pgregress.model.plan import Mode, PlannedTest
from pgregress.model.policy import REDUCE
from pgregress.model.progress import Progress
from pgregress.model.report import Difference, Report
from pgregress.model.text import shown
from pgregress.model.transcript import Transcript
from pgregress.model.verdicts import Verdict
from pgregress.reference.agreement import Pairing
from pgregress.reference.capture import SQLSTATE_ONLY, Capture, Captured, Destination
from pgregress.reference.generate.shrink import shrink_list
from pgregress.reference.reduce_input import ReduceInput, failure_in, plan_behind
from pgregress.reference.servers import Servers, both_servers
from pgregress.runs.folder import RESULTS, result_path
from pgregress.script.output import Message, parse_output
from pgregress.server.admin import identifier
from pgregress.workflows.past_runs import PastRun

_NAME = "reduced"
_MOST_CAPTURED = 100  # statements, of a script that could still shrink


def reduce(
    past: PastRun,
    place: str,
    seconds: float,
    options: Options,
    reference: Options,
    progress: Progress,
    capture: Capture | None = None,
) -> tuple[Run, Captured | None]:
    if options.use_existing:
        raise harness_error(
            "`reduce` runs pieces of tests again and again, which is safe only in fresh databases",
            "leave out --use-existing",
        )
    report = past.report
    failure = failure_in(report, place)
    plan, test = plan_behind(past, failure.file.name, progress)
    destination = Destination(capture, plan) if capture else None
    with both_servers(REDUCE, plan, options, reference, progress) as servers:
        reducer = _Reducer(servers, test, failure, report.policy.against_reference, seconds)
        reducer.reproduce(report)
        reducer.shrink()
        reducer.report()
        captured = None
        if destination and not servers.report.problems:
            with servers.keeping_problems():
                captured = reducer.capture(destination)
        # `latest` stays on the run that was reduced, which has other failures too.
        return servers.record(), captured


@dataclass(frozen=True, slots=True)
class _Signature:
    """What makes two differences the same. Rows are free to change as statements are dropped."""

    verdict: Verdict
    expected_error: str
    actual_error: str

    @classmethod
    def of(cls, difference: Difference) -> "_Signature":
        expected = _first_error(difference.expected.encode())
        # A crash's or a timeout's message is ours, and a runtime's can hold addresses.
        comparable = difference.verdict not in (Verdict.CRASH, Verdict.TIMEOUT, Verdict.INTERNAL)
        return cls(difference.verdict, expected, difference.message if comparable else "")


def _first_error(output: bytes) -> str:
    errors = (part for part in parse_output(output) if isinstance(part, Message) and part.is_error)
    return next((shown(each.lines[0]) for each in errors), "")


class _OutOfTime(Exception):
    pass


class _Reducer:
    def __init__(
        self,
        servers: Servers,
        test: PlannedTest,
        failure: ReduceInput,
        lenient: bool,
        seconds: float,
    ) -> None:
        """`lenient` compares as `compare` does; otherwise any difference in the text counts."""
        self._servers = servers
        self._test = replace(
            test, name=_NAME, mode=Mode.DISCOVERY, gates=False, known=(), requires=()
        )
        self._failure = failure
        self._lenient = lenient
        self._deadline = servers.run.began + seconds if seconds else float("inf")
        self._wanted = _Signature.of(failure.difference)
        self._seen: dict[bytes, _Signature | None] = {}
        self._best: Pairing | None = None
        self._kept: list[bytes] = []
        self._trials = 0
        self._complete = False

    def reproduce(self, run: Report) -> None:
        """Finds some list of statements to start from, trying the likelier and shorter first."""
        failure = self._failure
        try:
            if any(map(self._still_differs, failure.starts())):
                return
            # The reference need not print what the expected file says, yet differ from the target.
            if actual := self._signature(failure.earlier, exploring=True):
                self._wanted, self._seen = actual, {}
                if any(map(self._still_differs, failure.starts())):
                    return
        except _OutOfTime:
            fix = "allow more with --time-limit"
            raise harness_error(
                "the time ran out before the difference was seen again", fix
            ) from None
        ran_on = f"{run.endpoint.description}, version {run.endpoint.server_version}"
        raise harness_error(
            f"the target and the reference do not differ at {failure.place}",
            f"name the target as for the run ({ran_on}), and a reference that passes there",
        )

    def shrink(self) -> None:
        """However it ends, the best so far is kept."""
        with self._servers.keeping_problems(), suppress(_OutOfTime):
            self._drop_failed_statements()
            shrink_list(self._kept, self._still_differs)
            self._complete = True

    def report(self) -> None:
        """Puts the best script in the run."""
        best, folder = self._best, self._servers.folder
        assert best and best.target
        file = self._judged(best).file
        sql, result = folder / RESULTS / f"{_NAME}.sql", result_path(folder, _NAME)
        expected = result_path(folder, f"reference/{_NAME}")
        sql.write_bytes(best.script)
        result.write_bytes(best.target.output)
        expected.write_bytes(best.reference.output)
        file.sql_file, file.expected_file = str(sql), str(expected)
        file.result_file = result.relative_to(folder).as_posix()
        kept, before = len(self._kept) + 1, len(self._failure.earlier) + 1
        file.counts = {"kept": kept, "before": before, "trials": self._trials}
        file.notes.append("each is needed" if self._complete else "it was stopped, so more may go")
        self._servers.report.files.append(file)

    def capture(self, destination: Destination) -> Captured:
        name = destination.name
        if not self._complete and len(self._kept) > _MOST_CAPTURED:
            cause = f'"{name}" was not captured: {len(self._kept):,} statements are left'
            raise harness_error(cause, "allow more with --time-limit")
        last = self._failure.statement
        by_sqlstate = self._lenient and self._wanted.verdict is Verdict.OTHER_ERROR
        statements = [*([SQLSTATE_ONLY] if by_sqlstate else []), *self._kept, last]

        def shows_fault(script: bytes, differences: list[Difference]) -> bool:
            line = script.count(b"\n", 0, script.rindex(last)) + 1
            found = _at(differences, line)
            return found is not None and found.verdict is self._wanted.verdict

        return destination.save(self._servers, _as_tests(statements, name), shows_fault)

    def _drop_failed_statements(self) -> None:
        """Those that fail on both servers seldom matter, and one trial can tell."""
        best = self._best
        assert best and best.target
        failed = _failed_lines(best.reference) & _failed_lines(best.target)
        worked, line = [], 1
        for statement in self._kept:
            if line not in failed:
                worked.append(statement)
            line += statement.count(b"\n")
        self._still_differs(worked)

    def _still_differs(self, earlier: list[bytes]) -> bool:
        return self._signature(earlier) == self._wanted

    def _signature(self, earlier: Sequence[bytes], exploring: bool = False) -> _Signature | None:
        """`exploring` asks how the servers differ at all, even if not in the wanted way."""
        script = b"".join([*earlier, self._failure.statement])
        if exploring or script not in self._seen:
            self._seen[script] = self._try(list(earlier), script, exploring)
        return self._seen[script]

    def _try(self, earlier: list[bytes], script: bytes, exploring: bool) -> _Signature | None:
        servers = self._servers
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise _OutOfTime
        self._trials += 1
        test = replace(self._test, timeout=min(self._test.timeout or left, max(left, 1)))
        line = sum(each.count(b"\n") for each in earlier) + 1
        reference = servers.run_one(servers.reference, test, script)
        fails = any(number >= line for number in _failed_lines(reference))
        if any(step.fault for step in reference.steps):
            return None
        if not exploring and fails and not self._wanted.expected_error:
            return None  # it has lost something that it needs, so the target need not be asked
        target = servers.run_one(servers.target, test, script)
        pairing = Pairing(test, script, reference, target)
        difference = _at(self._judged(pairing).file.differences, line)
        signature = _Signature.of(difference) if difference else None
        if signature == self._wanted:
            self._best, self._kept = pairing, earlier
        return signature

    def _judged(self, pairing: Pairing) -> Judgement:
        return pairing.by_agreement() if self._lenient else pairing.as_printed()


def _at(differences: list[Difference], line: int) -> Difference | None:
    return next((each for each in differences if each.line <= line <= each.end_line), None)


def _failed_lines(transcript: Transcript) -> set[int]:
    return {step.line for step in transcript.steps if step.sqlstate is not None}


def _as_tests(statements: list[bytes], name: str) -> Iterator[bytes]:
    """In a schema of its own if it can be: it will share a database with the test it came from."""
    script = b"".join(statements)
    if any(each.lstrip().lower().startswith(b"create") for each in statements):
        schema = identifier(name).encode(errors="surrogateescape")
        yield (
            b"CREATE SCHEMA %b;\nSET search_path = %b, public;\n\n%b\n" % (schema, schema, script)
            + b"\\c\nSET client_min_messages = warning;\nDROP SCHEMA %b CASCADE;\n" % schema
        )
    yield script
