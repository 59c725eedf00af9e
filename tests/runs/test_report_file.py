import json
import shutil
from pathlib import Path

import pytest
from msgspec import to_builtins

from pgregress.model.errors import HarnessError
from pgregress.model.report import FORMAT, Cause, Excuse, Status
from pgregress.model.verdicts import Verdict
from pgregress.render.html.page import html_page
from pgregress.render.markdown import summary_markdown
from pgregress.runs.folder import load_report, write_reports
from tests.support.reports import difference, file, hostile_report, report

SAMPLES = Path(__file__).parent / "samples"


def load(tmp_path, data):
    text = data if isinstance(data, str) else json.dumps(data)
    (tmp_path / "report.json").write_text(text)
    return load_report(tmp_path)


def test_every_field_is_written_and_read_back(tmp_path):
    original = hostile_report()
    original.suite.shard = (1, 2)
    original.endpoint.settings = {"TimeZone": "UTC"}
    original.files.append(file("caf\udce9", masks=[("a", "b")]))
    write_reports(original, tmp_path)
    written = json.loads((tmp_path / "report.json").read_bytes().decode())
    assert written == json.loads(json.dumps(to_builtins(original)))
    assert load_report(tmp_path) == original


def test_a_report_of_format_1_still_opens():
    """The sample is what the first release wrote. It is never to be regenerated."""
    stored = load_report(SAMPLES / "format-1")
    orders, fresh = stored.files
    assert (stored.exit_code, stored.endpoint.major, fresh.status) == (1, 18, Status.NEW)
    assert [(each.line, each.verdict) for each in orders.differences] == [
        (1, Verdict.UNEXPECTED_ERROR),
        (2, Verdict.UNEXPECTED_ERROR),
        (3, Verdict.HEADER),
    ]
    assert orders.differences[0].sqlstate == "42704"
    assert orders.differences[1].cause == Cause("orders", 1, "orders was not created")
    assert orders.differences[2].excuse is Excuse.TOLERATED
    assert stored.groups is None
    assert all("type hstore" in render(stored) for render in (summary_markdown, html_page))


def test_a_group_that_names_no_difference_is_damage(tmp_path):
    data = json.loads((SAMPLES / "format-1/report.json").read_bytes())
    counts = dict.fromkeys(("count", "followers", "gating"), 1)
    group = {"name": "g", "category": "wrong", "example": [0, 0], "members": [[0, 9]], **counts}
    with pytest.raises(HarnessError, match="damaged"):
        load(tmp_path, data | {"groups": [group]})


def test_a_campaign_lock_and_masked_files_of_format_1_still_gate(project, bindir):
    """The first release wrote the lock, the slices and the expected files."""
    shutil.copytree(SAMPLES / "format-1/project", project.root, dirs_exist_ok=True)
    assert project.run("gate", "--bindir", bindir).code == 0
    slices = [each["id"] for file in project.report()["files"] for each in file["slices"]]
    assert (slices, project.file("masked")["masked"]) == (["total", "alone"], 4)
    project.write({"sql/schema.sql": project.read("sql/schema.sql").replace("first", "other")})
    assert project.run("gate", "--bindir", bindir).code == 1
    assert list(project.verdicts("masked")) == [3, 6, 9]


def test_unknown_fields_are_ignored_and_absent_ones_have_defaults(tmp_path):
    entry = {"name": "a", "mode": "strict", "status": "match", "seconds": 1, "later": [1]}
    loaded = load(tmp_path, {"format": 1, "exit_code": 0, "files": [entry], "later": {}})
    assert (loaded.files[0].name, loaded.files[0].differences, loaded.problems) == ("a", [], [])


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(HarnessError, match="upgrade"):
        load(tmp_path, {"format": FORMAT + 1, "files": "unheard of"})


@pytest.mark.parametrize(
    ("good", "bad", "named"),
    [
        ('"format": 1, ', "", "format"),
        ('"exit_code": 0, ', "", "exit_code"),
        ('"line": 1,', '"line": "1",', "line"),
        ('"name": "one", ', "", "missing.*name"),
        ('"wrong-result"', '"odd"', "odd"),
        ('"slices": []', '"slices": null', "slices"),
        ('"expected_span": [0, 0]', '"expected_span": [0]', "expected_span"),
        ('"only": null', '"only": "x"', "not a line"),
        ("]}", "", "Expecting"),
    ],
)
def test_damage_is_named(tmp_path, good, bad, named):
    write_reports(report(file("one", difference())), tmp_path)
    text = (tmp_path / "report.json").read_text()
    with pytest.raises(HarnessError, match=f"report.json: this report is damaged: .*{named}"):
        load(tmp_path, text.replace(good, bad))
