-- Transactions, savepoints and cursors, as one session sees them.
\pset null (null)
-- Show command tags: a COMMIT that had to roll back says so.
\set QUIET off

CREATE TABLE txn_accounts (name text, balance integer);
INSERT INTO txn_accounts VALUES ('kim', 100), ('lee', 50);

-- COMMIT keeps changes.
BEGIN;
UPDATE txn_accounts SET balance = balance - 30 WHERE name = 'kim';
UPDATE txn_accounts SET balance = balance + 30 WHERE name = 'lee';
COMMIT;
SELECT * FROM txn_accounts ORDER BY name;

-- A transaction sees its own changes, and ROLLBACK undoes them.
START TRANSACTION;
INSERT INTO txn_accounts VALUES ('max', 5);
DELETE FROM txn_accounts WHERE name = 'kim';
UPDATE txn_accounts SET balance = 0;
SELECT * FROM txn_accounts ORDER BY name;
ROLLBACK;
SELECT * FROM txn_accounts ORDER BY name;

-- After an error nothing runs, and COMMIT rolls back.
BEGIN;
UPDATE txn_accounts SET balance = 0;
SELECT 1 / balance FROM txn_accounts;
SELECT 'refused' AS outcome;
COMMIT;
SELECT sum(balance) FROM txn_accounts;

-- Needless commands only warn.
COMMIT WORK;
ABORT;
BEGIN;
BEGIN TRANSACTION;
END;

-- Statements sent in one message are one transaction.
INSERT INTO txn_accounts VALUES ('ned', 1) \; SELECT 1 / (balance - 1) FROM txn_accounts WHERE name = 'ned';
SELECT count(*) FROM txn_accounts WHERE name = 'ned';

-- A savepoint undoes part of a transaction, recovers from an error, and can be used again.
BEGIN;
INSERT INTO txn_accounts VALUES ('kept', 1);
SAVEPOINT attempt;
INSERT INTO txn_accounts VALUES ('undone', 1);
ROLLBACK TO SAVEPOINT attempt;
INSERT INTO txn_accounts VALUES ('failed', 'much');
ROLLBACK TO attempt;
INSERT INTO txn_accounts VALUES ('released', 1);
RELEASE SAVEPOINT attempt;
COMMIT;
SELECT name FROM txn_accounts WHERE balance = 1 ORDER BY name;

-- Rolling back to a savepoint destroys the later ones.
BEGIN;
SAVEPOINT earlier;
DELETE FROM txn_accounts WHERE balance = 1;
SAVEPOINT later;
ROLLBACK TO earlier;
SELECT count(*) FROM txn_accounts;
ROLLBACK TO later;
ROLLBACK;
SAVEPOINT outside;

-- Definitions are transactional too.
BEGIN;
CREATE TABLE txn_fleeting (id integer);
ALTER TABLE txn_accounts ADD COLUMN note text;
TRUNCATE txn_accounts;
ROLLBACK;
SELECT * FROM txn_fleeting;
SELECT * FROM txn_accounts ORDER BY name;

-- Sequences are not.
CREATE SEQUENCE txn_numbers;
BEGIN;
SELECT nextval('txn_numbers');
ROLLBACK;
SELECT nextval('txn_numbers');
DROP SEQUENCE txn_numbers;

-- Modes. AND CHAIN starts the next transaction with the same ones.
BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SELECT current_setting('transaction_isolation') AS isolation, current_setting('transaction_read_only') AS read_only;
COMMIT AND CHAIN;
DELETE FROM txn_accounts;
ROLLBACK;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT balance FROM txn_accounts WHERE name = 'kim' FOR UPDATE;
SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
ROLLBACK;

-- SET is undone by ROLLBACK, and SET LOCAL by any end.
SET txn.mood = 'calm';
BEGIN;
SET txn.mood = 'cross';
ROLLBACK;
BEGIN;
SET LOCAL txn.mood = 'merry';
SHOW txn.mood;
COMMIT;
SHOW txn.mood;

-- A cursor sees the data as it was when it was declared, and ends with its transaction.
BEGIN;
DECLARE txn_names SCROLL CURSOR FOR SELECT name FROM txn_accounts ORDER BY name;
DELETE FROM txn_accounts;
FETCH 2 FROM txn_names;
MOVE 1 IN txn_names;
FETCH ALL FROM txn_names;
FETCH FIRST FROM txn_names;
ROLLBACK;
FETCH txn_names;
DECLARE txn_held CURSOR WITH HOLD FOR SELECT name FROM txn_accounts ORDER BY name DESC;
FETCH txn_held;
CLOSE txn_held;

DROP TABLE txn_accounts;
