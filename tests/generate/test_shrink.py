from pgregress.reference.generate.samples import Surface, sample, statement_of
from pgregress.reference.generate.shrink import shrink_list, shrink_tree
from pgregress.reference.reduce_input import guesses


def test_a_tree_shrinks_to_the_construct_that_matters():
    def has_it(tree):
        return "IS DISTINCT FROM" in statement_of(tree).sql

    trees = [tree for index in range(600) if has_it(tree := sample(Surface.SELECT, 2, index))]
    assert max(len(statement_of(tree).sql) for tree in trees) > 300
    for tree in trees:
        sql = statement_of(shrink_tree(tree, has_it)).sql
        assert sql.count("SELECT") == 1
        assert "fz_" not in sql


def test_a_list_shrinks_to_the_items_that_matter_in_few_trials():
    trials = []

    def fails(items):
        trials.append(items)
        return {3, 400, 998} <= set(items)

    assert shrink_list(range(1000), fails) == [3, 400, 998]
    assert len(trials) < 70


def test_an_item_goes_once_what_needed_it_has_gone():
    def fails(items):
        return "bug" in items and ("create" in items or "use" not in items)

    assert shrink_list(["use", "create", "bug"], fails) == ["bug"]
    assert shrink_list(["a", "b"], lambda _: True) == []


def test_guesses_hold_the_open_transaction():
    earlier = [b"BEGIN;", b"COMMIT;", b"CREATE TABLE t ();", b"BEGIN;", b"SELECT 1 / 0 FROM t;"]
    assert list(guesses(earlier, b"SELECT 1;"))[1] == [2, 3, 4]


def test_guesses_follow_names_before_they_take_everything():
    earlier = [
        b"CREATE TABLE pets (id int);",
        b"DROP TABLE pets;",
        b"CREATE TYPE mood AS ENUM ('glad');",
        b"CREATE TABLE Pets (feels mood);",
        b"CREATE TABLE other (id int);",
        b"SET work_mem = '1MB';",
        b"INSERT INTO pets VALUES ('glad');",
        b"SELECT * FROM pets;",
    ]
    assert list(guesses(earlier, b"SELECT feels FROM PETS;")) == [
        [],
        [2, 3, 6],
        [0, 1, 2, 3, 6],
        [0, 1, 2, 3, 5, 6],
        [0, 1, 2, 3, 4, 5, 6],
        [0, 1, 2, 3, 4, 5, 6, 7],
    ]
