"""This module reads `run`'s flags for the API and pytest, with the same checks and messages."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import click

from pgregress.cli.options import run_options, selection_options
from pgregress.model.errors import harness_error
from pgregress.model.options import Options, Selection


@click.command(add_help_option=False)
@click.argument("tests", nargs=-1)
@selection_options
@run_options
def _command(selection: Selection, options: Options) -> tuple[Selection, Options]:
    return selection, options


def parse_flags(words: Sequence[str], cwd: Path) -> tuple[Selection, Options]:
    try:
        with _command.make_context("run", list(words), obj=cwd) as context:
            parsed: tuple[Selection, Options] = _command.invoke(context)
    except click.UsageError as error:
        raise harness_error(error.format_message()) from None
    return parsed


def as_flags(keywords: Mapping[str, object], cwd: Path) -> Iterator[str]:
    """Turn the API's keywords into flags. Relative paths start at `cwd`."""
    flags = {each.name: each for each in _command.params}
    for name, value in keywords.items():
        if name not in flags:
            raise TypeError(f"unexpected keyword argument {name!r}")
        flag = flags[name].opts[-1]
        for each in _values(value):
            if isinstance(each, bool):
                yield from [flag] if each else []
            elif isinstance(flags[name].type, click.Path):
                yield f"{flag}={cwd / str(each)}"
            else:
                yield f"{flag}={each}"


def _values(value: object) -> Sequence[object]:
    if isinstance(value, Mapping):
        return [f"{name}={each}" for name, each in value.items()]
    if isinstance(value, Sequence) and not isinstance(value, str):
        return value
    return [] if value is None else [value]
