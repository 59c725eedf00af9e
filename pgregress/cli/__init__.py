"""This package is the command line. Each command is a thin front on workflows/ or reference/."""

from collections.abc import Sequence

import click

from pgregress.cli.exits import clean_exits

# Listed here so that --help imports none of them.
COMMANDS = {
    "run": "Run tests and judge them statement by statement.",
    "gate": "The per-commit check: strict files and admitted slices.",
    "accept": "Review the last run's differences and update expected files.",
    "admit": "Turn statements that match into strict slices.",
    "check": "Validate the campaign; needs no server.",
    "status": "Show the campaign's coverage.",
    "init": "Start a suite or a campaign.",
    "setup": "Fetch the pinned upstream files.",
    "rebase": "Write the lock, and follow edited files or a new tag.",
    "show": "Show one statement or file of a run.",
    "report": "Render, compare or merge runs.",
    "compare": "Run SQL files on the target and a reference server.",
    "fuzz": "Compare generated SQL on the target and a reference server.",
    "functions": "Compare built-in functions with a reference server's.",
    "reduce": "Shrink a failure to the fewest statements.",
    "server": "List and install PostgreSQL versions; keep a server running.",
    "compat": "Stand in for pg_regress.",
}


def _load(name: str) -> click.Command:
    """Import a command's module only when the command is used, as imports take most of a start."""
    found: Sequence[click.Command]
    match name:
        case "run" | "gate":
            from pgregress.cli import run

            found = run.COMMANDS
        case "check" | "status" | "init" | "setup" | "rebase":
            from pgregress.cli import campaigns

            found = campaigns.COMMANDS
        case "show" | "report":
            from pgregress.cli import results

            found = results.COMMANDS
        case "compare" | "fuzz" | "functions" | "reduce":
            from pgregress.cli import comparing

            found = comparing.COMMANDS
        case "accept":
            from pgregress.cli import accept

            found = accept.COMMANDS
        case "admit":
            from pgregress.cli import admit

            found = admit.COMMANDS
        case "server":
            from pgregress.cli import server

            found = server.COMMANDS
        case _:
            from pgregress.cli import compat

            found = compat.COMMANDS
    return next(command for command in found if command.name == name)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from pgregress.suite.user_input import did_you_mean

            fix = did_you_mean(args[0], COMMANDS, "see --help")
            ctx.fail(f"No such command {args[0]!r}; {fix}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with clean_exits():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with clean_exits():
            return super().invoke(ctx)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pgregress")
def main() -> None:
    """Golden-file SQL regression tests for anything that speaks PostgreSQL's protocol.

    Exit codes: 0 if all that gates passed, 1 if not, 2 if pgregress could not do its job.
    """
