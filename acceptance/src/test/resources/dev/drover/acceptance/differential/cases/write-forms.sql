-- Writes that PostgreSQL runs as one statement, and Drover as several that must not see each other.

-- case: forms-with-writes-one-table-twice
CREATE TABLE f_two (id int PRIMARY KEY, org int NOT NULL, v int);
SELECT create_distributed_table('f_two', 'org');
INSERT INTO f_two SELECT g, g % 7, g FROM generate_series(1, 30) g;
WITH i AS (INSERT INTO f_two SELECT g, g % 7, 0 FROM generate_series(31, 40) g) UPDATE f_two SET v = v + 100 WHERE id > 25 RETURNING *;
WITH i AS (INSERT INTO f_two VALUES (41, 1, 0), (42, 2, 0), (43, 3, 0) RETURNING id) DELETE FROM f_two WHERE v = 0 AND id % 2 = 1 RETURNING id, (SELECT count(*) FROM i);
WITH a AS (UPDATE f_two SET v = -v WHERE v BETWEEN 1 AND 5 RETURNING id), b AS (UPDATE f_two SET v = 1000 WHERE v < 0 OR id = 20 RETURNING id) SELECT 'a', id FROM a UNION ALL SELECT 'b', id FROM b;
-- A row that both match is changed once.
WITH a AS (UPDATE f_two SET v = v + 1 WHERE id < 12 RETURNING id) UPDATE f_two SET v = v + 10 WHERE id < 16 AND (SELECT count(*) FROM a) > 0 RETURNING *;
WITH a AS (UPDATE f_two SET v = 7 WHERE id < 4 RETURNING id) DELETE FROM f_two WHERE id <= (SELECT max(id) + 1 FROM a) RETURNING *;
WITH d AS (DELETE FROM f_two WHERE id IN (5, 6) RETURNING *), i AS (INSERT INTO f_two SELECT id, org + 1, 55 FROM d RETURNING id) UPDATE f_two SET v = 66 WHERE id <= (SELECT max(id) + 1 FROM i) RETURNING *;
WITH m AS (UPDATE f_two SET org = org + 1 WHERE id BETWEEN 8 AND 12 RETURNING id) UPDATE f_two SET org = org + 2 WHERE id BETWEEN 10 AND (SELECT max(id) + 4 FROM m) RETURNING *;
WITH d AS (DELETE FROM f_two WHERE id > 40) INSERT INTO f_two VALUES (1, 5, 1), (2, 6, 2), (50, 1, 3) ON CONFLICT (id) DO UPDATE SET v = excluded.v RETURNING *;
-- expect-error: 21000
WITH u AS (UPDATE f_two SET v = 9 WHERE id < 4 RETURNING *) INSERT INTO f_two SELECT * FROM u ON CONFLICT (id) DO UPDATE SET v = 10;
WITH u AS (UPDATE f_two SET v = v + 9 WHERE id < 4), i AS (INSERT INTO f_two VALUES (1, 1, 0), (2, 2, 0), (51, 3, 0) ON CONFLICT (id) DO UPDATE SET v = f_two.v + 9) SELECT 1;
WITH u AS (INSERT INTO f_two VALUES (1, 4, 0), (2, 5, 0), (52, 6, 0) ON CONFLICT (id) DO UPDATE SET v = 0 RETURNING id) DELETE FROM f_two WHERE v = 0 AND (SELECT count(*) FROM u) > 0 RETURNING id;
WITH u AS (INSERT INTO f_two VALUES (1, 3, 0), (2, 4, 0), (20, 5, 0), (53, 6, 0) ON CONFLICT (id) DO UPDATE SET org = excluded.org RETURNING id) UPDATE f_two SET v = -5 WHERE id < 22 AND (SELECT count(*) FROM u) > 0 RETURNING id;
-- expect-error: 21000
INSERT INTO f_two VALUES (1, 1, 0), (2, 2, 0), (1, 6, 0) ON CONFLICT (id) DO UPDATE SET org = excluded.org;
WITH m AS (UPDATE f_two SET org = org + 1 WHERE id < 22 RETURNING id, (SELECT count(*) FROM stock)) DELETE FROM f_two WHERE id % 2 = 0 AND (SELECT count(*) FROM m) > 0 RETURNING id;
WITH i AS (INSERT INTO f_two VALUES (60, 1, 0), (61, 2, 0)) MERGE INTO f_two t USING generate_series(50, 62) g ON t.id = g WHEN MATCHED THEN UPDATE SET v = g;
BEGIN ISOLATION LEVEL REPEATABLE READ;
WITH i AS (INSERT INTO f_two SELECT g, g % 7, 0 FROM generate_series(70, 75) g) UPDATE f_two SET v = v + 1 WHERE id > 55;
WITH i AS (INSERT INTO f_two SELECT g, g % 7, 0 FROM generate_series(76, 79) g) UPDATE f_two SET v = v + 1 WHERE id > 55;
COMMIT;
WITH a AS (UPDATE f_two SET id = id + 100 WHERE id > 75 RETURNING id) UPDATE f_two SET v = -9 WHERE id > 72 AND (SELECT count(*) FROM a) > 0 RETURNING id;
SELECT * FROM f_two ORDER BY id;
DROP TABLE f_two;

-- case: forms-with-writes-twice-without-a-key
CREATE TABLE f_bare (k int, v int);
CREATE TABLE f_parted (k int, v int) PARTITION BY RANGE (v);
CREATE TABLE f_low PARTITION OF f_parted FOR VALUES FROM (0) TO (10);
CREATE TABLE f_high PARTITION OF f_parted DEFAULT;
CREATE TABLE f_copied (k int, v int);
SELECT create_distributed_table('f_bare', 'k');
SELECT create_distributed_table('f_parted', 'k');
SELECT create_reference_table('f_copied');
WITH a AS (INSERT INTO f_bare SELECT g % 9, g % 4 FROM generate_series(1, 40) g), b AS (INSERT INTO f_copied VALUES (1, 1), (2, 2)) INSERT INTO f_parted SELECT g, g FROM generate_series(1, 20) g;
WITH i AS (INSERT INTO f_bare SELECT * FROM f_bare WHERE v = 1) DELETE FROM f_bare WHERE v < 2 RETURNING *;
WITH a AS (UPDATE f_bare SET v = v + 1 WHERE k < 5 RETURNING k) UPDATE f_bare SET v = v * 10 WHERE k > (SELECT min(k) FROM a) RETURNING *;
WITH a AS (DELETE FROM f_bare WHERE k < 3 RETURNING k) UPDATE f_bare SET v = 0 WHERE k <= (SELECT max(k) + 1 FROM a) RETURNING *;
WITH a AS (UPDATE f_low SET v = v + 1 WHERE v < 5 RETURNING k), b AS (INSERT INTO f_high VALUES (1, 50), (2, 50), (3, 50)) DELETE FROM f_parted WHERE v % 2 = 0 AND (SELECT count(*) FROM a) > 0 RETURNING *;
WITH a AS (UPDATE f_bare SET k = k + 1 WHERE k % 2 = 0 RETURNING k) UPDATE f_bare SET k = k + 20 WHERE (SELECT count(*) FROM a) > 0 RETURNING *;
WITH a AS (UPDATE f_parted SET v = v + 10 WHERE v < 8 RETURNING k) UPDATE f_parted SET k = k + 1 WHERE (SELECT count(*) FROM a) > 0 RETURNING *;
-- Rows of different shards have the same ctids.
CREATE TABLE f_even (k int, v int);
SELECT create_distributed_table('f_even', 'k');
INSERT INTO f_even SELECT g, 0 FROM generate_series(1, 60) g;
SET drover.pushdown = off;
WITH a AS (DELETE FROM f_even WHERE k % 3 = 0 RETURNING k) UPDATE f_even SET v = 1 WHERE (SELECT count(*) FROM a) > 0 RETURNING k;
RESET drover.pushdown;
WITH a AS (DELETE FROM f_even WHERE k % 2 = 0 RETURNING k) UPDATE f_even SET v = 2 WHERE (SELECT count(*) FROM a) > 0 RETURNING k;
DROP TABLE f_even;
WITH a AS (INSERT INTO f_copied SELECT k, v FROM f_bare) UPDATE f_copied SET v = -1 RETURNING *;
SELECT * FROM f_bare UNION ALL SELECT * FROM f_parted UNION ALL SELECT * FROM f_copied;
DROP TABLE f_bare, f_parted, f_copied;

-- case: forms-with-changes-a-partitioned-key-twice
CREATE TABLE f_dated (k int, d int, v int, PRIMARY KEY (k, d)) PARTITION BY RANGE (d);
CREATE TABLE f_old PARTITION OF f_dated FOR VALUES FROM (0) TO (10);
CREATE TABLE f_new PARTITION OF f_dated DEFAULT;
SELECT create_distributed_table('f_dated', 'k');
INSERT INTO f_dated SELECT g, g, 0 FROM generate_series(1, 15) g;
WITH a AS (UPDATE f_dated SET d = d + 5 WHERE k % 2 = 0 RETURNING k) UPDATE f_dated SET v = 1 WHERE (SELECT count(*) FROM a) > 0 RETURNING *;
WITH a AS (DELETE FROM f_dated WHERE k % 3 = 0 RETURNING k) UPDATE f_dated SET v = 2 WHERE (SELECT count(*) FROM a) > 0 RETURNING *;
TABLE f_dated;
DROP TABLE f_dated;

-- case: forms-with-writes-twice-in-the-shop
BEGIN;
WITH a AS (UPDATE orders SET note = 'first' WHERE order_id % 5 = 0 RETURNING order_id) UPDATE orders SET note = 'second' WHERE order_id % 3 = 0 AND (SELECT count(*) FROM a) > 0 RETURNING order_id;
SELECT note, count(*) FROM orders GROUP BY 1;
ROLLBACK;

-- case: forms-with-writes-parent-and-child
CREATE TABLE f_parent (id int PRIMARY KEY, v int);
CREATE TABLE f_child (id int REFERENCES f_parent ON DELETE CASCADE ON UPDATE CASCADE, v int);
SELECT create_distributed_table('f_parent', 'id');
SELECT create_distributed_table('f_child', 'id');
WITH p AS (INSERT INTO f_parent SELECT g, 0 FROM generate_series(1, 9) g RETURNING *) INSERT INTO f_child TABLE p;
WITH p AS (UPDATE f_parent SET v = 1 WHERE id > 3 RETURNING id) UPDATE f_child SET v = 2 WHERE id IN (TABLE p) RETURNING *;
WITH c AS (DELETE FROM f_child WHERE id < 6 RETURNING id) DELETE FROM f_parent WHERE id IN (TABLE c) RETURNING *;
DROP TABLE f_child, f_parent;

-- case: forms-need-only-the-rights-of-one-server
CREATE ROLE f_clerk;
SET client_min_messages = warning;
GRANT f_clerk TO CURRENT_USER;
RESET client_min_messages;
CREATE TABLE f_users (org int NOT NULL, email text UNIQUE, n int, secret int DEFAULT 0);
SELECT create_distributed_table('f_users', 'org');
CREATE VIEW f_people AS SELECT n AS visits, email AS address, org FROM f_users;
INSERT INTO f_users SELECT g, 'e' || g, 0 FROM generate_series(1, 12) g;
ALTER TABLE f_users ENABLE ROW LEVEL SECURITY;
CREATE POLICY open ON f_users USING (secret = 0);
GRANT INSERT, UPDATE (n, email), SELECT (email, n) ON f_users TO f_clerk;
GRANT ALL ON f_people TO f_clerk;
SET ROLE f_clerk;
INSERT INTO f_users VALUES (2, 'e1', 1), (3, 'new', 2), (4, 'e2', 3), (5, 'e3', 4), (6, NULL, 5), (6, NULL, 6) ON CONFLICT (email) DO UPDATE SET n = excluded.n RETURNING email, n;
INSERT INTO f_users SELECT g + 1, 'e' || g, g FROM generate_series(5, 30) g ON CONFLICT ON CONSTRAINT f_users_email_key DO UPDATE SET n = f_users.n + excluded.n;
INSERT INTO f_people AS p VALUES (1, 'e4', 9), (2, 'e5', 1), (3, 'other', 2), (4, 'e6', 3) ON CONFLICT (address) DO UPDATE SET visits = p.visits + excluded.visits WHERE p.org <> 5 RETURNING *;
-- expect-error: 21000
INSERT INTO f_people VALUES (1, 'e4', 9), (2, 'twice', 1), (3, 'e5', 2), (4, 'twice', 3) ON CONFLICT (address) DO UPDATE SET visits = 0 WHERE f_people.visits > 100;
-- expect-error: 21000
INSERT INTO f_users VALUES (9, 'e1', 1), (8, 'e1!', 1) ON CONFLICT (email) DO UPDATE SET email = f_users.email || '!';
INSERT INTO f_users VALUES (9, 'e1', 1), (8, 'e1', 2) ON CONFLICT (email) DO UPDATE SET email = f_users.email || '!' RETURNING email, n;
RESET ROLE;
SELECT * FROM f_users;
DROP VIEW f_people;
DROP TABLE f_users;
DROP ROLE f_clerk;

-- case: forms-merge-on-other-columns-than-the-key
CREATE TABLE f_merged (id int PRIMARY KEY, org int NOT NULL, email text UNIQUE, v int);
SELECT create_distributed_table('f_merged', 'org');
CREATE TEMP TABLE f_staged AS SELECT g AS id, 'e' || g AS email, g * 2 AS v FROM generate_series(15, 26) g;
MERGE INTO f_merged t USING generate_series(1, 12) g ON t.id = g WHEN NOT MATCHED THEN INSERT VALUES (g, g % 5, 'e' || g, 0);
MERGE INTO f_merged t USING (VALUES ('e1', 4, 101), ('e2', 1, 102), ('x', 2, 103), ('y', 3, 104)) s (email, org, id) ON t.email = s.email WHEN MATCHED THEN UPDATE SET v = s.id WHEN NOT MATCHED THEN INSERT (email, id, org) VALUES (email, id, org);
MERGE INTO f_merged t USING customers c ON t.id = c.customer_id AND c.customer_id < 20 WHEN MATCHED AND t.id % 4 = 0 THEN DELETE WHEN NOT MATCHED AND c.customer_id >= 20 THEN DO NOTHING WHEN NOT MATCHED AND c.customer_id % 2 = 0 THEN INSERT VALUES (c.customer_id, 7, NULL, c.tier) WHEN MATCHED THEN UPDATE SET v = v + 1 WHEN NOT MATCHED THEN INSERT VALUES (c.customer_id, 100 / (c.customer_id - 3), DEFAULT, (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id));
MERGE INTO f_merged USING f_staged s ON f_merged.id = s.id WHEN MATCHED THEN UPDATE SET email = s.email WHEN NOT MATCHED THEN INSERT VALUES (id, '3', email, v);
WITH more AS (SELECT generate_series(25, 30) AS id) MERGE INTO f_merged t USING more LEFT JOIN f_staged s USING (id) ON t.id = more.id WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT (v, org, id) VALUES (s.v, more.id + 1, more.id);
MERGE INTO f_merged t USING generate_series(20, 36) g ON t.id = g WHEN MATCHED THEN UPDATE SET org = org + g WHEN NOT MATCHED THEN INSERT VALUES (g, g);
-- ON has the key, and another is inserted.
MERGE INTO f_merged t USING generate_series(1, 12) g ON t.org = g WHEN MATCHED THEN UPDATE SET v = -g WHEN NOT MATCHED THEN INSERT VALUES (200 + g, g + 1, NULL, g);
-- The source is the target itself.
MERGE INTO f_merged t USING f_merged s ON t.id = s.id + 1 WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT VALUES (s.id + 1, s.id, NULL, s.v);
-- expect-error: 21000
MERGE INTO f_merged t USING (VALUES (1), (1), (500)) s (id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = 0 WHEN NOT MATCHED THEN INSERT VALUES (id, id);
-- expect-error: 23505
MERGE INTO f_merged t USING generate_series(1, 6) g ON t.id = 600 WHEN NOT MATCHED THEN INSERT VALUES (600, g);
-- expect-error: 23502
MERGE INTO f_merged t USING generate_series(700, 701) g ON t.id = g WHEN NOT MATCHED THEN INSERT (id) VALUES (g);
MERGE INTO f_merged t USING (SELECT 1 WHERE false) s (id) ON t.id = s.id WHEN NOT MATCHED THEN INSERT VALUES (id, id);
WITH i AS (INSERT INTO f_merged VALUES (800, 1, NULL, 0), (801, 2, NULL, 1)) MERGE INTO f_merged t USING generate_series(0, 1) g ON t.v = g AND t.id >= 800 WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (802 + g, 3 + g);
WITH wanted AS (SELECT g AS id, g % 4 AS org FROM generate_series(1, 40) g), d AS (DELETE FROM f_merged WHERE id NOT IN (SELECT id FROM wanted) AND id < 210) MERGE INTO f_merged t USING wanted w ON t.id = w.id WHEN MATCHED THEN UPDATE SET v = 1 WHEN NOT MATCHED THEN INSERT VALUES (w.id, w.org);
WITH u AS (UPDATE f_merged SET v = 2 WHERE id > 100) MERGE INTO f_merged t USING (VALUES (1, 1), (41, 2), (42, 3), (43, 4)) w (id, org) ON t.id = w.id AND t.org = w.org WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (w.id, w.org);
BEGIN ISOLATION LEVEL REPEATABLE READ;
MERGE INTO f_merged t USING stock s ON t.id = s.product_id WHEN MATCHED THEN UPDATE SET v = on_hand WHEN NOT MATCHED AND product_id < 60 THEN INSERT VALUES (product_id, on_hand);
COMMIT;
WITH taken AS (DELETE FROM f_staged WHERE id > 20 RETURNING *) INSERT INTO f_merged SELECT id + 900, v, email || '!' FROM taken;
SELECT * FROM f_merged ORDER BY id;
DROP TABLE f_merged;
DROP TABLE f_staged;

-- case: forms-merge-draws-keys-once
CREATE TABLE f_drawn (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email text, n int DEFAULT 0);
CREATE TABLE f_random (id uuid DEFAULT gen_random_uuid(), email text);
SELECT create_distributed_table('f_drawn', 'id');
SELECT create_distributed_table('f_random', 'id');
MERGE INTO f_drawn t USING (SELECT 'e' || g AS email FROM generate_series(1, 9) g) s ON t.email = s.email WHEN NOT MATCHED THEN INSERT (email) VALUES (s.email);
MERGE INTO f_drawn t USING unnest(ARRAY['e1', 'same', 'same', 'e2', NULL]) e ON email = e WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED AND e IS NULL THEN INSERT DEFAULT VALUES WHEN NOT MATCHED THEN INSERT VALUES (DEFAULT, e);
SELECT currval(pg_get_serial_sequence('f_drawn', 'id'));
SELECT email, count(*), sum(n), max(max(id)) OVER () FROM f_drawn GROUP BY 1;
MERGE INTO f_random t USING generate_series(1, 40) g ON t.email = g::text WHEN NOT MATCHED AND random() < 0.5 THEN INSERT (email) VALUES (g) WHEN NOT MATCHED THEN INSERT VALUES (gen_random_uuid(), g);
MERGE INTO f_random t USING generate_series(30, 50) g ON t.email = g::text WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (email) VALUES (g);
MERGE INTO f_random t USING (VALUES ('{1,60}'::text[]), ('{61}')) v (list) CROSS JOIN unnest(v.list) u (e) ON t.email = u.e WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (email) VALUES (u.e);
SELECT email FROM f_random;
DROP TABLE f_drawn, f_random;

-- case: forms-merge-into-the-shop
BEGIN;
MERGE INTO customers t USING (SELECT name, customer_id + 1000 AS id FROM customers WHERE customer_id % 9 = 0 UNION ALL SELECT 'new ' || g, 2000 + g FROM generate_series(1, 20) g) s ON t.name = s.name WHEN MATCHED THEN UPDATE SET tier = 3 WHEN NOT MATCHED THEN INSERT (customer_id, name, email, tier, joined) VALUES (s.id, s.name, s.id, 1, '2026-01-01');
SELECT customer_id, name, tier FROM customers;
ROLLBACK;

-- case: forms-cursor-over-several-shards-has-a-current-row
BEGIN;
DECLARE walk CURSOR FOR SELECT order_id, total FROM orders o WHERE order_id <= 12 ORDER BY 1 FOR UPDATE;
SAVEPOINT early;
-- expect-error: 24000
UPDATE orders SET note = 'none' WHERE CURRENT OF walk;
ROLLBACK TO early;
FETCH walk;
UPDATE orders SET note = 'first' WHERE CURRENT OF walk RETURNING order_id;
UPDATE orders SET note = note || ' again' WHERE CURRENT OF walk RETURNING order_id, note;
FETCH 3 FROM walk;
SAVEPOINT undone;
UPDATE orders SET note = 'undone' WHERE CURRENT OF walk;
ROLLBACK TO undone;
UPDATE orders SET note = 'fourth' WHERE CURRENT OF walk;
MOVE 2 IN walk;
UPDATE orders SET note = 'sixth' WHERE CURRENT OF walk;
FETCH ABSOLUTE 12 FROM walk;
UPDATE orders SET note = 'last' WHERE CURRENT OF walk;
FETCH walk;
SAVEPOINT late;
-- expect-error: 24000
UPDATE orders SET note = 'none' WHERE CURRENT OF walk;
ROLLBACK TO late;
CLOSE walk;
DECLARE walk CURSOR FOR SELECT order_id FROM orders WHERE customer_id = (2) ORDER BY 1 FOR UPDATE;
CLOSE walk;
DECLARE walk BINARY CURSOR FOR SELECT order_id FROM orders WHERE order_id > 20 ORDER BY order_id LIMIT 3 FOR UPDATE SKIP LOCKED;
FETCH 2 FROM walk;
UPDATE orders SET note = 'limited' WHERE CURRENT OF walk;
SELECT order_id, note FROM orders WHERE order_id < 30;
ROLLBACK;
CREATE TABLE f_walked (k text, v int) PARTITION BY LIST (v);
CREATE TABLE f_ones PARTITION OF f_walked FOR VALUES IN (1);
CREATE TABLE f_others PARTITION OF f_walked DEFAULT;
SELECT create_distributed_table('f_walked', 'k');
INSERT INTO f_walked SELECT 'é' || g, g % 2 FROM generate_series(1, 8) g;
BEGIN;
DECLARE walk CURSOR FOR SELECT FROM f_walked WHERE k LIKE '%3' FOR SHARE;
FETCH walk;
DELETE FROM f_walked WHERE CURRENT OF walk RETURNING *;
COMMIT;
TABLE f_walked;
DROP TABLE f_walked;

-- case: forms-current-row-with-other-tables-may-refuse
BEGIN;
DECLARE mine CURSOR FOR SELECT order_id FROM orders WHERE customer_id = 2 ORDER BY 1 FOR UPDATE;
FETCH mine;
UPDATE orders SET note = (SELECT count(*) FROM customers) WHERE CURRENT OF mine RETURNING note;
ROLLBACK;

-- case: forms-a-function-name-stands-for-its-value
CREATE TABLE f_values (id int PRIMARY KEY, org int NOT NULL, note text);
SELECT create_distributed_table('f_values', 'org');
MERGE INTO f_values t USING jsonb_array_elements('[1, 2, 3, 4]') e ON t.id = e::int WHEN NOT MATCHED THEN INSERT VALUES (e::int, e.value::int, e::text);
MERGE INTO f_values t USING jsonb_array_elements((SELECT jsonb_agg(jsonb_build_object('id', id + 2)) FROM f_values)) e ON t.id = (e ->> 'id')::int WHEN MATCHED THEN UPDATE SET note = e::text WHEN NOT MATCHED THEN INSERT VALUES ((e ->> 'id')::int, 7, e::text);
UPDATE f_values SET note = note || e::text FROM jsonb_array_elements((SELECT jsonb_agg(org) FROM f_values WHERE id < 4)) e WHERE id = e.value::int RETURNING e, note;
DELETE FROM f_values WHERE id::text IN (SELECT e::text FROM jsonb_array_elements(jsonb_build_array(2, 5, random())) e WHERE e::text <> note);
TABLE f_values;
DROP TABLE f_values;

-- case: forms-with-changes-a-key-through-a-view-may-refuse
CREATE ROLE f_viewer;
SET client_min_messages = warning;
GRANT f_viewer TO CURRENT_USER;
RESET client_min_messages;
CREATE TABLE f_hidden (id int PRIMARY KEY, org int NOT NULL, v int);
SELECT create_distributed_table('f_hidden', 'org');
INSERT INTO f_hidden SELECT g, g, 0 FROM generate_series(1, 9) g;
CREATE VIEW f_shown AS SELECT * FROM f_hidden;
GRANT ALL ON f_shown TO f_viewer;
SET ROLE f_viewer;
WITH a AS (UPDATE f_shown SET id = id + 10 WHERE org < 5 RETURNING id) UPDATE f_shown SET v = 1 WHERE (SELECT count(*) FROM a) > 0;
RESET ROLE;
TABLE f_hidden;
DROP VIEW f_shown;
DROP TABLE f_hidden;
DROP ROLE f_viewer;

-- case: forms-with-and-triggers-may-refuse
CREATE TABLE f_sales (org int, n int);
CREATE TABLE f_sums (org int, n int);
SELECT create_distributed_table('f_sales', 'org');
SELECT create_distributed_table('f_sums', 'org');
CREATE FUNCTION f_add() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE f_sums SET n = n + NEW.n WHERE org = NEW.org; RETURN NULL; END';
CREATE TRIGGER adds AFTER INSERT ON f_sales FOR EACH ROW EXECUTE FUNCTION f_add();
INSERT INTO f_sums SELECT g, 1 FROM generate_series(1, 6) g;
WITH s AS (INSERT INTO f_sales SELECT g, 1 FROM generate_series(1, 6) g) UPDATE f_sums SET n = n * 10;
WITH s AS (INSERT INTO f_sales SELECT g, 1 FROM generate_series(7, 12) g RETURNING org) INSERT INTO f_sums SELECT org, 0 FROM s;
-- expect-error: 21000
WITH u AS (UPDATE f_sums SET n = 0 WHERE org < 4 RETURNING org) MERGE INTO f_sums t USING u ON t.org = u.org + 1 WHEN MATCHED THEN DELETE;
TABLE f_sums;
DROP TABLE f_sales, f_sums;
DROP FUNCTION f_add;

-- case: forms-code-sets-constraints-that-change-nothing
CREATE TABLE f_members (org int NOT NULL, email text UNIQUE);
CREATE TABLE f_plans (n int);
SELECT create_distributed_table('f_members', 'org');
SELECT create_reference_table('f_plans');
CREATE FUNCTION f_join(o int, e text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    SET CONSTRAINTS ALL DEFERRED; INSERT INTO f_members VALUES (o, e); SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL IMMEDIATE;
END $$;
CREATE FUNCTION f_plan() RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO f_plans VALUES (1); SET CONSTRAINTS ALL IMMEDIATE; END';
BEGIN;
SELECT f_join(1, 'a');
SELECT f_join(2, 'b');
INSERT INTO f_members SELECT g, g FROM generate_series(1, 9) g;
SELECT f_plan();
SELECT f_join(3, 'c');
COMMIT;
SELECT f_join(1, 'd');
SELECT f_join(1, 'e');
SELECT f_join(1, 'f');
-- expect-error: 23505
SELECT f_join(2, 'a');
-- expect-error: 23505
SELECT f_join(3, 'e');
SELECT f_plan();
SELECT * FROM f_members, f_plans;
DROP FUNCTION f_join, f_plan;
DROP TABLE f_members, f_plans;
