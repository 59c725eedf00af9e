"""This module sends a spec's SQL, and records the answers in isolationtester's words."""

import time
from collections.abc import Callable

from psycopg.pq import ExecStatus

from pgregress.kinds.isolation.backends import Backend
from pgregress.kinds.isolation.spec import SpecStep
from pgregress.kinds.isolation.spec_table import SpecTable
from pgregress.model.text import shown
from pgregress.model.transcript import Fault, Step
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.errors import Abandoned, overdue
from pgregress.wire.connection import CANCEL_GRACE
from pgregress.wire.errors import ConnectionLost
from pgregress.wire.result import Result
from pgregress.wire.sockets import deadline_after

_SUCCESSES = (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK)


class Recording:
    """A Recording has a spec's output, and a Step for each permutation, error and fault."""

    def __init__(self, options: ClientOptions, supervisor: Supervisor) -> None:
        self.options, self.supervisor = options, supervisor
        self.backends: list[Backend] = []  # The control connection, and then each session's.
        self.output = bytearray()
        self.steps: list[Step] = []
        self.span = 1, 1  # The lines of the permutation that is running.
        self.faults: list[Fault] = []  # Those of that permutation.
        self._subject, self._step_name = "setup", ""

    def begin(self, line: int, end_line: int) -> None:
        self.span, self.faults = (line, end_line), []
        self.steps.append(Step(*self.span))
        self._subject, self._step_name = "setup", ""

    def attend_to(self, step: SpecStep) -> None:
        """Blame this step for any error or fault from now on."""
        self._subject, self._step_name = f"step {shown(step.name)}", shown(step.name)

    def fault(self, fault: Fault, detail: str) -> None:
        self.faults.append(fault)
        detail = f"{self._subject}: {detail}"
        self.steps.append(Step(*self.span, fault=fault, detail=detail, name=self._step_name))

    def send(self, backend: Backend, sql: bytes) -> None:
        used = backend.send(sql, self.options.output_limit - len(self.output))
        if used is not self.options.protocol and self.steps:
            self.steps[-1].fallbacks += (used,)

    def run_block(self, what: bytes, backend: Backend, sql: bytes | None) -> bool:
        """Run a setup or a teardown, print its last result, and return whether it succeeded."""
        if sql is None:
            return True
        is_control = backend is self.backends[0]
        what = what if is_control else b"%b of session %b" % (what, backend.name)
        self._subject, self._step_name = shown(what), ""
        if not backend.connection.alive:
            self.output += b"%b failed: no connection to the server\n" % what
            return False
        with self.supervisor.sending(sql):
            self.send(backend, sql)
            self.wait(backend, lambda: not backend.is_running)
        results = []
        for each in backend.inbox:
            if isinstance(each, Result):
                results.append(each)
            elif not is_control:
                self._print_notice(backend, each)
        backend.inbox.clear()
        errors = [each for each in results if each.status == ExecStatus.FATAL_ERROR]
        if errors or (results and results[-1].status not in _SUCCESSES):
            self.output += b"%b failed: " % what
            for each in errors:
                self._print_error(each, each.error)
            self._check_connection(backend, errors)
            return False
        self.output += b"".join(map(_table, results[-1:]))
        return True

    def wait(self, backend: Backend, is_over: Callable[[], bool], deadline: float = 0) -> None:
        """Listen until the wait is over. A query that passes its deadline is cancelled."""
        timeout, is_cancelled = self.options.timeout, False
        deadline = deadline or deadline_after(timeout)
        while not is_over():
            if backend.listen(deadline):
                continue
            self.print_notices(backend)
            if is_cancelled:
                raise Abandoned(Fault.TIMEOUT, "it went on after it was cancelled")
            message = f"isolationtester: canceling {self._subject} after {timeout:g} seconds\n"
            self.output += message.encode()
            self.fault(Fault.TIMEOUT, overdue(timeout).detail)
            backend.connection.cancel()
            deadline, is_cancelled = time.monotonic() + CANCEL_GRACE, True

    def print_notices(self, backend: Backend) -> None:
        """Print the notices that came before the backend's next result."""
        while backend.inbox and isinstance(notice := backend.inbox[0], bytes):
            backend.inbox.popleft()
            self._print_notice(backend, notice)

    def print_answer(self, backend: Backend) -> None:
        """Wait for the end of a step, and print its results, notices and notifications."""
        self.wait(backend, lambda: not backend.is_running)
        errors = []
        while backend.inbox:
            each = backend.inbox.popleft()
            if isinstance(each, bytes):
                self._print_notice(backend, each)
            elif each.status == ExecStatus.FATAL_ERROR:
                errors.append(each)
                severity, message = each.severity, each.message
                text = b"%b:  %b" % (severity, message) if severity and message else each.error
                self._print_error(each, text + b"\n")
            elif each.status == ExecStatus.TUPLES_OK:
                self.output += _table(each)
        self._print_notifications(backend)
        self._check_connection(backend, errors)

    def _print_notifications(self, backend: Backend) -> None:
        for each in backend.connection.notifications():
            senders = (other.name for other in self.backends[1:] if other.pid == each.be_pid)
            sender = next(senders, b"PID %d" % each.be_pid)
            fields = backend.name, each.relname, each.extra, sender
            self.output += b'%b: NOTIFY "%b" with payload "%b" from %b\n' % fields

    def _print_notice(self, backend: Backend, notice: bytes) -> None:
        self.output += b"%b: %b" % (backend.name, notice)
        backend.notices_printed += 1

    def _print_error(self, result: Result, text: bytes) -> None:
        step = Step(*self.span, sqlstate=shown(result.sqlstate or b""), error=text)
        step.name, step.error_at = self._step_name, len(self.output)
        self.steps.append(step)
        self.output += text

    def _check_connection(self, backend: Backend, errors: list[Result]) -> None:
        """Raise if the connection broke off. A spec may end one of its sessions on purpose."""
        is_orderly = any(each.severity == b"FATAL" for each in errors)
        if not backend.connection.alive and (backend is self.backends[0] or not is_orderly):
            raise ConnectionLost(errors[0].error if errors else b"the connection was lost")


def _table(result: Result) -> bytes:
    return SpecTable.of(result.names, result.rows).printed()
