import io
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.workflows.init import init
from pgregress.workflows.setup import setup
from tests.support.campaigns import (
    CAMPAIGN,
    REGRESS,
    checkout,
    golden,
    goldens,
    order,
    plan,
    problems,
    refusal,
    repository,
    tarball,
)

FILES = goldens("a", "b") | {"parallel_schedule": "test: b a\n", "data/rows.csv": "1\n"}
PINNED = ".internal/upstream/v1"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def set_up(project, source):
    return setup(Selection(cwd=project.root), str(source), Progress())


@pytest.fixture
def clone(project, tmp_path):
    """A project with a locked campaign, as it is after `git clone`."""
    init(Selection(cwd=project.root), "v1", str(checkout(tmp_path / "first", FILES)), Progress())
    shutil.rmtree(project.root / ".internal")
    return project


@pytest.mark.parametrize("kind", ["git URL", "git checkout", "tarball", "tarball URL", "checkout"])
def test_every_kind_of_source_gives_the_same_files_and_is_left_alone(clone, tmp_path, kind):
    folder = tmp_path / "source"
    if kind.startswith("git"):
        source = repository(folder, {"v1": FILES, "v2": goldens("later")})
    else:
        source = (tarball if kind.startswith("tarball") else checkout)(folder, FILES)
    before = contents(folder)
    result = clone.run("setup", "--from", source.as_uri() if "URL" in kind else source)
    assert (result.code, "verified" in result.out) == (0, True)
    assert contents(clone.root / PINNED) == {path: text.encode() for path, text in FILES.items()}
    assert contents(folder) == before


def test_files_that_differ_from_the_lock_are_refused_and_not_kept(clone, tmp_path):
    source = checkout(tmp_path / "other", FILES | golden("a", 2) | {"expected/b_1.out": ""})
    message = refusal(set_up, clone, source)
    assert "changed: expected/a.out, sql/a.sql" in message
    assert "not in the lock: expected/b_1.out" in message
    assert not (clone.root / PINNED).exists()


def test_runs_fetch_for_themselves_even_several_at_once(clone, tmp_path):
    url = repository(tmp_path / "source", {"v1": FILES}).as_uri()
    clone.write({CAMPAIGN: clone.read(CAMPAIGN).replace("tag: v1", f'tag: v1, from: "{url}"')})
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(order, [clone] * 4)) == {"b a"}


@pytest.mark.parametrize("path", ["expected/a.out", "expected/a_1.out", "data/rows.csv"])
def test_an_edited_checkout_stops_runs_until_setup_restores_it(clone, tmp_path, path):
    set_up(clone, tmp_path / "first")
    clone.write({f"{PINNED}/{path}": "edited\n"})
    assert path in refusal(plan, clone, "a")
    assert path in problems(clone)[0]
    set_up(clone, tmp_path / "first")
    assert problems(clone) == []


def test_a_source_that_will_not_do_is_explained(clone, tmp_path):
    whole = tarball(tmp_path / "release", FILES)
    whole.write_bytes(whole.read_bytes()[:200])
    assert "not a whole tarball" in refusal(set_up, clone, whole)
    assert "no file or folder" in refusal(set_up, clone, tmp_path / "nothing")
    assert f"has no {REGRESS}/sql" in refusal(set_up, clone, tmp_path / "release")
    url = repository(tmp_path / "source", {"v2": FILES}).as_uri()
    assert "cannot fetch v1" in refusal(set_up, clone, url)


def test_a_tarball_writes_nothing_outside_the_folder(clone, tmp_path):
    with tarfile.open(tmp_path / "odd.tar", "w") as archive:
        link = tarfile.TarInfo(f"x/{REGRESS}/data")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        for path, text in (FILES | {"sql/../../../escaped": "x"}).items():
            member = tarfile.TarInfo(f"x/{REGRESS}/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    assert set_up(clone, tmp_path / "odd.tar").files == len(FILES)
    assert not list(tmp_path.rglob("escaped")) and not (tmp_path / "rows.csv").exists()


def test_setup_finds_the_campaign_that_pins_a_tag(clone, tmp_path):
    clone.write({"schedules/upstream.yaml": clone.read(CAMPAIGN), CAMPAIGN: "files: {a: strict}"})
    assert set_up(clone, tmp_path / "first").campaign_file.name == "upstream.yaml"


@pytest.mark.parametrize("make", [checkout, tarball])
def test_upstreams_specs_are_pinned_beside_its_scripts(clone, tmp_path, make):
    specs = {"specs/s.spec": "session a step s {}", "expected/s.out": ""}
    specs |= {"specs/spare.spec": "", "isolation_schedule": "test: s\n"}
    source = make(tmp_path / "source", specs, "src/test/isolation")
    set_up(clone, tmp_path / "first")
    selection = Selection(cwd=clone.root, campaign="specs", kinds=("isolation",))
    done = init(selection, "v1", str(source), Progress())
    modes = {name: entry.mode for name, entry in done.campaign.entries.items()}
    assert (modes, done.remarks) == ({"s": "discovery", "spare": "backlog"}, [])
    assert done.campaign.options.dbname == "isolation_regression"
    assert problems(clone) == []
    clone.write({f"{PINNED}@isolation/specs/s.spec": "session a step t {}"})
    assert "changed: specs/s.spec" in clone.run("check", "-c", "specs").err
