"""The real isolationtester, and a generator of specs whose output does not depend on timing."""

import subprocess
from collections import defaultdict
from dataclasses import dataclass, field

from pgregress.wire.dsn import format_dsn
from tests.support.pg_regress import isolation_program
from tests.support.postgres import VERSION

VALUES = (
    *("1", "-20", "1.5", "'1e5'", "'e1'", "'1e+5'", "'1 2'", "'1.'", "'+1'", "NULL", "''", "' '"),
    *("'text'", "'é'", "'日本'", "'a|b'", "E'a\\nb'", "'x'::char(4)", "true", "'(1 row)'"),
    *("timestamptz '2020-01-02 03:04Z'", "interval '1 day'"),
)
NAMES = ("n", '"a b"', "a_long_column_name", '"é"')


def isolationtester(spec, name, conninfo, env, version=VERSION):
    """Return what the real program prints for a spec, as pg_isolation_regress would save it."""
    return subprocess.run(
        [isolation_program("isolationtester", version), format_dsn(conninfo)],
        input=spec.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**env, "PGAPPNAME": f"isolation/{name}"},
        timeout=120,
    ).stdout


def generated_spec(random):
    """Return a spec in which sessions queue for advisory locks between other steps."""
    count = random.randint(2, 4)
    blocks = [{f"s{n}_{k}": _harmless_sql(random) for k in range(4)} for n in range(count)]
    lines = [f"setup {{ {_query(random)} }}" for _ in range(random.randint(0, 2))]
    lines += [f"teardown {{ {_query(random)} }}"] * random.randint(0, 1)
    for n, steps in enumerate(blocks):
        lines += [f'session "session {n}"', f"setup {{ LISTEN c{n}; {_query(random)} }}"]
        lines += [f"step {name} {{{sql}}}" for name, sql in steps.items()]
        for lock in range(2):
            before, after = (random.choice(["", f"{_notice(random)};"]) for _ in range(2))
            sql = f"{before} PERFORM pg_advisory_lock({lock}); {after}"
            lines.append(f"step s{n}_lock{lock} {{ DO $$ BEGIN {sql} END $$; {_query(random)} }}")
        lines.append(f"step s{n}_free {{ SELECT pg_advisory_unlock_all() }}")
        lines.append(f"step s{n}_notify {{ NOTIFY c{n}, 'from {n}' }}")
    lines += [f"permutation {_Model(random, count).permutation()}" for _ in range(4)]
    return "\n".join(lines) + "\n"


def _query(random):
    names = random.choices(NAMES, k=random.randint(1, 3))
    rows = [
        [f"({random.choice(VALUES)})::text" for _ in names] for _ in range(random.randint(1, 3))
    ]
    values = ", ".join(f"({', '.join(row)})" for row in rows)
    limit = random.choice(["", "", " LIMIT 0", ", generate_series(1, 70)"])
    columns = ", ".join(f"column{n} AS {name}" for n, name in enumerate(names, 1))
    return f"SELECT {columns} FROM (VALUES {values}) v{limit}"


def _notice(random):
    return random.choice(["RAISE NOTICE 'plain'", "RAISE WARNING E'two\\nlines' USING HINT = 'h'"])


def _harmless_sql(random):
    last = ["", "SELECT", "SELECT 1 / 0", "SELECT no_such_column", _query(random)]
    notice = f"DO $$ BEGIN {_notice(random)}; END $$"
    parts = [*random.choices([_query(random), "RESET work_mem"], k=random.randint(0, 2))]
    space = random.choice(["", " ", "\n\t", " \n "])
    return space + "; ".join([*parts, random.choice([*last, notice])]) + space


@dataclass
class _Model:
    """This follows the locks and markers, so that no step is given to a session that waits."""

    random: object
    count: int
    queues: dict = field(default_factory=lambda: defaultdict(list))  # The holder comes first.
    latest: dict = field(default_factory=dict)  # Each session's latest step.
    marked: dict = field(default_factory=dict)  # The session that each one's marker waits for.
    has_marker: set = field(default_factory=set)  # No marker names these, or two could interlock.

    def is_stuck(self, session):
        is_queued = any(session in queue[1:] for queue in self.queues.values())
        return is_queued or (session in self.marked and self.is_stuck(self.marked[session]))

    def permutation(self):
        moves = []
        while len(moves) < 12 or any(self.queues.values()):
            free = [n for n in range(self.count) if not self.is_stuck(n)]
            self.marked = {n: other for n, other in self.marked.items() if n not in free}
            moves.append(self.move(self.random.choice(free), is_ending=len(moves) >= 12))
        return " ".join(moves)

    def move(self, session, is_ending):
        random, markers = self.random, []
        held = [lock for lock, queue in self.queues.items() if session in queue]
        choice = "free" if is_ending else random.choice(["lock", "lock", "free", "other", "other"])
        if choice == "lock" and 1 not in held:  # Taking locks in order rules out a deadlock.
            lock = 1 if held else random.randrange(2)
            self.queues[lock].append(session)
            name = f"s{session}_lock{lock}"
        elif choice == "free":
            for lock in held:
                self.queues[lock].remove(session)
            name = f"s{session}_free"
        else:
            name = f"s{session}_{random.choice([0, 1, 2, 3, 'notify'])}"
            markers += ["*"] * (random.random() < 0.3)
        others = [n for n in self.latest if n != session and n not in self.has_marker]
        is_bystander = not any(session in queue for queue in self.queues.values())
        if others and is_bystander and not is_ending and random.random() < 0.5:
            self.marked[session] = other = random.choice(others)
            markers.append(self.latest[other])
            self.has_marker.add(session)
        else:
            self.has_marker.discard(session)
        self.latest[session] = name
        return f"{name}({', '.join(markers)})" if markers else name
