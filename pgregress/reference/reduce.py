"""This module implements `reduce`, which finds the fewest statements that give a difference."""

import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from pgregress.engine.finish import Run
from pgregress.kinds.judging import Judgement
from pgregress.model.errors import harness_error
from pgregress.model.options import Options, Protocol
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
from pgregress.runs.folder import RESULTS
from pgregress.script.effects import Action, effects
from pgregress.script.output import Message, parse_output
from pgregress.script.tokens import leading_words
from pgregress.server.admin import identifier
from pgregress.workflows.past_runs import PastRun

_NAME = "reduced"
_MOST_CAPTURED = 100  # An unfinished reduction is not captured with more statements than this.


def reduce(
    past: PastRun,
    place: str,
    seconds: float,
    options: Options,
    reference: Options,
    progress: Progress,
    capture: Capture | None = None,
) -> tuple[Run, Captured | None]:
    failure = failure_in(past.report, place)
    plan, test = plan_behind(past, failure.file.name, progress)
    if options.over(plan.options).reuses_database:
        raise harness_error(
            "`reduce` runs pieces of tests again and again, which is safe only in fresh databases",
            "give --reset-command, or leave out --use-existing",
        )
    options = replace(options, protocol=options.protocol or Protocol(past.report.endpoint.protocol))
    if capture and options.protocol is Protocol.BINARY:
        raise harness_error("a test cannot expect binary results", "add --protocol extended")
    destination = Destination(capture, plan) if capture else None
    with both_servers(REDUCE, plan, options, reference, progress) as servers:
        reducer = _Reducer(servers, test, failure, past.report, seconds)
        reducer.reproduce()
        reducer.shrink()
        reducer.report()
        captured = None
        if destination and not servers.report.problems:
            with servers.keeping_problems():
                captured = reducer.capture(destination)
        # `latest` stays on the run that was reduced, which has other failures too.
        return servers.record(), captured


class _Signature(Struct, frozen=True):
    """A signature identifies a difference. It omits rows, which change as statements go."""

    verdict: Verdict
    expected_error: str
    actual_error: str

    @classmethod
    def of(cls, difference: Difference) -> "_Signature":
        parts = parse_output(difference.expected.encode())
        errors = (shown(p.lines[0]) for p in parts if isinstance(p, Message) and p.is_error)
        # We word a crash or a timeout ourselves, and an internal error can hold memory addresses.
        comparable = difference.verdict not in (Verdict.CRASH, Verdict.TIMEOUT, Verdict.INTERNAL)
        return cls(difference.verdict, next(errors, ""), difference.message if comparable else "")


class _OutOfTime(Exception):
    pass


class _Reducer:
    def __init__(
        self, servers: Servers, test: PlannedTest, failure: ReduceInput, run: Report, seconds: float
    ) -> None:
        self._servers, self._failure, self._endpoint = servers, failure, run.endpoint
        self._test = replace(
            test, name=_NAME, mode=Mode.DISCOVERY, gates=False, known=(), requires=()
        )
        # After `compare` its rules apply. After other commands, any difference in the text counts.
        self._by_agreement = run.policy.against_reference
        self._deadline = servers.run.began + seconds if seconds else float("inf")
        self._wanted = _Signature.of(failure.difference)
        self._seen: dict[bytes, bool] = {}  # Each script that was tried did or did not differ.
        self._best: Pairing | None = None
        self._kept: list[bytes] = []
        self._trials = 0
        self._complete = False

    def reproduce(self) -> None:
        """Find a list of statements that gives the difference, for `shrink` to start from."""
        failure = self._failure
        try:
            if any(map(self._still_differs, failure.starts())):
                return
            # The reference may differ from the target in another way than the expected file did.
            if actual := self._try(failure.earlier, exploring=True):
                self._wanted, self._seen = actual, {}
                if any(map(self._still_differs, failure.starts())):
                    return
        except _OutOfTime:
            cause = "the time ran out before the difference was seen again"
            raise harness_error(cause, "allow more with --time-limit") from None
        ran_on = f"{self._endpoint.description}, version {self._endpoint.server_version}"
        place = f"{failure.file.name}:{failure.difference.line}"
        raise harness_error(
            f"the target and the reference do not differ at {place}",
            f"name the target as for the run ({ran_on}), and a reference that passes there",
        )

    def shrink(self) -> None:
        """Drop statements. If the time runs out or an error comes, the best script is kept."""
        with self._servers.keeping_problems(), suppress(_OutOfTime):
            self._drop_failed_statements()
            shrink_list(self._kept, self._still_differs)
            self._complete = True

    def report(self) -> None:
        """Add the best script to the run."""
        best, save = self._best, self._servers.save
        assert best and best.target
        file = self._judged(best).file
        file.sql_file = str(save(f"{_NAME}.sql", best.script))
        file.expected_file = str(save(f"reference/{_NAME}.out", best.reference.output))
        file.result_file = f"{RESULTS}/{_NAME}.out"
        save(f"{_NAME}.out", best.target.output)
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
        by_sqlstate = self._by_agreement and self._wanted.verdict is Verdict.OTHER_ERROR
        statements = [*([SQLSTATE_ONLY] if by_sqlstate else []), *self._kept, last]

        def shows_fault(script: bytes, differences: list[Difference]) -> bool:
            line = script.count(b"\n", 0, script.rindex(last)) + 1
            found = _at(differences, line)
            return found is not None and found.verdict is self._wanted.verdict

        return destination.save(self._servers, _as_tests(statements, name), shows_fault)

    def _drop_failed_statements(self) -> None:
        """Try once without the statements that fail on both servers, as they seldom matter."""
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
        script = b"".join(earlier)
        if script not in self._seen:
            self._seen[script] = self._try(list(earlier)) == self._wanted
        return self._seen[script]

    def _try(self, earlier: list[bytes], exploring: bool = False) -> _Signature | None:
        """Return how the servers differ at the statement after `earlier`, if they do.

        Unless `exploring`, give up as soon as it is clear that this is not the wanted difference.
        """
        script = b"".join([*earlier, self._failure.statement])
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
            return None  # The statement has lost something that it needs.
        target = servers.run_one(servers.target, test, script)
        pairing = Pairing(test, script, reference, target)
        difference = _at(self._judged(pairing).file.differences, line)
        signature = _Signature.of(difference) if difference else None
        if signature == self._wanted:
            self._best, self._kept = pairing, earlier
        return signature

    def _judged(self, pairing: Pairing) -> Judgement:
        return pairing.by_agreement() if self._by_agreement else pairing.as_printed()


def _at(differences: list[Difference], line: int) -> Difference | None:
    return next((each for each in differences if each.line <= line <= each.end_line), None)


def _failed_lines(transcript: Transcript) -> set[int]:
    return {step.line for step in transcript.steps if step.sqlstate is not None}


def _as_tests(statements: list[bytes], name: str) -> Iterator[bytes]:
    """Yield the script in a schema of its own if it creates anything, and then as it is.

    The schema is preferred because the test will share a database with the one that it came from.
    """
    script = b"".join(statements)
    if any(map(_creates_something, statements)):
        schema = identifier(name).encode(errors="surrogateescape")
        yield (
            b"CREATE SCHEMA %b;\nSET search_path = %b, public;\n\n%b\n" % (schema, schema, script)
            + b"\\c\nSET client_min_messages = warning;\nDROP SCHEMA %b CASCADE;\n" % schema
        )
    yield script


def _creates_something(sql: bytes) -> bool:
    # `effects` sees SELECT INTO, but does not know every type of object that CREATE takes.
    lasting = (each.action is Action.CREATE and not each.temporary for each in effects(sql))
    return leading_words(sql, 1) == [b"create"] or any(lasting)
