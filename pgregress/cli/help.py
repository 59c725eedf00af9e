"""--help for commands with many flags, which it lists under headings."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from click.types import OptionHelpExtra

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_OWN = "Options"  # those of the command alone, which come first


class _Flag(click.Option):
    def __init__(self, *args: Any, heading: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.heading = heading

    def get_help_extra(self, ctx: click.Context) -> "OptionHelpExtra":
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)  # "[x>=1]" helps nobody, and a wrong value is told the range
        return extra


def flag(*names: str, help: str, heading: str = _OWN, **settings: Any) -> Decorator:
    return click.option(*names, cls=_Flag, help=help, heading=heading, **settings)


class WithHeadings(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {_OWN: []}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and (record := each.get_help_record(ctx)):
                heading = each.heading if isinstance(each, _Flag) else _OWN
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)
