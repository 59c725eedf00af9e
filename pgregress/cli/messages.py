"""This module prints the problems, paths and patches that several commands report."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from pgregress.model.errors import Problem
from pgregress.render.style import echo, paint
from pgregress.render.words import nearby


def print_problems(kind: str, problems: Iterable[Problem]) -> None:
    for problem in problems:
        text = str(replace(problem, file=nearby(problem.file)))
        echo(f"{paint(kind, 'bold red' if kind == 'error' else 'yellow')}: {paint(text)}", err=True)


def print_written(paths: Iterable[Path]) -> None:
    for path in paths:
        echo(paint(f"Wrote {nearby(path)}"))


def print_patch(patch: str) -> None:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    echo("\n".join(paint(line, colours.get(line[:1], "")) for line in patch.splitlines()))
