# A dirty read sees a change that has not been committed. No level allows one, not even
# READ UNCOMMITTED.

setup
{
  CREATE TABLE shelf (item text PRIMARY KEY, stock int);
  INSERT INTO shelf VALUES ('tea', 5);
}

teardown { DROP TABLE shelf; }

session ann
step a_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step a_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_sell   { UPDATE shelf SET stock = 0 WHERE item = 'tea'; }
step a_commit { COMMIT; }
step a_undo   { ROLLBACK; }

session bob
step b_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step b_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_look   { SELECT stock FROM shelf WHERE item = 'tea'; }
step b_commit { COMMIT; }

# A change that is rolled back is never seen.
permutation a_ru b_ru a_sell b_look a_undo b_look b_commit
permutation a_rc b_rc a_sell b_look a_undo b_look b_commit
permutation a_rr b_rr a_sell b_look a_undo b_look b_commit
permutation a_ser b_ser a_sell b_look a_undo b_look b_commit

# Once it is committed, only the two lower levels see it: a read that does not repeat.
permutation a_ru b_ru a_sell b_look a_commit b_look b_commit
permutation a_rc b_rc a_sell b_look a_commit b_look b_commit
permutation a_rr b_rr a_sell b_look a_commit b_look b_commit
permutation a_ser b_ser a_sell b_look a_commit b_look b_commit
