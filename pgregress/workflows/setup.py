"""This module is `setup`: it fetches the upstream files that a campaign pins."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.model.errors import harness_error, raise_problems
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.suite.campaign import Campaign
from pgregress.suite.fetch import fetch
from pgregress.suite.loader import read_campaign
from pgregress.suite.locate import KNOWN_UPSTREAM, Location, campaign_names, locate
from pgregress.suite.lock import Lock
from pgregress.suite.upstream import lock_mismatches, pinned_paths


class SetupResult(Struct, frozen=True):
    campaign_file: Path
    tag: str
    directory: Path
    files: int
    verified: bool  # The lock pins the files, so they were compared with it.


def setup(selection: Selection, source: str, progress: Progress) -> SetupResult:
    """Fetch the files. Those that are there and right are left alone, unless given a `source`."""
    location, campaign, lock = _pinning_campaign(selection, bool(source))
    assert campaign.upstream and campaign.file
    raise_problems(campaign.problems)
    tag = campaign.upstream.tag
    locked = lock.files_at(tag)
    directory = campaign.upstream.directory(location.root)
    if source or not directory.is_dir() or (locked and lock_mismatches(directory, locked)):
        upstream = replace(campaign.upstream, source=source or campaign.upstream.source)
        fetch(location.root, upstream, lock, progress, replace=True)
    return SetupResult(campaign.file, tag, directory, len(pinned_paths(directory)), bool(locked))


def _pinning_campaign(selection: Selection, has_source: bool) -> tuple[Location, Campaign, Lock]:
    """Return the campaign that -c names, or else the project's first that pins a tag.

    Given a source to fetch from, the package's own campaign is the last resort.
    """
    names = sorted(campaign_names(selection.cwd), key=lambda name: name != "default")
    names += [KNOWN_UPSTREAM] if has_source else []
    for name in [selection.campaign] if selection.campaign else names:
        location = locate(replace(selection, campaign=name))
        assert location.campaign_file
        campaign, lock = read_campaign(location.campaign_file)
        if campaign.upstream:
            return location, campaign, lock
        raise_problems(campaign.problems)
    fix = f"use -c {KNOWN_UPSTREAM}, or start a campaign with `pgregress init --upstream TAG`"
    raise harness_error("there is no campaign here that pins upstream files", fix)
