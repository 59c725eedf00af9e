"""These commands work on the query buffer, or say how the reader is to send it."""

import re
import time
from collections.abc import Iterator
from copy import copy
from itertools import count, islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pgregress.psql.errors import CommandError, overdue, required
from pgregress.psql.exchange import Exchange
from pgregress.psql.formats import pset
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.values import leading_integer
from pgregress.psql.presenter import Presenter
from pgregress.psql.query import print_timing
from pgregress.psql.reader import Reader
from pgregress.psql.request import PLAIN, Send
from pgregress.psql.session import Session
from pgregress.psql.system import Pipe, check_exit
from pgregress.psql.variables import parse_seconds
from pgregress.script.arguments import Arguments
from pgregress.wire.sockets import deadline_after


def _ask(reader: Reader, **changes: Any) -> None:
    reader.session.request = replace(reader.session.request, **changes)


def _unbind(reader: Reader) -> None:
    _ask(reader, send=Send.QUERY, statement=b"", parameters=())


def _refuse_in_pipeline(reader: Reader, arguments: Arguments) -> None:
    if reader.session.connection.pg.pipeline_status:
        _unbind(reader)
        raise CommandError(b"\\%b not allowed in pipeline mode" % arguments.typed_name)


def go(reader: Reader, arguments: Arguments) -> None:
    settings = copy(reader.session.settings)
    target = arguments.file_or_pipe()
    if target and target.startswith(b"("):
        _apply_options(reader, settings, _options(arguments, target[1:]))
        target = arguments.file_or_pipe()
    _refuse_in_pipeline(reader, arguments)
    if arguments.name == "gx":
        settings.expanded = "on"
    _ask(reader, target=target or None, settings=settings)


def _options(arguments: Arguments, first: bytes) -> Iterator[bytes]:
    option: bytes | None = first or arguments.next()
    while option is not None:
        yield option.removesuffix(b")")
        if option.endswith(b")"):
            return
        option = arguments.next()
    raise CommandError(b"\\%b: missing right parenthesis" % arguments.typed_name)


def _apply_options(reader: Reader, settings: PrintSettings, options: Iterator[bytes]) -> None:
    """Apply the options of \\g (...). Print an error for every bad one before failing."""
    failed = False
    for option in filter(None, options):
        name, equals, value = option.partition(b"=")
        try:
            pset.change(settings, name, value if equals else None)
        except CommandError as error:
            reader.session.console.error(error.message)
            failed = True
    if failed:
        raise CommandError


def describe(reader: Reader, arguments: Arguments) -> None:
    _ask(reader, describe=True)


def execute(reader: Reader, arguments: Arguments) -> None:
    _refuse_in_pipeline(reader, arguments)
    _ask(reader, execute=True)


def store(reader: Reader, arguments: Arguments) -> None:
    prefix = arguments.next()
    _refuse_in_pipeline(reader, arguments)
    _ask(reader, prefix=prefix or b"")


def crosstab(reader: Reader, arguments: Arguments) -> None:
    _ask(reader, crosstab=list(islice(iter(arguments.pattern, None), 4)))


def use_extended_protocol(reader: Reader, arguments: Arguments) -> None:
    _unbind(reader)
    send = Send(arguments.name)
    name = b"" if send is Send.BIND else required(arguments, arguments.next())
    parameters = list(arguments) if send in (Send.BIND, Send.BIND_NAMED) else []
    _ask(reader, send=send, statement=name, parameters=parameters)


def send_piped(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    if not session.connection.pg.pipeline_status:
        problem = b"not allowed outside of pipeline mode"
    elif session.request.send not in (Send.BIND, Send.BIND_NAMED):
        problem = b"must be used after \\bind or \\bind_named"
    else:
        return
    _unbind(reader)
    raise CommandError(b"\\sendpipeline " + problem)


def get_results(reader: Reader, arguments: Arguments) -> None:
    count = leading_integer(arguments.next() or b"0")
    if count < 0:
        raise CommandError(b"\\getresults: invalid number of requested results")
    _ask(reader, send=Send.GET_RESULTS, result_count=count)


def steer_pipeline(reader: Reader, arguments: Arguments) -> None:
    _ask(reader, send=Send(arguments.name))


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
    if isinstance(sink, Pipe) and reader.session.behaviour.write_checks_exit_status:
        check_exit(target, sink.status)


class _Watch(Struct):
    interval: float
    count: int = 0  # 0 repeats the query for ever.
    min_rows: int = 0


# Each row has an option's field, its names, and psql's words for a bad and a repeated value.
_WATCH_OPTIONS = (
    ("interval", (b"i", b"interval"), b"interval value", b"interval value is"),
    ("count", (b"c", b"count"), b"iteration count", b"iteration count is"),
    ("min_rows", (b"m", b"min_rows"), b"minimum row count", b"minimum row count"),
)


def watch(reader: Reader, arguments: Arguments) -> None:
    try:
        _refuse_in_pipeline(reader, arguments)
        plan = _parse_watch(reader.session, arguments)
        if not (sql := _current(reader)):
            raise CommandError(b"\\watch cannot be used with an empty query")
        reader.begin_buffered_query(reader.file.position)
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
    """Run the rounds of \\watch. One deadline covers them all."""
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
