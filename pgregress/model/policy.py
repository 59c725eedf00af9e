"""Every command runs tests through the one executor. This module says how the commands differ."""

from msgspec import Struct


class Policy(Struct, frozen=True):
    """A Policy tells the executor how to run a plan, and tells readers how to take its report."""

    command: str  # As report.json names it.

    judges: bool = True  # False leaves the judging to the caller, who gets the transcripts.
    keeps_transcripts: bool = False
    keeps_values: bool = False  # Transcripts hold each result's values.
    tracks_server_reads: bool = False  # Footprints hold the files that the server was told to read.
    finds_vacuous_matches: bool = False
    uses_snapshots: bool = False  # A gate never does: it is evidence that its tests ran just now.
    enforces_budgets: bool = False
    cleans_up: bool = True  # Roles and the like that tests create on a DSN are removed.
    becomes_latest: bool = True
    # Files are taken byte for byte, NAME.pgN.out is not read, and a lost connection ends a test.
    like_pg_regress: bool = False

    can_be_accepted: bool = False
    can_be_rerun: bool = False  # By --failed.
    side_by_side: bool = False  # Failures are shown with expected beside actual.
    against_reference: bool = False  # It is judged by agreement, and NULL is printed as [NULL].
    generated: bool = False  # Its statements come from no file of the user's.


RUN = Policy("run", uses_snapshots=True, can_be_accepted=True, can_be_rerun=True)
GATE = Policy("gate", enforces_budgets=True, can_be_rerun=True, side_by_side=True)
ADMIT = Policy("admit", finds_vacuous_matches=True)
COMPAT = Policy("compat", like_pg_regress=True, can_be_accepted=True)
COMPARE = Policy("compare", judges=False, keeps_values=True, against_reference=True)
REDUCE = Policy("reduce", judges=False, keeps_values=True, becomes_latest=False)
FUZZ = Policy("fuzz", judges=False, generated=True)
FUNCTIONS = Policy("functions", judges=False, generated=True)

POLICIES = {
    each.command: each for each in (RUN, GATE, ADMIT, COMPAT, COMPARE, REDUCE, FUZZ, FUNCTIONS)
}
