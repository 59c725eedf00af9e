from xml.etree import ElementTree

from pgregress.model.errors import Problem
from pgregress.model.report import SliceResult, Status
from pgregress.render.ci_formats import annotations, junit_xml, tap
from pgregress.render.markdown import summary_markdown
from tests.support.reports import difference, file, report


def mixed_run(**more):
    slices = [SliceResult("good", True, "1"), SliceResult("bad", False, "2-3")]
    return report(
        file("passes", mode="strict"),
        file("fails", difference(4, sql="SELECT\n1;"), mode="strict"),
        file("explores", difference()),
        file("sliced", difference(3, gates=True), difference(9), slices=slices),
        file("alone", only="5", slices=[SliceResult("casts", True, "5")]),
        file("fresh", mode="strict", status=Status.NEW, passed=False),
        **more,
    )


def outcomes(xml):
    cases = ElementTree.fromstring(xml).iter("testcase")
    return {case.get("name"): "".join(child.tag for child in case) for case in cases}


def test_junit_has_files_and_slices_and_only_what_gates_fails():
    xml = junit_xml(mixed_run())
    assert outcomes(xml) == {
        "passes": "",
        "fails": "failure",
        "explores": "skipped",
        "sliced": "skipped",
        "sliced[good]": "",
        "sliced[bad]": "failure",
        "alone[casts]": "",
        "fresh": "failure",
    }
    suite = ElementTree.fromstring(xml).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["8", "3", "2"]
    assert "+  8" in suite.find("testcase[@name='sliced[bad]']/failure").text


def test_a_file_over_its_budget_fails_though_its_slices_pass():
    slow = file("a", slices=[SliceResult("s", True, "1")], failures=["over budget"], passed=False)
    assert outcomes(junit_xml(report(slow))) == {"a": "failure", "a[s]": ""}


def test_an_invalid_run_is_green_in_no_format():
    run = report(file(), problems=[Problem("the server stayed down")])
    assert "error" in outcomes(junit_xml(run)).values()
    assert tap(run).endswith("Bail out! the server stayed down\n")
    assert "not valid" in summary_markdown(run)
    assert annotations(run).startswith("::error ")


def test_tap_marks_discovery_differences_as_to_do():
    assert [line for line in tap(mixed_run()).splitlines() if line[0] != "#"] == [
        "TAP version 13",
        "1..8",
        "ok 1 - passes",
        "not ok 2 - fails",
        "not ok 3 - explores # TODO discovery: 99 of 100 statements matched",
        "not ok 4 - sliced # TODO discovery: 98 of 100 statements matched",
        "ok 5 - sliced[good]",
        "not ok 6 - sliced[bad]",
        "ok 7 - alone[casts]",
        "not ok 8 - fresh",
    ]


def test_annotations_point_at_the_lines_that_gate():
    lines = annotations(mixed_run(), "/project").splitlines()
    assert [line.partition(",title")[0] for line in lines] == [
        "::error file=sql/fails.sql,line=4,endLine=5",
        "::error file=sql/sliced.sql,line=3,endLine=3",
        "::error file=sql/fresh.sql",
    ]
    assert "slice bad" in lines[1]


def test_markdown_fits_a_pull_request_comment_however_much_fails():
    wide = ("x" * 300 + "\n") * 40
    files = (
        file(f"t{n}", *(difference(at, actual=wide) for at in range(1, 5)), mode="strict")
        for n in range(100)
    )
    text = summary_markdown(report(*files))
    assert "t0:1" in text
    assert len(text) < 65_536
