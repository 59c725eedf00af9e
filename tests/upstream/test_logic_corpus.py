"""The test files of SQLite's sqllogictest and of sqllogictest-rs."""

import random
import re

from pgregress.kinds.sqllogictest.reader import read_logic_file

RUN = "run", "--pg", "18.3", "--kind", "sqllogictest", "--suite"


def totals(project):
    return [(file["matched"], file["statements"]) for file in project.report()["files"]]


def test_select1_and_select2_pass_whole(project, logic_corpus):
    assert project.run(*RUN, logic_corpus / "sqlite", "select1", "select2").code == 0
    assert totals(project) == [(1031, 1031)] * 2


def test_the_files_for_sqllogictest_rs_s_postgres_engine_pass(project, logic_corpus):
    folder = logic_corpus / "sqllogictest-rs/sqllogictest-engines/src/postgres"
    assert project.run(*RUN, folder, "--env", "PGTZ=America/New_York").code == 0
    assert totals(project) == [(13, 13), (5, 5)]


def test_every_file_is_read_with_all_its_records(logic_corpus):
    paths = [*logic_corpus.rglob("*.slt"), *logic_corpus.rglob("*.test")]
    assert len(paths) >= 23 + 14
    for path in paths:
        file = read_logic_file(text := path.read_bytes(), path)
        written = len(re.findall(rb"(?m)^(?:statement|query|system|let) ", text))
        own = sum(not record.origin for record in file.records)
        assert own and (file.halted_at or own + file.skipped == written), path


def test_seeded_changes_come_back_as_just_those_records(project, logic_corpus):
    seeded, originals, chance = {}, {}, random.Random(16)
    for name in ("select1", "select2"):
        originals[name] = (logic_corpus / f"sqlite/{name}.test").read_text()
        lines = originals[name].split("\n")
        with_results = [at for at, line in enumerate(lines) if line == "----" and lines[at + 1]]
        seeded[name] = []
        for at in sorted(chance.sample(with_results, 25)):
            lines[at + 1] = lines[at + 1][:-1] + ("1" if lines[at + 1].endswith("0") else "0")
            seeded[name].append(max(n for n in range(at) if lines[n].startswith("query ")) + 1)
        project.write({f"logic/{name}.test": "\n".join(lines)})
    assert project.run(*RUN, "logic").code == 1
    assert {name: list(project.verdicts(name)) for name in seeded} == seeded
    assert project.run("accept", "--yes").code == 0
    assert {name: project.read(f"logic/{name}.test") for name in seeded} == originals
