"""This module runs a spec: it opens the sessions, and sets up and tears down each permutation."""

import time
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from pgregress.kinds.isolation.backends import Backend, LockWatch
from pgregress.kinds.isolation.interleaving import Interleaving
from pgregress.kinds.isolation.recording import Recording
from pgregress.kinds.isolation.spec import Permutation, Spec, SpecStep
from pgregress.model.transcript import Fault, Transcript
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.errors import Abandoned, Exit, overflow
from pgregress.script.output import first_line
from pgregress.wire.errors import Flooded, Unresponsive, WireError

EXIT_FAILED = 1


class SpecRun:
    """A SpecRun keeps its connections from one permutation to the next, unless one has a fault."""

    def __init__(
        self,
        spec: Spec,
        options: ClientOptions,
        supervisor: Supervisor,
        hurried: Container[SpecStep],
    ) -> None:
        self._spec, self._options, self._supervisor = spec, options, supervisor
        self._recording = Recording(options, supervisor)
        self._backends = self._recording.backends
        self._watch = LockWatch(self._backends, options.blocked_after, hurried)
        self._pids: list[int] = []
        self._line_ends: list[int] = []
        self._is_set_up = False  # The setup has made things that the teardown has yet to remove.

    def run(self, permutations: Sequence[Permutation]) -> Transcript:
        recording, started, status = self._recording, time.perf_counter(), 0
        try:
            self._begin()
            for each in permutations:
                self._reach(each.line - 1)
                recording.begin(each.line, each.end_line)
                recording.output += b"\n%b\n" % each.heading
                with self._recording_faults():
                    self._permutation(each)
                if recording.faults:
                    self._start_afresh()
                self._reach(each.end_line)
            self._leave()
        except Exit as exit_:
            status = exit_.status
        except KeyboardInterrupt:
            recording.fault(Fault.INTERRUPTED, "interrupted")
        finally:
            self._close()
        self._reach(recording.span[1])
        return Transcript(
            bytes(recording.output),
            self._line_ends,
            recording.steps,
            status,
            time.perf_counter() - started,
            self._pids,
            footprint=self._supervisor.footprint,
        )

    def _reach(self, line: int) -> None:
        """Note that all output so far belongs to the lines up to this one."""
        self._line_ends += [len(self._recording.output)] * (line - len(self._line_ends))

    def _begin(self) -> None:
        spec, recording = self._spec, self._recording
        with suppress(WireError):  # It may be a server that an earlier test has brought down.
            self._connect()
        self._supervisor.wait_for_turn()
        try:
            if len(self._backends) <= len(spec.sessions):
                self._supervisor.recover()
                self._close()
                self._connect()
        except WireError as error:
            recording.output += error.text
            raise Exit(EXIT_FAILED) from None
        used = {placed.step.name for each in spec.permutations for placed in each.placements}
        for name in sorted(spec.steps.keys() - used):
            recording.output += b"unused step name: %b\n" % name
        recording.output += b"Parsed test spec with %d sessions\n" % len(spec.sessions)
        for backend in self._backends[1:]:
            recording.print_notices(backend)
        self._backends[0].inbox.clear()

    def _connect(self) -> None:
        """Open each connection that is not open."""
        test = self._options.env.get("PGAPPNAME", "").partition("/")[2]
        options = replace(
            self._options, env={**self._options.env, "PGAPPNAME": f"isolation/{test}"}
        )
        names = [b"control connection", *(each.name for each in self._spec.sessions)]
        for index, name in enumerate(names):
            if index == len(self._backends) or not self._backends[index].connection.alive:
                self._backends[index : index + 1] = [Backend(name, options, self._supervisor)]
                self._pids.append(self._backends[index].pid)

    def _permutation(self, permutation: Permutation) -> None:
        spec, run_block = self._spec, self._recording.run_block
        self._connect()
        self._watch.check_server()
        control = self._backends[0]
        sessions = [*zip(self._backends[1:], spec.sessions, strict=True)]
        # After a failed setup, the teardown could drop things that the spec did not make.
        if not all(run_block(b"setup", control, sql) for sql in spec.setups):
            raise Exit(EXIT_FAILED)
        self._is_set_up = True
        if not all(run_block(b"setup", backend, each.setup) for backend, each in sessions):
            self._tear_down_alone()
            raise Exit(EXIT_FAILED)
        Interleaving(self._recording, self._watch).run(permutation.placements)
        for backend, each in sessions:
            run_block(b"teardown", backend, each.teardown)
        if not self._recording.faults:
            run_block(b"teardown", control, spec.teardown)
            self._is_set_up = bool(self._recording.faults)

    @contextmanager
    def _recording_faults(self) -> Iterator[None]:
        recording = self._recording
        try:
            yield
        except Abandoned as error:
            recording.fault(error.fault, error.detail)
        except Flooded:
            recording.fault(Fault.TIMEOUT, overflow(self._options.output_limit))
        except WireError as error:
            fault = Fault.TIMEOUT if isinstance(error, Unresponsive) else Fault.LOST
            recording.fault(fault, first_line(error.text))

    def _start_afresh(self) -> None:
        """Clear up after a fault, and raise Exit unless the next permutation can run."""
        faults = self._recording.faults
        self._close()
        can_go_on = Fault.LOST not in faults or self._supervisor.recover()
        self._tear_down_alone()
        if Fault.UNSUPPORTED in faults or not can_go_on:
            raise Exit(EXIT_FAILED)

    def _tear_down_alone(self) -> None:
        """End the sessions with all that they hold, and then run the teardown with no output."""
        self._close()
        if self._is_set_up:
            self._is_set_up, unseen = False, Recording(self._options, self._supervisor)
            with suppress(WireError, Abandoned):  # The next setup will show what was left.
                self._connect()
                unseen.backends = self._backends
                unseen.run_block(b"teardown", self._backends[0], self._spec.teardown)
            self._close()

    def _leave(self) -> None:
        """Close every connection, and only then wait for the backends to end."""
        while self._backends and not self._backends[-1].connection.alive:
            self._backends.pop()
        if self._backends:
            self._backends.pop().connection.close_and_wait(self._leave)
        else:
            self._supervisor.leaving()

    def _close(self) -> None:
        while self._backends:
            self._backends.pop().close()
