"""From a command's name to what it prints."""

from pgregress.psql.describe.host import Arguments, Host, UnknownCommandError


def describe(host: Host, command: str, arguments: Arguments) -> None:
    """Runs `command` (`dt+`, with no backslash). Raises DescribeError or UnknownCommandError."""
    raise UnknownCommandError
