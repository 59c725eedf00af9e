import contextlib
import random
from pathlib import Path

import pytest
from msgspec.structs import replace

from pgregress.model.errors import HarnessError
from pgregress.suite.campaign_reader import parse_campaign
from pgregress.suite.lock import Lock, Pin, Range, format_lock, parse_lock
from pgregress.suite.schedule import parse_schedule
from tests.support.campaigns import CAMPAIGN, goldens, opened, problems, refusal

FILE = Path("c.yaml")
EVERYTHING = """\
format: 1
suite: .
pg: "18.3"
timeout: 30s
tolerate: [position]
internal: ['NullPointerException']
masks: [{match: 'pg_temp_\\d+', as: pg_temp_N}]
env: {PGTZ: UTC}
files:
  setup: &fixture {mode: discovery, cache: true}
  other: {<<: *fixture, wave: 2}
  numbers:
    mode: strict
    requires: [setup]
    known: [{lines: 12-15, verdict: other-error, reason: our own wording}]
  documents:
    mode: discovery
    tags: [json]
    budget: 20s
    skip: [{lines: 61, reason: never returns}]
    slices:
      lookups: 100-130, 142
      casts: {lines: [500-530, 7], needs: 1-4, evidence: "tests/test_json.py::test_casts"}
  later: {mode: backlog, reason: next year}
"""
SCHEDULE = "# first\ntest: setup\n\ntest: a b.c 010\n"
LOCK = Lock(
    "REL_1",
    {"sql/a b.sql": "00"},
    {Range("a b", "slice x y", 1, 4): Pin("ab", "c d")},
    {("a b", "file"): "a b_1.out"},
)


def test_every_key_is_read():
    campaign = parse_campaign(EVERYTHING, FILE)
    assert campaign.problems == ()
    other, documents = campaign.entries["other"], campaign.entries["documents"]
    assert (other.mode, other.cache, other.wave) == ("discovery", True, 2)
    assert [(ref.owner, str(ref.lines), ref.line) for ref in documents.line_refs] == [
        ("slice lookups", "100-130, 142", 22),
        ("slice casts", "7, 500-530", 23),
        ("needs casts", "1-4", 23),
        ("skip", "61", 20),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("strict", "Strict").replace("true", "YES").replace("30s", "30 S"),
        lambda text: text + "---\n",
    ],
)
def test_a_campaign_as_people_save_it_means_the_same(project, saved):
    project.write(goldens("a") | {CAMPAIGN: EVERYTHING})
    clean = opened(project).campaign
    project.write({CAMPAIGN: saved(EVERYTHING)})
    assert replace(opened(project).campaign, text=clean.text) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("files: {a: {skip: {lines: 1-4, 7}}}", "quote a value that holds a comma"),
        ("files: {a: {slices: {x: 9-3}}}", "run forwards"),
        ("files: {a: {slices: {x: }}}", "has no lines"),
        ("files: {a: {known: [{lines: 1}]}}", 'has no "verdict"'),
        ("files: {a: {wave: first}}", "not a whole number"),
        ("files: [a]", "must be a mapping"),
        ("tolerate: [wrong-result]\nfiles: {a: }", "can be tolerated"),
        ("masks: [{match: '(', as: x}]\nfiles: {a: }", "not a regular expression"),
        ("timeout: soon\nfiles: {a: }", "not a duration"),
        ("upstream: {tag: ../x}\nfiles: {a: }", "not a tag"),
        ("format: 2\nnovelty: x", "upgrade pgregress"),
        ("files:\n\ta: strict", "in place of the tab"),
        ("pg: 18\ntimeout:\xa03s\nfiles: {a: }", "in place of the no-break space"),
        ("files: {a: }\n---\nfiles: {}", "second YAML document"),
        ("files: !!python/object/apply:os.getcwd []", "is a YAML tag"),
        (b"# caf\xe9\nfiles: {a: }", "save it as UTF-8"),
        ("", "not a campaign"),
    ],
)
def test_a_bad_campaign_gets_a_message_with_its_cause(project, text, message):
    project.write(goldens("a") | {CAMPAIGN: text})
    assert message in problems(project)[0]


def _doubling(template):
    lines = [f"k{n}: &k{n} {template.format(f'*k{n - 1}')}" for n in range(1, 19)]
    return "\n".join(["k0: &k0 {x: y}", *lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (_doubling("[{0}, {0}, {0}, {0}]"), "aliases expand"),
        (_doubling("{{<<: [{0}, {0}, {0}, {0}, {0}, {0}]}}"), "aliases expand"),
        (_doubling("[[{0}]]"), "nested more than"),
        ("files: " + "[" * 200_000, "nest"),
        ("files:\n" + "- " * 200_000, "nest"),
        ("files: &a {b: *a}", "names no anchor"),
    ],
    ids=range(6),
)
def test_yaml_that_expands_without_bound_is_refused(text, message):
    assert message in refusal(parse_campaign, text, FILE)


def test_a_schedule_as_people_type_it_means_the_same():
    typed = "  # first\r\nTest:setup  \r\n \r\ntest:\ta  b.c 010 # together\nignore: a"
    assert parse_schedule(typed, "s") == parse_schedule(SCHEDULE, "s")


def test_every_bad_line_of_a_schedule_is_listed():
    message = refusal(parse_schedule, "tset: a\ntest: b\ntest:\nignore b\n", "s")
    assert [line[:3] for line in message.splitlines()[::2]] == ["s:1", "s:3", "s:4"]


def test_a_lock_reads_back_whatever_its_line_ends():
    assert parse_lock(format_lock(LOCK).replace("\n", "\r\n"), FILE) == LOCK
    assert "upgrade" in refusal(parse_lock, "format\t2\n", FILE)
    assert "damaged" in refusal(parse_lock, format_lock(LOCK).replace("\t4", "\tx"), FILE)


@pytest.mark.parametrize(
    ("parse", "sample"),
    [(parse_campaign, EVERYTHING), (parse_schedule, SCHEDULE), (parse_lock, format_lock(LOCK))],
    ids=["campaign", "schedule", "lock"],
)
def test_mangled_input_is_read_or_refused_but_never_crashes(parse, sample):
    dice = random.Random(4)
    junk = [
        *"[]{}:,&*!|>'\"#?-\t\n\r\0 09é\u2028",
        "<<",
        "*fixture",
        '"\\0"',
        '"\\ud800"',
        "9" * 5000,
    ]
    read = 0
    for _ in range(1000):
        text = sample
        for _ in range(dice.randint(1, 3)):
            at, source = dice.randrange(len(text) + 1), dice.randrange(len(sample))
            new = dice.choice(["", dice.choice(junk), sample[source : source + 30]])
            text = text[:at] + new + text[at + dice.choice([0, 1, 8]) :]
        with contextlib.suppress(HarnessError):
            parse(text, str(FILE) if parse is parse_schedule else FILE)
            read += 1
    assert 50 < read < 950
