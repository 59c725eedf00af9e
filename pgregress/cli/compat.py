"""This is the `compat` command. Its flags are pg_regress's, so click only hands the words over."""

import sys
from importlib.metadata import version
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from pgregress.psql.versions import NEWEST
from pgregress.suite.loader import find_tests
from pgregress.suite.regress_command import FLAGS, regress_flags, split_command
from pgregress.workflows.compat import stand_in

_HINT = 'try "pgregress compat --help"'


class _Unparsed(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        flags = [f"--{flag.partition('=')[0]}" for flag in FLAGS]
        words = flags if incomplete.startswith("-") else list(find_tests(Path.cwd()))
        return [CompletionItem(word) for word in words if word.startswith(incomplete)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Options"):
            formatter.write_dl([(f"--{flag}", text) for flag, text in FLAGS.items()])


@click.command("compat", cls=_Unparsed, options_metavar="[OPTIONS] [TEST]...")
@click.pass_context
def compat_command(context: click.Context) -> None:
    """Act as pg_regress, with the same flags, files, TAP output and exit codes.

    Like pg_regress, this command drops an existing database that has the test database's name.
    No other pgregress command does.
    """
    given, tests = split_command(context.args, _HINT)
    if given.keys() & {"h", "help"}:
        click.echo(context.get_help())
    elif given.keys() & {"V", "version"}:
        click.echo(f"pg_regress (pgregress {version('pgregress')}) {NEWEST}")
    elif "config-auth" not in given:
        sys.exit(stand_in(regress_flags(given, tests, Path.cwd())))
