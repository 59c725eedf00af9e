"""This package is the command line. Each command reads its flags, calls down, and prints."""

import click

from pgregress.cli.exits import clean_exits

# The summaries are here so that --help need import no command.
COMMANDS = {
    "run": "Run tests, and compare their output with the expected files.",
    "gate": "Run only what is required to pass. Use this in CI.",
    "accept": "Review the last run's differences and update expected files.",
    "admit": "Require the statements that match today to keep matching.",
    "check": "Check the campaign for mistakes, without a server.",
    "status": "Show how much of the suite is required to pass.",
    "init": "Write a campaign: the YAML file with a suite's settings.",
    "setup": "Download the PostgreSQL tests that the campaign uses.",
    "rebase": "Update the campaign's line ranges after SQL files change.",
    "show": "Show a statement, a test or a group from the last run.",
    "report": "Write a run as HTML, JUnit or TAP; compare or merge runs.",
    "compare": "Compare your server with PostgreSQL on your SQL files.",
    "fuzz": "Compare your server with PostgreSQL on generated SQL.",
    "functions": "Compare your server with PostgreSQL on built-in functions.",
    "reduce": "Shrink a failure to the fewest statements.",
    "server": "List, install, start and stop private PostgreSQL servers.",
    "compat": "Act as pg_regress, for `make installcheck`.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import a command only when it is used, as imports take most of a start."""
        command: click.Command | None = None
        match cmd_name:
            case "run":
                from pgregress.cli.run import run_command as command
            case "gate":
                from pgregress.cli.run import gate_command as command
            case "accept":
                from pgregress.cli.accept import accept_command as command
            case "admit":
                from pgregress.cli.admit import admit_command as command
            case "check":
                from pgregress.cli.campaigns import check_command as command
            case "status":
                from pgregress.cli.campaigns import status_command as command
            case "init":
                from pgregress.cli.campaigns import init_command as command
            case "setup":
                from pgregress.cli.campaigns import setup_command as command
            case "rebase":
                from pgregress.cli.campaigns import rebase_command as command
            case "show":
                from pgregress.cli.results import show_command as command
            case "report":
                from pgregress.cli.results import report_command as command
            case "compare":
                from pgregress.cli.comparing import compare_command as command
            case "fuzz":
                from pgregress.cli.comparing import fuzz_command as command
            case "functions":
                from pgregress.cli.comparing import functions_command as command
            case "reduce":
                from pgregress.cli.comparing import reduce_command as command
            case "server":
                from pgregress.cli.server import server_command as command
            case "compat":
                from pgregress.cli.compat import compat_command as command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from pgregress.suite.user_input import did_you_mean  # --help does without it.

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

    Start with `pgregress init`, then `pgregress run`.

    The exit code is 0 if everything that is required to pass did, 1 if something failed, and 2
    if pgregress could not do its job.
    """
