"""This module draws the line that moves at the foot of a terminal. It is slow to import."""

import sys

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

_BAR = 24


class StatusLine:
    """A StatusLine, unlike rich's Live, needs no thread, takes no stream and hides no cursor.

    So a forked worker inherits nothing from it, and a killed run leaves the terminal as it was.
    """

    def __init__(self) -> None:
        self._console = Console()
        self._spinner = Spinner("line" if self._console.options.ascii_only else "dots")
        self._drawn = ""
        self._showing = False

    def draw(self, doing: str, seconds: float, done: int, total: int, failed: int) -> None:
        line = Text()
        line.append(str(self._spinner.render(seconds)), "cyan")
        if total:
            line.append(" ")
            bar = ProgressBar(total, done, _BAR, complete_style="red" if failed else "green")
            for segment in self._console.render(bar):
                line.append(segment.text, segment.style)
            line.append(f" {done:,}/{total:,}", "bold")
            line.append(f"  {failed:,} failed" if failed else "", "red")
            line.append(f"  {seconds:.0f} s ")
        line.append(f" {doing}", "dim" if total else "")
        line.truncate(self._console.width - 1, overflow="crop")
        with self._console.capture() as captured:
            self._console.print(line, end="", no_wrap=True)
        encoding = self._console.encoding
        self._drawn = captured.get().encode(encoding, "replace").decode(encoding)
        self.restore()

    def restore(self) -> None:
        self._showing = True
        self._write(self._drawn)

    def erase(self) -> None:
        if self._showing:
            self._showing = False
            self._write("")

    def _write(self, line: str) -> None:
        sys.stdout.write(f"\r{line}\x1b[K")
        sys.stdout.flush()
