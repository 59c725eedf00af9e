"""Commands that work on the query buffer."""

import re
import time
from dataclasses import dataclass, replace
from itertools import count

from pgregress.psql.commands.send import refuse_in_pipeline
from pgregress.psql.errors import CommandError, overdue, required
from pgregress.psql.exchange import Exchange
from pgregress.psql.presenter import Presenter
from pgregress.psql.query import print_timing
from pgregress.psql.reader import Reader
from pgregress.psql.request import PLAIN
from pgregress.psql.session import Session
from pgregress.psql.system import Pipe, describe_exit
from pgregress.psql.variables import parse_seconds
from pgregress.script.arguments import Arguments
from pgregress.wire.sockets import deadline_after


def _current(reader: Reader) -> bytes:
    return bytes(reader.lexer.query) or reader.previous_query


def show(reader: Reader, arguments: Arguments) -> None:
    if query := _current(reader):
        reader.session.console.write(query + b"\n")
    else:
        reader.session.say(b"Query buffer is empty.\n")


def reset(reader: Reader, arguments: Arguments) -> None:
    reader.lexer.reset()
    reader.session.say(b"Query buffer reset (cleared).\n")


def write(reader: Reader, arguments: Arguments) -> None:
    target = required(arguments, arguments.file_or_pipe(semicolons=False))
    sink = reader.session.system.sink(target)
    query = _current(reader)
    sink.write(query + b"\n" if query else b"")
    sink.close()
    if isinstance(sink, Pipe) and sink.status and reader.session.behaviour.write_checks_exit_status:
        raise CommandError(b"%b: %b" % (target, describe_exit(sink.status)))


@dataclass(slots=True)
class _Watch:
    interval: float
    count: int = 0  # 0 for no end
    min_rows: int = 0


# Each option's field, its names, and how psql words a bad value and a second one.
_WATCH_OPTIONS = (
    ("interval", (b"i", b"interval"), b"interval value", b"interval value is"),
    ("count", (b"c", b"count"), b"iteration count", b"iteration count is"),
    ("min_rows", (b"m", b"min_rows"), b"minimum row count", b"minimum row count"),
)


def watch(reader: Reader, arguments: Arguments) -> None:
    try:
        refuse_in_pipeline(reader, arguments)
        plan = _parse_watch(reader.session, arguments)
        if not (sql := _current(reader)):
            raise CommandError(b"\\watch cannot be used with an empty query")
        reader.begin_buffered_query()
        _repeat(reader.session, sql, plan)
    finally:
        reader.lexer.reset()


def _parse_watch(session: Session, arguments: Arguments) -> _Watch:
    if not session.has("watch i="):
        seconds = parse_seconds(arguments.pattern() or b"2")
        return _Watch(seconds if seconds and seconds > 0 else 1)
    given: dict[str, float] = {}
    known = [option for option in _WATCH_OPTIONS if session.has(f"watch {option[0][0]}=")]
    for argument in iter(arguments.pattern, None):
        name, _, value = argument.partition(b"=") if b"=" in argument else (b"i", b"", argument)
        option = next((option for option in known if name in option[1]), None)
        if option is None:
            raise CommandError(b'\\watch: unrecognized parameter "%b"' % argument)
        field, _, noun, subject = option
        if field in given:
            raise CommandError(b"\\watch: %b specified more than once" % subject)
        if field == "interval":
            number = parse_seconds(value or b"0")
        else:
            number = int(value) if re.fullmatch(rb"\+?0*[1-9]\d{0,8}", value) else None
        if number is None or not 0 <= number < float("inf"):
            raise CommandError(b'\\watch: incorrect %b "%b"' % (noun, value))
        given[field] = number
    interval = given.get("interval", session.variables.watch_interval)
    return _Watch(interval, int(given.get("count", 0)), int(given.get("min_rows", 0)))


def _repeat(session: Session, sql: bytes, plan: _Watch) -> None:
    """One deadline covers all the rounds."""
    deadline = deadline_after(session.options.timeout)
    request, session.request = session.request, PLAIN
    title = session.settings.title
    for done in count(1):
        heading = b"%b (every %gs)\n" % (time.strftime("%c").encode(), plan.interval)
        settings = replace(session.settings, title=title + b"\t" + heading if title else heading)
        presenter = Presenter(session, replace(request, settings=settings, watching=True))
        started = time.perf_counter()
        Exchange(presenter, sql).run()
        if session.timing:
            print_timing(session, time.perf_counter() - started)
        succeeded, rows = presenter.succeeded, presenter.row_count
        if not succeeded or done == plan.count or (rows is not None and rows < plan.min_rows):
            break
        if time.monotonic() + plan.interval >= deadline:
            raise overdue(session.options.timeout)
        time.sleep(plan.interval)
    session.console.write(b"\n")
    if not succeeded:
        raise CommandError
