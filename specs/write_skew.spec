# A flat must keep one of its two doors locked. Each session sees that both are, and unlocks a
# different one. Only SERIALIZABLE notices.

setup
{
  CREATE TABLE door (name text PRIMARY KEY, locked boolean);
  INSERT INTO door VALUES ('inner', true), ('outer', true);
}

teardown { DROP TABLE door; }

session ann
step a_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step a_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_count  { SELECT count(*) AS locked FROM door WHERE locked; }
step a_unlock { UPDATE door SET locked = false WHERE name = 'inner'; }
step a_commit { COMMIT; }

session bob
step b_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step b_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_count  { SELECT count(*) AS locked FROM door WHERE locked; }
step b_unlock { UPDATE door SET locked = false WHERE name = 'outer'; }
step b_commit { COMMIT; }

# The last count shows whether the rule held.
permutation a_ru b_ru a_count b_count a_unlock b_unlock a_commit b_commit a_count
permutation a_rc b_rc a_count b_count a_unlock b_unlock a_commit b_commit a_count
permutation a_rr b_rr a_count b_count a_unlock b_unlock a_commit b_commit a_count
permutation a_ser b_ser a_count b_count a_unlock b_unlock a_commit b_commit a_count
