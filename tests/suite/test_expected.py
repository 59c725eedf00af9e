import pickle

import pytest

from pgregress.suite.expected import ExpectedFiles
from tests.support.campaigns import refusal

FILES = "a a_1 a_9 a_10 a.pg17 a-win a-win_0 orphan_1 only.pg18 sub/b"


@pytest.fixture
def expected(project):
    project.write({f"expected/{stem}.out": "" for stem in FILES.split()})
    project.write({"resultmap": "a:out:.*-mingw=a-other.out\r\na:out:.*-.*-mingw.*=a-win.out\r\n"})
    return pickle.loads(pickle.dumps(ExpectedFiles.of_suite(project.root)))


@pytest.mark.parametrize(
    ("name", "major", "platform", "stems"),
    [
        ("a", 18, "x86_64-pc-linux-gnu", "a a_1 a_9"),
        ("a", 17, "x86_64-w64-mingw32", "a.pg17"),
        ("a", 18, "x86_64-w64-mingw32", "a-win a-win_0 a"),
        ("a", None, "", "a a_1 a_9"),
        ("orphan", 18, "", ""),
        ("only", 17, "", ""),
        ("only", 18, "", "only.pg18"),
        ("sub/b", 18, "", "b"),
    ],
)
def test_candidates_follow_version_then_pg_regress(expected, name, major, platform, stems):
    assert [path.stem for path in expected.candidates(name, major, platform)] == stems.split()


def test_files_that_no_version_or_platform_uses_are_found(expected):
    unused = expected.unused(["a", "only", "orphan", "sub/b"])
    assert [path.stem for path in unused] == ["a_10", "orphan_1"]


def test_the_first_folder_with_the_main_file_wins(project):
    project.write({"x/a_1.out": "", "y/a.out": "", "z/a.out": ""})
    files = ExpectedFiles.within([project.root / each for each in "xyz"], project.root / "none")
    assert files.candidates("a") == (project.root / "y/a.out",)


def test_a_resultmap_cannot_lead_out_of_the_folder(project):
    project.write({"resultmap": "\na:out:.*=../../x.out\n"})
    assert "resultmap:2" in refusal(ExpectedFiles.of_suite, project.root)
