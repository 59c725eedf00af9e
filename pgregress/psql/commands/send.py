"""Commands that shape the next query. The reader sends it."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any

from pgregress.psql.errors import CommandError, required
from pgregress.psql.formats import pset
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.values import leading_integer
from pgregress.psql.reader import Reader
from pgregress.psql.request import Send
from pgregress.script.arguments import Arguments

_STEERING = {
    "startpipeline": Send.START_PIPELINE,
    "syncpipeline": Send.SYNC,
    "endpipeline": Send.END_PIPELINE,
    "flush": Send.FLUSH,
    "flushrequest": Send.FLUSH_REQUEST,
}


def _ask(reader: Reader, **changes: Any) -> None:
    reader.session.request = replace(reader.session.request, **changes)


def _unbind(reader: Reader) -> None:
    _ask(reader, send=Send.QUERY, statement=b"", parameters=())


def refuse_in_pipeline(reader: Reader, arguments: Arguments) -> None:
    if reader.session.connection.pg.pipeline_status:
        _unbind(reader)
        raise CommandError(b"\\%b not allowed in pipeline mode" % arguments.typed_name)


def go(reader: Reader, arguments: Arguments) -> None:
    settings = copy(reader.session.settings)
    target = arguments.file_or_pipe()
    if target and target.startswith(b"("):
        _apply_options(reader, settings, _options(arguments, target[1:]))
        target = arguments.file_or_pipe()
    refuse_in_pipeline(reader, arguments)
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
    """Reports every bad option before it fails."""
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
    refuse_in_pipeline(reader, arguments)
    _ask(reader, execute=True)


def store(reader: Reader, arguments: Arguments) -> None:
    prefix = arguments.next()
    refuse_in_pipeline(reader, arguments)
    _ask(reader, prefix=prefix or b"")


def crosstab(reader: Reader, arguments: Arguments) -> None:
    _ask(reader, crosstab=list(islice(iter(arguments.pattern, None), 4)))


def bind(reader: Reader, arguments: Arguments) -> None:
    _unbind(reader)
    if arguments.name == "bind":
        _ask(reader, send=Send.BIND, parameters=list(arguments))
    else:
        name = required(arguments, arguments.next())
        _ask(reader, send=Send.BIND_NAMED, statement=name, parameters=list(arguments))


def prepare(reader: Reader, arguments: Arguments) -> None:
    _unbind(reader)
    name = required(arguments, arguments.next())
    _ask(reader, send=Send.PARSE if arguments.name == "parse" else Send.CLOSE, statement=name)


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
    _ask(reader, send=_STEERING[arguments.name])
