import errno
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgregress.model.errors import HarnessError
from pgregress.model.report import SuiteInfo
from pgregress.runs.folder import (
    RUNS,
    find_run,
    load_report,
    mark_latest,
    new_run,
    result_path,
    write_reports,
)
from tests.support.reports import file, report


def finished_run(root, out=None, name="one"):
    with new_run(root, out) as folder:
        result_path(folder, name).write_text("output")
        write_reports(report(file(name), suite=SuiteInfo(root=str(root))), folder, b"")
        mark_latest(root, folder)
    return folder


def age(path, days):
    then = time.time() - days * 24 * 3600
    os.utime(path, (then, then))


def test_a_run_holds_its_reports_and_only_the_runs_folder_ignores_itself(tmp_path):
    folder = finished_run(tmp_path, name="types/collate.utf8")
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    assert names == {
        "results/types/collate.utf8.out",
        "report.json",
        "regression.diffs",
        "summary.md",
        "junit.xml",
        ".pgregress-run",
    }
    assert list(tmp_path.rglob(".gitignore")) == [tmp_path / RUNS / ".gitignore"]
    assert (tmp_path / RUNS / ".gitignore").read_text() == "*\n"


def test_a_run_is_found_as_latest_by_name_and_by_path(tmp_path):
    first, second = finished_run(tmp_path), finished_run(tmp_path)
    assert find_run(tmp_path) == find_run(tmp_path, "latest") == second
    for name in (first.name, str(first), str(first / "report.json")):
        assert find_run(tmp_path, name) == first


def test_latest_survives_moving_the_project(tmp_path):
    name = finished_run(tmp_path / "a").name
    (tmp_path / "a").rename(tmp_path / "b")
    assert find_run(tmp_path / "b") == tmp_path / "b" / RUNS / name


def test_missing_runs_are_explained(tmp_path):
    with pytest.raises(HarnessError, match="pgregress run"):
        find_run(tmp_path)
    with pytest.raises(HarnessError, match='no run "yesterday"'):
        find_run(tmp_path, "yesterday")
    finished_run(tmp_path, tmp_path / "out").rename(tmp_path / "moved")
    with pytest.raises(HarnessError, match="is gone"):
        find_run(tmp_path)


def test_a_killed_run_is_invalid_and_is_not_the_latest(tmp_path):
    whole = finished_run(tmp_path)
    with new_run(tmp_path) as killed:
        pass
    assert find_run(tmp_path) == whole
    assert load_report(killed).exit_code == 2


def test_pruning_takes_old_runs_and_nothing_else(tmp_path):
    runs = tmp_path / RUNS
    old, recent, renamed = (finished_run(tmp_path) for _ in range(3))
    elsewhere = finished_run(tmp_path, tmp_path / "elsewhere")
    link = runs / "20200101-000000-abcdef"
    link.symlink_to(elsewhere)
    os.utime(link, (0, 0), follow_symlinks=False)
    (runs / "notes.txt").write_text("mine")
    kept = [renamed.rename(runs / "baseline"), runs / "notes.txt", elsewhere]
    for path in (old, *kept):
        age(path, 7.1)
    age(recent, 6.9)

    finished_run(tmp_path)
    assert not old.exists()
    assert all(path.exists() for path in (recent, *kept, elsewhere / "report.json"))


def test_out_is_the_latest_run_and_keeps_no_stale_result(tmp_path):
    out = tmp_path / "deep/out"
    finished_run(tmp_path, out, "gone")
    (out / "report.html").write_text("stale")
    (out / "notes.txt").write_text("mine")
    with new_run(tmp_path, out):
        assert {path.name for path in out.rglob("*")} == {
            ".pgregress-run",
            "results",
            "report.json",
            "notes.txt",
        }
        assert load_report(out).files == []
    assert find_run(tmp_path) == out


@pytest.mark.parametrize("name", ["results/mine.out", "report.json"])
def test_out_refuses_a_folder_that_is_not_a_runs(tmp_path, name):
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text('{"format": 1, "tool": "another"}')
    with pytest.raises(HarnessError, match="not empty"):
        finished_run(tmp_path, tmp_path / "out")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [theirs]
    assert "another" in theirs.read_text()


def test_two_runs_cannot_share_an_out_folder(tmp_path):
    with new_run(tmp_path, tmp_path / "out") as folder:
        result_path(folder, "one").write_text("output")
        with pytest.raises(HarnessError, match="another run"):
            finished_run(tmp_path, folder)
        assert result_path(folder, "one").exists()


def test_eight_runs_at_once_each_get_a_folder(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(lambda n: finished_run(tmp_path, name=f"t{n}"), range(8)))
    assert [load_report(each).files[0].name for each in folders] == [f"t{n}" for n in range(8)]
    assert find_run(tmp_path) in folders
    assert len(os.listdir(tmp_path / RUNS)) == 8 + len(["latest", ".gitignore"])


def test_a_project_that_cannot_be_written_to_names_out_and_runs_with_it(tmp_path):
    (tmp_path / ".internal").write_text("permissions would not stop root")
    with pytest.raises(HarnessError, match="--out"):
        finished_run(tmp_path)
    assert load_report(finished_run(tmp_path, tmp_path / "out")).exit_code == 0


def test_a_full_disk_names_the_file_and_leaves_no_part_of_it(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with new_run(tmp_path) as folder:
        before = sorted(os.listdir(folder))
        monkeypatch.setattr(shutil, "copymode", refuse)  # The last step before the rename.
        with pytest.raises(OSError, match=f"No space left.*{folder}"):
            write_reports(report(file()), folder, b"")
    assert not [name for name in os.listdir(folder) if name.endswith(".tmp")]
    assert "report.json" in before
    assert load_report(folder).exit_code == 2
