"""This module launches the steps of one permutation, and decides when each is reported.

The format's README says when a step may start and what markers mean. The order in which waiting
steps are looked at again is the one that isolationtester's output shows.
"""

import time
from collections.abc import Sequence

from msgspec import Struct

from pgregress.kinds.isolation.backends import PATIENCE, Backend, LockWatch
from pgregress.kinds.isolation.recording import Recording
from pgregress.kinds.isolation.spec import Marker, Placement, SpecStep
from pgregress.model.transcript import Fault
from pgregress.psql.errors import Abandoned
from pgregress.wire.errors import ConnectionLost
from pgregress.wire.sockets import deadline_after

_ASTERISK = Marker()


class _Launched(Struct, eq=False):
    """This is a step that has been sent, and has not yet been reported as complete."""

    step: SpecStep
    markers: tuple[Marker, ...]
    backend: Backend
    notices_before: list[int]  # How many each session had printed when the step was sent.


class Interleaving:
    def __init__(self, recording: Recording, watch: LockWatch) -> None:
        self._recording, self._watch = recording, watch
        self._sessions = recording.backends[1:]
        self._active: dict[int, _Launched] = {}  # By session.
        self._waiting: list[_Launched] = []  # Those reported as waiting, oldest first.

    def run(self, placements: Sequence[Placement]) -> None:
        for placed in placements:
            if earlier := self._active.get(placed.step.session):
                self._see_through(earlier)
            launched = self._launch(placed)
            self._look_again()
            if placed.step.session in self._active:
                self._waiting.append(launched)
        self._look_again(to_the_end=True)
        if self._waiting:
            self._recording.output += (
                b"failed to complete permutation due to mutually-blocking steps\n"
            )
            self._give_up(self._waiting[0])

    def _launch(self, placed: Placement) -> _Launched:
        recording, step = self._recording, placed.step
        backend = self._sessions[step.session]
        launched = self._active[step.session] = _Launched(*placed, backend, self._notices())
        recording.attend_to(step)
        with recording.supervisor.sending(step.sql):
            try:
                recording.send(backend, step.sql)
            except ConnectionLost as error:
                recording.output += b"failed to send query for step %b: %b\n" % (
                    step.name,
                    error.text,
                )
                raise
            if _ASTERISK in placed.markers or not self._complete(launched, step.sql):
                recording.output += b"step %b: %b <waiting ...>\n" % (step.name, step.sql)
        return launched

    def _complete(self, launched: _Launched, echo: bytes | None, to_the_end: bool = False) -> bool:
        """Report the step if it has finished and no marker holds it back. Return whether it did.

        `echo` is None for a step that was waiting. `to_the_end` waits for it even if it is blocked.
        """
        recording, step, backend = self._recording, launched.step, launched.backend
        recording.attend_to(step)
        deadline = deadline_after(recording.options.timeout)
        is_blocked = not to_the_end and self._watch.is_waiting(step, deadline, echo is None)
        if not (is_blocked or backend.has_answered):
            recording.wait(backend, lambda: backend.has_answered, deadline)
        recording.print_notices(backend)
        if is_blocked or any(self._holds(marker, launched) for marker in launched.markers):
            return False
        if echo is None:
            echo = b"<... completed>"
            backend.receive()  # A notification may have come since the step ended.
        recording.output += b"step %b: %b\n" % (step.name, echo)
        recording.print_answer(backend)
        del self._active[step.session]
        self._waiting = [each for each in self._waiting if each is not launched]
        return True

    def _holds(self, marker: Marker, launched: _Launched) -> bool:
        if marker.other is None:
            return False
        session = marker.other.session
        if marker.notices is not None:
            return self._notices()[session] < launched.notices_before[session] + marker.notices
        return session in self._active and self._active[session].step == marker.other

    def _look_again(self, to_the_end: bool = False) -> None:
        """Go through the waiting steps, and again while a change may have lifted a marker."""
        while self._waiting:
            before = len(self._waiting), self._notices()
            for each in self._waiting:
                self._complete(each, None, to_the_end)
            has_markers = any(each.markers for each in self._waiting)
            if not has_markers or before == (len(self._waiting), self._notices()):
                return

    def _see_through(self, launched: _Launched) -> None:
        """Wait until this step is reported, as its session is needed for the next."""
        deadline = deadline_after(self._recording.options.timeout)
        while True:
            self._complete(launched, None, to_the_end=True)
            self._look_again()
            if launched not in self._waiting:
                return
            if time.monotonic() > deadline:
                self._give_up(launched)
            time.sleep(PATIENCE)

    def _give_up(self, launched: _Launched) -> None:
        self._recording.attend_to(launched.step)
        raise Abandoned(Fault.TIMEOUT, "its markers hold it back for good")

    def _notices(self) -> list[int]:
        return [each.notices_printed for each in self._sessions]
