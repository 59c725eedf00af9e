# Both sessions read a count, and write back one more than they read. The second write waits for
# the first. The two lower levels then overwrite it, and the two higher ones refuse to.

setup
{
  CREATE TABLE page (path text PRIMARY KEY, visits int);
  INSERT INTO page VALUES ('/', 10);
}

teardown { DROP TABLE page; }

session ann
step a_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step a_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_read   { SELECT visits FROM page WHERE path = '/'; }
step a_write  { UPDATE page SET visits = 11 WHERE path = '/'; }
step a_commit { COMMIT; }
step a_check  { SELECT visits FROM page; }

session bob
step b_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step b_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_read   { SELECT visits FROM page WHERE path = '/'; }
step b_write  { UPDATE page SET visits = 11 WHERE path = '/'; }
step b_add    { UPDATE page SET visits = visits + 1 WHERE path = '/'; }
step b_commit { COMMIT; }

# Two visits are counted as one, unless the second fails.
permutation a_ru b_ru a_read b_read a_write b_write a_commit b_commit a_check
permutation a_rc b_rc a_read b_read a_write b_write a_commit b_commit a_check
permutation a_rr b_rr a_read b_read a_write b_write a_commit b_commit a_check
permutation a_ser b_ser a_read b_read a_write b_write a_commit b_commit a_check

# An update that adds to the column starts again from the committed row, and loses nothing.
permutation a_rc b_rc a_write b_add a_commit b_commit a_check
