"""Scripts write to pg_regress's results/ by relative path, and count on its being there."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pgregress.model.plan import Plan


def make_results_folders(plan: Plan, scripts: Callable[[], Iterable[bytes]]) -> None:
    """Only those that a script names: the folder is the user's."""
    workdir = plan.workdir or plan.suite_dir
    for folder in {workdir / "results", plan.suite_dir / "results"}:
        path = os.fsencode(Path(os.path.relpath(folder, workdir)).as_posix()) + b"/"
        named = re.compile(rb"(?<![\w/.])(?:\./)?" + re.escape(path))
        with suppress(OSError):  # the test itself will say what is wrong
            if any(path in script and named.search(script) for script in scripts()):
                folder.mkdir()
