"""Links each difference to the earlier one that it probably follows from."""

from collections.abc import Sequence

from pgregress.model.report import FileReport


def trace_causes(files: Sequence[FileReport]) -> None:
    """`files` are in the order in which they ran."""
