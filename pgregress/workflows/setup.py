"""Fetches the files that a campaign pins."""

from dataclasses import dataclass
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.suite import checks
from pgregress.suite.fetch import fetch
from pgregress.suite.locate import locate
from pgregress.suite.opening import read_campaign
from pgregress.suite.upstream import checkout_dir, departures, pinned_paths


@dataclass(frozen=True, slots=True)
class SetUp:
    tag: str
    directory: Path
    files: int
    verified: bool  # the lock pins them


def setup(selection: Selection, source: str, progress: Progress) -> SetUp:
    """Files that are there and right are left alone, unless a `source` is named."""
    location = locate(selection)
    campaign, lock = (
        read_campaign(location.campaign_file) if location.campaign_file else (None, None)
    )
    if not (campaign and lock and campaign.upstream):
        fix = "pick one that does with -c, or start one with `pgregress init --upstream TAG`"
        raise harness_error("this suite pins no upstream files", fix, location.campaign_file or "")
    checks.refuse(campaign.problems)
    tag = campaign.upstream.tag
    locked = lock.files if lock.tag == tag else {}
    directory = checkout_dir(location.root, tag)
    if source or not directory.is_dir() or (locked and departures(directory, locked)):
        with progress.waiting(f"Fetching {tag}"):
            fetch(location.root, tag, source or campaign.upstream.source, locked, replace=True)
    return SetUp(tag, directory, len(pinned_paths(directory)), bool(locked))
