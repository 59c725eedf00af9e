"""Ties output and outcomes to the lines of the script."""

from time import perf_counter

from pgregress.model.transcript import Fault, PrintedResult, Step


class Recorder:
    __slots__ = ("_started", "line_ends", "step", "steps")

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.line_ends: list[int] = []
        self.step: Step | None = None  # the current line's, once it has set something off
        self._started = 0.0

    @property
    def timed_out(self) -> bool:
        return self.step is not None and self.step.fault is Fault.TIMEOUT

    def begin(self, first_line: int, line: int) -> None:
        """`line` is about to run something that began on `first_line`."""
        if self.step is None:
            self.step = Step(first_line, line)
            self.steps.append(self.step)
            self._started = perf_counter()
        elif first_line < self.step.line:
            self.step.line = first_line

    def end_line(self, lines_read: int, output_length: int) -> None:
        if self.step:
            self.step.seconds = perf_counter() - self._started
            self.step = None
        self.line_ends += [output_length] * (lines_read - len(self.line_ends))

    def error(self, sqlstate: bytes | None, text: bytes) -> None:
        if self.step and self.step.sqlstate is None:
            self.step.sqlstate = (sqlstate or b"").decode("ascii", "replace")
            self.step.error = text

    def printed(self, result: PrintedResult) -> None:
        if self.step:
            self.step.results += (result,)

    def forget_error(self) -> None:
        if self.step:
            self.step.sqlstate, self.step.error = None, b""

    def fault(self, fault: Fault, detail: str) -> None:
        if self.step and (self.step.fault is None or fault is Fault.INTERRUPTED):
            self.step.fault, self.step.detail = fault, detail
