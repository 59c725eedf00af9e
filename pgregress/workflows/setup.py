"""Fetches the files that a campaign pins."""

from dataclasses import dataclass, replace
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.suite import checks
from pgregress.suite.campaign import Campaign
from pgregress.suite.fetch import fetch
from pgregress.suite.loader import read_campaign
from pgregress.suite.locate import KNOWN_UPSTREAM, Location, campaign_names, locate
from pgregress.suite.lock import Lock
from pgregress.suite.upstream import checkout_dir, lock_mismatches, pinned_paths


@dataclass(frozen=True, slots=True)
class SetUp:
    campaign_file: Path
    tag: str
    directory: Path
    files: int
    verified: bool  # the lock pins them


def setup(selection: Selection, source: str, progress: Progress) -> SetUp:
    """Files that are there and right are left alone, unless a `source` is named."""
    location, campaign, lock = _pinning_campaign(selection, bool(source))
    assert campaign.upstream and campaign.file
    checks.raise_problems(campaign.problems)
    tag = campaign.upstream.tag
    locked = lock.files if lock.tag == tag else {}
    directory = checkout_dir(location.root, tag)
    if source or not directory.is_dir() or (locked and lock_mismatches(directory, locked)):
        with progress.waiting(f"Fetching {tag}"):
            fetch(location.root, tag, source or campaign.upstream.source, locked, replace=True)
    return SetUp(campaign.file, tag, directory, len(pinned_paths(directory)), bool(locked))


def _pinning_campaign(selection: Selection, has_source: bool) -> tuple[Location, Campaign, Lock]:
    """Without -c: the project's first that pins a tag; or, to fill from a source, the package's."""
    names = sorted(campaign_names(selection.cwd), key=lambda name: name != "default")
    names += [KNOWN_UPSTREAM] * has_source
    for name in [selection.campaign] if selection.campaign else names:
        location = locate(replace(selection, campaign=name))
        assert location.campaign_file
        campaign, lock = read_campaign(location.campaign_file)
        if campaign.upstream:
            return location, campaign, lock
        checks.raise_problems(campaign.problems)
    fix = f"use -c {KNOWN_UPSTREAM}, or start a campaign with `pgregress init --upstream TAG`"
    raise harness_error("there is no campaign here that pins upstream files", fix)
