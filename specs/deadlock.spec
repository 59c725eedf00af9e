# Two sessions each wait for a lock that the other holds. One must fail, so that the other can go on.

setup
{
  CREATE TABLE fork (side text PRIMARY KEY, holder text);
  INSERT INTO fork VALUES ('left', NULL), ('right', NULL);
}

teardown { DROP TABLE fork; }

session ann
step a_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step a_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_share  { LOCK TABLE fork IN SHARE MODE; }
step a_left   { UPDATE fork SET holder = 'ann' WHERE side = 'left'; }
step a_right  { UPDATE fork SET holder = 'ann' WHERE side = 'right'; }
step a_commit { COMMIT; }
step a_check  { SELECT side, holder FROM fork ORDER BY side; }

session bob
step b_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step b_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_share  { LOCK TABLE fork IN SHARE MODE; }
step b_left   { UPDATE fork SET holder = 'bob' WHERE side = 'left'; }
step b_right  { UPDATE fork SET holder = 'bob' WHERE side = 'right'; }
step b_pause  { SELECT 1 AS paused FROM pg_sleep(0.3); }
step b_commit { COMMIT; }

# Both share the table, and then want to write to it. The second to ask fails at once.
permutation a_ru b_ru a_share b_share a_left b_right b_commit a_commit a_check
permutation a_rc b_rc a_share b_share a_left b_right b_commit a_commit a_check
permutation a_rr b_rr a_share b_share a_left b_right b_commit a_commit a_check
permutation a_ser b_ser a_share b_share a_left b_right b_commit a_commit a_check

# They take two rows in opposite orders. The pause makes sure that ann's deadlock_timeout, which is
# one second by default, runs out first.
permutation a_rc b_rc a_left b_right a_right b_pause b_left(*, a_right) b_commit a_commit a_check
