"""What the commands that look after a campaign share."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

from pgregress.model.errors import Problem
from pgregress.render.style import echo, paint
from pgregress.render.words import nearby


def _source(_context: click.Context, _option: click.Parameter, text: str | None) -> str:
    """A path is taken from the current folder, wherever the project root is."""
    return str(Path(text).resolve()) if text and Path(text).exists() else text or ""


source_option = click.option(
    "--from",
    "source",
    metavar="URL|TARBALL|CHECKOUT",
    callback=_source,
    help="Take upstream's files from this git URL, release tarball or checkout.",
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show what would change, and write nothing."
)


def print_problems(kind: str, problems: Iterable[Problem]) -> None:
    for problem in problems:
        text = str(replace(problem, file=nearby(problem.file)))
        echo(f"{paint(kind, 'bold red' if kind == 'error' else 'yellow')}: {paint(text)}", err=True)


def print_written(paths: Iterable[Path]) -> None:
    for path in paths:
        echo(paint(f"Wrote {nearby(path)}"))
