-- Transactions and session state, which must follow a client to every shard.

-- case: txn-savepoints-reach-late-shards
BEGIN;
UPDATE customers SET tier = 11 WHERE customer_id = 1;
SAVEPOINT a;
UPDATE customers SET tier = 12 WHERE customer_id = 2;
SAVEPOINT b;
UPDATE customers SET tier = 13 WHERE customer_id BETWEEN 3 AND 9;
SAVEPOINT a;
UPDATE stock SET on_hand = 1000;
ROLLBACK TO a;
RELEASE a;
SELECT sum(tier), (SELECT sum(on_hand) FROM stock) FROM customers;
ROLLBACK TO a;
SELECT customer_id, tier FROM customers WHERE customer_id < 10 ORDER BY 1;
-- expect-error: 3B001
RELEASE b;
ROLLBACK;

-- case: txn-error-on-one-shard-aborts-all
BEGIN;
UPDATE customers SET tier = 9;
SAVEPOINT s;
-- expect-error: 22012
SELECT 1 / (customer_id - 77) FROM customers;
-- expect-error: 25P02
SELECT name FROM customers WHERE customer_id = 2;
-- expect-error: 25P02
SET work_mem = '5MB';
ROLLBACK TO s;
SELECT min(tier) FROM customers;
-- expect-error: 23514
UPDATE stock SET on_hand = on_hand - 30;
COMMIT;
SELECT sum(tier), (SELECT sum(on_hand) FROM stock) FROM customers;

-- case: txn-control-out-of-place
COMMIT;
ROLLBACK;
-- expect-error: 25P01
SAVEPOINT s;
-- expect-error: 25P01
COMMIT AND CHAIN;
-- expect-error: 25P01
LOCK TABLE orders;
SET LOCAL work_mem = '5MB';
START TRANSACTION ISOLATION LEVEL REPEATABLE READ;
BEGIN;
SELECT count(*) FROM orders;
COMMIT AND CHAIN;
SELECT DISTINCT current_setting('transaction_isolation') FROM customers;
-- expect-error: 25001
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
ABORT;
BEGIN;
LOCK TABLE orders, products IN SHARE MODE;
-- expect-error: 25001
VACUUM orders;
END;

-- case: txn-commits-on-every-shard
CREATE TABLE s_pair (customer_id bigint PRIMARY KEY, v int, UNIQUE (customer_id, v) DEFERRABLE);
SELECT create_distributed_table('s_pair', 'customer_id');
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO s_pair VALUES (1, 1);
INSERT INTO s_pair VALUES (2, 2);
INSERT INTO s_pair VALUES (3, 3), (4, 4), (5, 5), (6, 6);
SELECT sum(v) FROM s_pair;
COMMIT;
TABLE s_pair;
BEGIN ISOLATION LEVEL SERIALIZABLE;
UPDATE s_pair SET v = 0 WHERE customer_id = 2;
COMMIT;
BEGIN READ ONLY;
SELECT count(*) FROM s_pair a JOIN orders o ON o.order_id = a.v;
-- expect-error: 25006
DELETE FROM s_pair;
COMMIT;
DROP TABLE s_pair;

-- case: set-and-its-kin
SET app.user_name = 'O''Neil; --';
SELECT DISTINCT current_setting('app.user_name') FROM customers;
SELECT set_config('app.user_name', 'second', false);
SELECT current_setting('app.user_name') FROM customers WHERE customer_id = 2;
BEGIN;
SELECT set_config('app.user_name', 'local', true);
SAVEPOINT s;
SET app.user_name = 'undone';
ROLLBACK TO s;
SELECT DISTINCT current_setting('app.user_name') FROM customers;
COMMIT;
SHOW app.user_name;
SET application_name = 'shop';
SET work_mem TO '7MB';
-- expect-error: 22023
SET work_mem = 'plenty';
-- expect-error: 42704
SET no_such_setting = 1;
SELECT DISTINCT current_setting('work_mem'), current_setting('application_name') FROM customers;
SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY;
-- expect-error: 25006
UPDATE customers SET tier = 1;
RESET ALL;
SELECT DISTINCT current_setting('work_mem'), current_setting('app.user_name') FROM customers;

-- case: set-output-styles-change-no-value
SET DateStyle = 'SQL, DMY';
SET IntervalStyle = 'sql_standard';
SET TIME ZONE 'Asia/Kolkata';
SET extra_float_digits = -3;
SET bytea_output = 'escape';
SELECT min(created_at), max(created_at - '2026-06-01'), max(total::float8 / 7) * 1e9, max(ARRAY[created_at]), max(ARRAY[total::float8 / 7])::numeric[] FROM orders;
SELECT joined, name::bytea FROM customers WHERE joined < '02/03/2024' ORDER BY 1;
SET standard_conforming_strings = off;
SET escape_string_warning = off;
SELECT count(*), 'a\'; b' FROM customers WHERE name LIKE 'O\'Neil%';

-- case: set-input-styles-change-no-value
CREATE TYPE s_box AS (items int[], note xml);
CREATE TABLE s_words (word text, items text[], note xml);
SELECT create_distributed_table('s_words', 'word');
INSERT INTO s_words VALUES ('NULL', '{a,NULL,"NULL"}', 'a<b/>'), ('null', NULL, NULL), ('Null', '{}', '<c/>'), ('nulL', '{NULL}', 'd');
SET array_nulls = off;
SET xmloption = document;
SELECT word, items, items[2] IS NULL, note FROM s_words ORDER BY word COLLATE "C";
SELECT ROW(ARRAY[tier, NULL], xmlconcat(xmlelement(name a), xmlelement(name b)))::s_box, NULL::s_box, ROW(NULL, NULL)::s_box FROM customers ORDER BY customer_id LIMIT 3;
SELECT word FROM s_words WHERE word = ANY ('{NULL}');
SELECT word FROM s_words WHERE word = ANY ('{null,Null,nulL}') ORDER BY word COLLATE "C";
INSERT INTO s_words SELECT word || '2', items, note FROM s_words;
UPDATE s_words SET word = word || '3';
RESET ALL;
SELECT * FROM s_words ORDER BY word COLLATE "C";
DROP TABLE s_words;
DROP TYPE s_box;

-- case: set-input-styles-in-a-materialized-view-may-refuse
CREATE MATERIALIZED VIEW s_gaps AS SELECT customer_id, ARRAY[name, NULL] AS names FROM customers;
SET array_nulls = off;
REFRESH MATERIALIZED VIEW s_gaps;
SELECT count(names[2]) FROM s_gaps;
DROP MATERIALIZED VIEW s_gaps;

-- case: set-client-encoding
SET client_encoding = 'LATIN1';
SELECT name FROM customers WHERE customer_id % 10 IN (2, 3, 6) ORDER BY name LIMIT 30;
-- expect-error: 22P05
SELECT name FROM customers;
RESET client_encoding;

-- case: set-statement-timeout
SET statement_timeout = '200ms';
-- expect-error: 57014
SELECT count(pg_sleep(30)::text) FROM customers;
SET statement_timeout = 0;
SELECT count(*) FROM customers;

-- case: set-role-keeps-grants-and-policies
CREATE ROLE s_clerk;
-- Drover has made an admin who isn't a superuser a member already, which PostgreSQL remarks on.
SET client_min_messages = warning;
GRANT s_clerk TO CURRENT_USER;
RESET client_min_messages;
CREATE TABLE s_secret (customer_id bigint, owner name, pin int);
SELECT create_distributed_table('s_secret', 'customer_id');
INSERT INTO s_secret SELECT n, CASE WHEN n % 2 = 0 THEN 's_clerk' ELSE 'other' END, n FROM generate_series(1, 12) n;
ALTER TABLE s_secret ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON s_secret USING (owner = current_user);
GRANT SELECT (customer_id, owner) ON s_secret TO s_clerk;
CREATE VIEW s_counts AS SELECT status, count(*) FROM orders GROUP BY 1;
GRANT SELECT ON s_counts TO s_clerk;
SET ROLE s_clerk;
SELECT count(*), max(customer_id), current_user FROM s_secret;
SELECT count(*) FROM s_secret a JOIN s_secret b ON a.customer_id = b.customer_id + 2;
-- expect-error: 42501
SELECT sum(pin) FROM s_secret;
-- expect-error: 42501
SELECT count(*) FROM orders;
-- expect-error: 42501
TRUNCATE s_secret;
RESET ROLE;
SELECT count(*) FROM s_secret;
DROP VIEW s_counts;
DROP TABLE s_secret;
DROP ROLE s_clerk;

-- case: view-needs-its-own-grant
CREATE ROLE s_reader;
-- Drover has made an admin who isn't a superuser a member already, which PostgreSQL remarks on.
SET client_min_messages = warning;
GRANT s_reader TO CURRENT_USER;
RESET client_min_messages;
CREATE VIEW s_summary AS SELECT status, count(*) FROM orders GROUP BY 1;
CREATE VIEW s_hidden AS SELECT status, count(*) FROM orders GROUP BY 1;
GRANT SELECT ON s_summary, orders TO s_reader;
SET ROLE s_reader;
SELECT * FROM s_summary ORDER BY 1;
-- expect-error: 42501
SELECT * FROM s_hidden;
RESET ROLE;
REVOKE SELECT ON orders FROM s_reader;
DROP VIEW s_summary, s_hidden;
DROP ROLE s_reader;

-- case: prepared-statements
PREPARE one(bigint) AS SELECT name FROM customers WHERE customer_id = $1 ORDER BY 1;
EXECUTE one(1);
EXECUTE one(2);
EXECUTE one(1 + 2);
EXECUTE one('4');
EXECUTE one(4.6);
PREPARE page AS SELECT order_id, total FROM orders WHERE status = $1 AND order_id > $2 ORDER BY order_id LIMIT $3;
EXECUTE page('paid', 100, 3);
EXECUTE page('shipped', 1990, NULL);
-- expect-error: 42601
EXECUTE page('paid');
-- expect-error: 42P05
PREPARE one AS SELECT 1;
BEGIN;
PREPARE bump AS UPDATE customers SET tier = $1 WHERE country = $2;
EXECUTE bump(8, 'US');
ROLLBACK;
EXECUTE bump(8, 'nowhere');
SELECT name FROM pg_prepared_statements ORDER BY 1;
DEALLOCATE one;
-- expect-error: 26000
DEALLOCATE one;

-- case: temporary-tables
CREATE TEMP TABLE picks (id bigint);
INSERT INTO picks VALUES (1), (2), (3), (50);
SELECT name FROM customers JOIN picks ON id = customer_id ORDER BY 1;
CREATE TEMP TABLE totals AS SELECT status, sum(total) FROM orders GROUP BY 1;
TABLE totals ORDER BY 1;
CREATE TEMP TABLE customers (shadow int);
SELECT * FROM customers;
DISCARD TEMP;
SELECT count(*) FROM customers;

-- case: listen-and-notify
LISTEN news;
BEGIN;
UPDATE customers SET tier = tier WHERE customer_id < 9;
NOTIFY news, 'at commit';
COMMIT;
UNLISTEN *;
NOTIFY news, 'unheard';

-- case: cursor-forward
BEGIN;
DECLARE sorted CURSOR FOR SELECT order_id, status FROM orders ORDER BY created_at, order_id;
DECLARE keyed CURSOR FOR SELECT order_id FROM orders WHERE customer_id = 2 ORDER BY 1;
DECLARE loose NO SCROLL CURSOR FOR SELECT 1 AS one FROM customers;
FETCH 3 FROM sorted;
FETCH keyed;
UPDATE orders SET status = 'unseen';
MOVE 1990 IN sorted;
FETCH 150 loose;
SELECT count(*) FROM customers;
FETCH ALL FROM sorted;
FETCH NEXT FROM sorted;
FETCH ALL loose;
CLOSE sorted;
-- expect-error: 34000
FETCH sorted;
ROLLBACK;
-- expect-error: 25P01
DECLARE outside CURSOR FOR SELECT * FROM orders;

-- case: cursor-scroll-and-hold
BEGIN;
DECLARE both_ways SCROLL CURSOR WITH HOLD FOR SELECT customer_id, name FROM customers ORDER BY name;
DECLARE raw BINARY CURSOR FOR SELECT country, count(*) FROM customers GROUP BY 1 ORDER BY 1;
FETCH LAST FROM both_ways;
FETCH BACKWARD 2 FROM both_ways;
FETCH 2 FROM raw;
COMMIT;
FETCH ABSOLUTE 7 FROM both_ways;
-- expect-error: 34000
FETCH raw;
CLOSE ALL;
-- expect-error: 34000
FETCH both_ways;

-- case: cursor-current-row
BEGIN;
DECLARE mine CURSOR FOR SELECT order_id FROM orders WHERE customer_id = 2 ORDER BY 1 FOR UPDATE;
FETCH mine;
UPDATE orders SET note = 'here' WHERE CURRENT OF mine;
SELECT customer_id, order_id FROM orders WHERE note = 'here';
ROLLBACK;
