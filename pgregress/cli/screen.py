"""This module takes over the terminal, to read single keys and to draw full screens."""

import os
import re
import shutil
import sys
from codecs import getincrementaldecoder
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import click

from pgregress.render.style import has_colour

RESIZED = "resized"

_KEY = re.compile(r"\x1b[\[O][0-9;]*[A-Za-z~]|.", re.DOTALL)
_NAMES = {
    **{
        start + end: name
        for start in ("\x1b[", "\x1bO")
        for end, name in zip("ABCD", ("up", "down", "right", "left"), strict=True)
    },
    "\x1b[5~": "page up",
    "\x1b[6~": "page down",
    "\x1b": "escape",
    "\r": "enter",
    "\n": "enter",
    "\x7f": "backspace",
    "\b": "backspace",
}
_TAKE_OVER = "\x1b[?1049h\x1b[?25l\x1b[?7l"  # The alternate screen, no cursor and no wrapping.
_GIVE_BACK = "\x1b[?7h\x1b[?25h\x1b[?1049l"
_POLL = 0.2  # Seconds between looks at the window's size.


@contextmanager
def whole_screen() -> Iterator[None]:
    """Take over the terminal, and restore it and its scrollback however the block ends."""
    with _single_keys():
        try:
            _send(_TAKE_OVER)
            yield
        finally:
            _send(_GIVE_BACK)


def size() -> tuple[int, int]:
    columns, rows = shutil.get_terminal_size()
    return max(columns, 20), rows


def draw(lines: Sequence[str]) -> None:
    """Draw each line over the old one without clearing the screen, so that nothing flickers."""
    lines = lines if has_colour(sys.stdout) else [click.unstyle(line) for line in lines]
    _send("".join(f"\x1b[{row};1H\x1b[K{line}" for row, line in enumerate(lines, 1)))


def keys() -> Iterator[str]:
    """Yield characters, and the names of other keys. Raise KeyboardInterrupt when input ends."""
    for text in _typed():
        if text is None:
            yield RESIZED
        elif not text or "\x04" in text:
            raise KeyboardInterrupt
        else:
            yield from (_NAMES.get(key, key) for key in _KEY.findall(text))


def _send(text: str) -> None:
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
    sys.stdout.flush()


if sys.platform == "win32":
    from contextlib import nullcontext as _single_keys

    def _typed() -> Iterator[str | None]:
        return iter(click.getchar, None)

else:
    import select
    import termios
    import tty

    @contextmanager
    def _single_keys() -> Iterator[None]:
        """Stay in cbreak mode throughout. `click.getchar` loses keys typed between calls."""
        before = termios.tcgetattr(sys.stdin)
        try:
            tty.setcbreak(sys.stdin)
            mode = termios.tcgetattr(sys.stdin)
            # Ctrl-Z would hand the shell a terminal that is still taken over.
            mode[tty.CC][termios.VSUSP] = os.fpathconf(sys.stdin.fileno(), "PC_VDISABLE")
            termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
            yield
        finally:
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)

    def _typed() -> Iterator[str | None]:
        decoder = getincrementaldecoder(sys.stdin.encoding)("replace")
        known = size()
        while True:
            if select.select([sys.stdin], [], [], _POLL)[0]:
                data = os.read(sys.stdin.fileno(), 4096)
                if (text := decoder.decode(data)) or not data:
                    yield text
            elif known != size():
                known = size()
                yield None
