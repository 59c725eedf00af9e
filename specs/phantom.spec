# A phantom is a row that another session adds to the result of a query that has already run.

setup
{
  CREATE TABLE booking (seat int PRIMARY KEY, coach text);
  INSERT INTO booking VALUES (1, 'A'), (2, 'B');
}

teardown { DROP TABLE booking; }

session ann
step a_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step a_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_list   { SELECT seat FROM booking WHERE coach = 'A' ORDER BY seat; }
step a_book   { INSERT INTO booking VALUES (3, 'A'); }
step a_commit { COMMIT; }

session bob
step b_ru     { BEGIN ISOLATION LEVEL READ UNCOMMITTED; }
step b_rc     { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr     { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_list   { SELECT seat FROM booking WHERE coach = 'A' ORDER BY seat; }
step b_book   { INSERT INTO booking VALUES (4, 'A'); }
step b_commit { COMMIT; }

# The two lower levels see the new row in the second list.
permutation a_ru b_ru a_list b_book b_commit a_list a_commit
permutation a_rc b_rc a_list b_book b_commit a_list a_commit
permutation a_rr b_rr a_list b_book b_commit a_list a_commit
permutation a_ser b_ser a_list b_book b_commit a_list a_commit

# Each session adds a row that the other's list lacks. Only SERIALIZABLE refuses that.
permutation a_ru b_ru a_list b_list a_book b_book a_commit b_commit a_list
permutation a_rc b_rc a_list b_list a_book b_book a_commit b_commit a_list
permutation a_rr b_rr a_list b_list a_book b_book a_commit b_commit a_list
permutation a_ser b_ser a_list b_list a_book b_book a_commit b_commit a_list
