"""This module copies a tag's regression files from a git repository, a tarball or a checkout."""

import os
import re
import shutil
import subprocess
import tarfile
import zlib
from pathlib import Path

from pgregress.host.files import exclusively, make_ignored_folder
from pgregress.host.processes import run_briefly
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.progress import Progress
from pgregress.model.text import shown
from pgregress.suite.lock import Lock
from pgregress.suite.upstream import PINNED, Upstream, lock_mismatches, pinned_paths
from pgregress.suite.user_input import is_safe_name

POSTGRES_REPOSITORY = "https://github.com/postgres/postgres.git"
MAX_UNPACKED = 1 << 30  # Upstream's files take 20 MB.

_TARBALL_NAME = re.compile(r"\.(?:tar|tar\.gz|tgz|tar\.bz2|tar\.xz)$")
_OTHER_SOURCE = "name a git URL, a release tarball or a checkout with `pgregress setup --from`"


def fetch(
    root: Path, upstream: Upstream, lock: Lock, progress: Progress, replace: bool = False
) -> Path:
    """Fetch the tag and return its folder, which appears whole and as locked, or not at all.

    A relative `source` starts at `root`. If the lock does not pin this tag, any content will do.
    """
    tag = upstream.tag
    target = upstream.directory(root)
    source = upstream.source or POSTGRES_REPOSITORY
    make_ignored_folder(target.parent)
    with progress.waiting(f"Fetching {tag}"), exclusively(target.parent / ".lock"):
        if target.is_dir() and not replace:
            return target  # Another run was quicker.
        work = target.parent / ".incoming"
        shutil.rmtree(work, ignore_errors=True)  # A killed run may have left it.
        try:
            (work / "files").mkdir(parents=True)
            _copy_from(source, root, upstream, work)
            _verify(work / "files", upstream, source, lock.files_at(tag))
            if target.exists():
                target.rename(work / "replaced")
            (work / "files").rename(target)
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return target


def is_remote(source: str) -> bool:
    """Return whether `source` is a URL, or git's short form host:path."""
    return bool(re.match(r"[^/\\:]{2,}:", source))


def _copy_from(source: str, root: Path, upstream: Upstream, work: Path) -> None:
    path, tag, folder = root / source, upstream.tag, upstream.suite.path
    if is_remote(source) and not path.exists():
        if _TARBALL_NAME.search(source):
            _unpack(_download(source, work / "tarball"), folder, work / "files")
        else:
            _clone(source, tag, folder, work)
    elif path.is_file():
        _unpack(path, folder, work / "files")
    elif not path.is_dir():
        raise harness_error(f'there is no file or folder "{source}"', _OTHER_SOURCE)
    elif (path / "HEAD").is_file() or _has_tag(path, tag):
        _clone(path.resolve().as_uri(), tag, folder, work)
    else:
        _copy_files(path / folder if (path / folder).is_dir() else path, work / "files")


def _verify(files: Path, upstream: Upstream, source: str, locked: dict[str, str]) -> None:
    tag, suite = upstream.tag, upstream.suite
    if not (files / suite.tests).is_dir():
        raise _failure(f"{source} has no {suite.path}/{suite.tests}")
    if locked and (found := lock_mismatches(files, locked)):
        raise _failure(f"the files from {source} are not those locked for {tag} ({found})")


def _copy_files(regress: Path, files: Path) -> None:
    for path in pinned_paths(regress):
        (files / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(regress / path, files / path)


def _download(url: str, file: Path) -> Path:
    from http.client import HTTPException  # These are slow to import, and seldom needed.
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=60) as response, file.open("wb") as out:
            shutil.copyfileobj(response, out)
    except (OSError, ValueError, HTTPException) as error:
        raise _failure(f"cannot download {url} ({type(error).__name__}: {error})") from None
    return file


def _unpack(tarball: Path, folder: str, files: Path) -> None:
    """Unpack regular files only, so that no link or name can lead out of the folder."""
    wanted = re.compile(rf"(?:\./)?(?:[^/]+/)?{folder}/((?:{'|'.join(PINNED)})(?:/.+)?)")
    size = 0
    try:
        with tarfile.open(tarball) as archive:
            for member in archive:
                match = wanted.fullmatch(member.name)
                if not (match and member.isfile() and is_safe_name(match[1])):
                    continue
                if (size := size + member.size) > MAX_UNPACKED:
                    raise _failure(f"{tarball} unpacks to more than {MAX_UNPACKED >> 30} GB")
                (files / match[1]).parent.mkdir(parents=True, exist_ok=True)
                archive.makefile(member, files / match[1])
    except (tarfile.TarError, EOFError, zlib.error):
        raise _failure(f"{tarball} is not a whole tarball") from None


def _clone(url: str, tag: str, folder: str, work: Path) -> None:
    """Fetch one commit, and of its files only those of the suite's folder."""
    clone = work / "clone"
    clone.mkdir()
    for command in (
        ["init", "--quiet"],
        ["remote", "add", "--", "origin", url],
        ["sparse-checkout", "set", "--no-cone", *(f"/{folder}/{name}" for name in PINNED)],
        ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", f"refs/tags/{tag}"],
        ["checkout", "--quiet", "FETCH_HEAD"],
    ):
        done = _git(clone, command)
        if done.returncode:
            raise _failure(f"cannot fetch {tag} from {url}: {_stderr(done)}")
    _copy_files(clone / folder, work / "files")


def _has_tag(folder: Path, tag: str) -> bool:
    if not (folder / ".git").exists():
        return False
    done = _git(folder, ["rev-parse", "--quiet", "--verify", f"refs/tags/{tag}"])
    if done.returncode > 1:  # 1 is git's way to say that there is no such tag.
        raise _failure(f"git cannot read {folder}: {_stderr(done)}")
    return not done.returncode


def _stderr(done: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(shown(done.stderr).split())


def _git(folder: Path, arguments: list[str]) -> subprocess.CompletedProcess[bytes]:
    # In a git hook, these name the user's own repository.
    local = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
    env = {name: value for name, value in os.environ.items() if name not in local}
    # Files must have the committed bytes, and a link must not bring in a file of this machine.
    settings = ["core.autocrlf=false", "core.eol=lf", "core.symlinks=false", "core.hooksPath=none"]
    settings += ["http.lowSpeedLimit=1", "http.lowSpeedTime=120"]  # Give up on a silent proxy.
    try:
        return run_briefly(
            ["git", *(part for setting in settings for part in ("-c", setting)), *arguments],
            cwd=folder,
            env={"GIT_TERMINAL_PROMPT": "0", **env},
            timeout=900,
        )
    except FileNotFoundError:
        raise _failure("git is not installed") from None


def _failure(cause: str) -> HarnessError:
    without_password = re.sub(r"://[^/@\s]+@", "://", cause)
    return harness_error(without_password, _OTHER_SOURCE)
