"""Times other tools and pgregress in turn on the same work, and prints median ratios.

    python -m tools.bench CHECKOUT [--rounds N] [--groups NAME...] [--only WORD]

Every ratio is the other tool's time divided by ours, so more is better. Run it on a quiet machine.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from tools.bench import applications, extensions, isolation, kinds, scripts
from tools.bench.harness import Bench

GROUPS = {
    "scripts": scripts,
    "applications": applications,
    "kinds": kinds,
    "isolation": isolation,
    "extensions": extensions,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path, help="a checkout of PostgreSQL 18.3")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="just the work whose name holds this")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    arguments = parser.parse_args()

    print(f"{'work':<36}{'theirs':>11}{'pgregress':>11}{'ratio':>7}{'target':>8}")
    contrib = []
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        bench = Bench(arguments.checkout.resolve(), Path(scratch))
        for race in (race for each in arguments.groups for race in GROUPS[each].races(bench)):
            if arguments.only in race.name:
                theirs, ours, ratio = bench.measure(race, arguments.rounds)
                target = race.target or ""
                print(
                    f"{race.name:<36}{theirs:9.2f} s{ours:9.2f} s{ratio:7.2f}{target:>8}",
                    flush=True,
                )
                contrib += [ratio] if race.name.startswith("contrib") else []
    if contrib:
        print(f"{'contrib, geometric mean':<58}{statistics.geometric_mean(contrib):7.2f}{3:>8}")


main()
