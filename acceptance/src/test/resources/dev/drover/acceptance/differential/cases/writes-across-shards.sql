-- Writes that reach several shards. A case that changes the shop's tables rolls back.

-- case: across-insert-keys-that-postgres-works-out
CREATE TABLE w_expr (id int PRIMARY KEY DEFAULT 40 + 2, v text);
SELECT create_distributed_table('w_expr', 'id');
INSERT INTO w_expr VALUES (1 + 1, 'sum'), (-3, 'minus'), (4.6, 'rounded'), (' 7 ', 'spaces'), ((8), 'parentheses'), ('9'::int2, 'cast'), (length('abcdefghijk'), 'call') RETURNING v, id;
INSERT INTO w_expr (v) VALUES ('default') RETURNING *;
INSERT INTO w_expr VALUES (DEFAULT, 'again'), (50, 'other') ON CONFLICT (id) DO UPDATE SET v = excluded.v RETURNING *;
INSERT INTO w_expr VALUES ((SELECT max(customer_id) FROM customers), 'subquery'), (60, (SELECT count(*) FROM orders));
WITH stock AS (SELECT 300 AS n) INSERT INTO w_expr VALUES ((SELECT n FROM stock), 'with'), (301, 'plain');
-- expect-error: 23505
INSERT INTO w_expr DEFAULT VALUES;
-- expect-error: 23502
INSERT INTO w_expr VALUES (NULL, 'x'), (70, 'y'), (71, 'z');
-- expect-error: 42804
INSERT INTO w_expr VALUES ('80'::text, 'x'), (81, 'y');
-- expect-error: 22003
INSERT INTO w_expr VALUES (4294967297, 'x'), (82, 'y'), (83, 'z');
-- expect-error: 42601
INSERT INTO w_expr VALUES (84, 'x'), (85), (86), (87);
SELECT * FROM w_expr ORDER BY id;
DROP TABLE w_expr;

-- case: across-insert-serial-and-identity-keys
CREATE TABLE w_serial (id serial PRIMARY KEY, v int);
CREATE TABLE w_identity (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v int);
SELECT create_distributed_table('w_serial', 'id');
SELECT create_distributed_table('w_identity', 'id');
INSERT INTO w_serial (v) VALUES (1), (2), (3), (4), (5) RETURNING *;
INSERT INTO w_serial (v) SELECT g FROM generate_series(6, 30) g RETURNING *;
INSERT INTO w_serial DEFAULT VALUES RETURNING id;
SELECT currval('w_serial_id_seq');
INSERT INTO w_identity (v) VALUES (1), (2), (3) RETURNING *;
INSERT INTO w_identity (v) SELECT customer_id FROM customers ORDER BY 1 DESC LIMIT 9 RETURNING *;
-- expect-error: 428C9
INSERT INTO w_identity VALUES (100, 1), (101, 1), (102, 1), (103, 1);
INSERT INTO w_identity OVERRIDING SYSTEM VALUE VALUES (100, 1), (101, 1), (102, 1), (103, 1);
-- stdin: 7
-- stdin: 8
COPY w_identity (v) FROM STDIN;
SELECT * FROM w_identity ORDER BY id;
DROP TABLE w_serial, w_identity;

-- case: across-insert-returning-order-with-skipped-rows
CREATE TABLE w_skip (customer_id bigint, n int, PRIMARY KEY (customer_id, n));
SELECT create_distributed_table('w_skip', 'customer_id');
INSERT INTO w_skip SELECT g, 1 FROM generate_series(1, 9) g;
INSERT INTO w_skip VALUES (1, 1), (2, 2), (3, 1), (4, 2), (1, 2), (5, 1), (6, 2), (3, 2), (7, 2) ON CONFLICT DO NOTHING RETURNING n, customer_id;
INSERT INTO w_skip SELECT 20 - g, 1 FROM generate_series(1, 15) g ON CONFLICT DO NOTHING RETURNING customer_id;
-- expect-error: 21000
INSERT INTO w_skip SELECT g % 5000, 1 FROM generate_series(1, 5001) g ON CONFLICT (customer_id, n) DO UPDATE SET n = 1;
DROP TABLE w_skip;

-- case: across-insert-select-keeps-types
CREATE TYPE w_mood AS ENUM ('calm', 'cross');
CREATE TYPE w_pair AS (a int, b text);
CREATE DOMAIN w_short AS varchar(3) NOT NULL;
CREATE TABLE w_typed (code varchar(4) PRIMARY KEY, m w_mood, p w_pair, tags text[], f float8, at timestamptz, s w_short, n int);
SELECT create_distributed_table('w_typed', 'code');
SET extra_float_digits = -5;
INSERT INTO w_typed SELECT order_id, 'cross', ROW(1, note)::w_pair, tags, order_id / 7.0::float8, created_at, 'abc', NULL FROM orders WHERE order_id <= 40;
RESET extra_float_digits;
INSERT INTO w_typed (code, s) SELECT 'x' || g || '      ', 'a' FROM generate_series(1, 9) g;
-- expect-error: 22001
INSERT INTO w_typed (code, s) SELECT 'y' || g, 'abcd' FROM generate_series(1, 9) g;
-- expect-error: 22001
INSERT INTO w_typed (code, s) VALUES ('toolong' || 1, 'a'), ('b', 'b'), ('c', 'c');
SELECT * FROM w_typed ORDER BY code;
DROP TABLE w_typed;
DROP TYPE w_mood, w_pair;
DROP DOMAIN w_short;

-- case: across-insert-select-does-not-see-itself
CREATE TABLE w_grow (customer_id bigint, pad text);
SELECT create_distributed_table('w_grow', 'customer_id');
INSERT INTO w_grow SELECT g, repeat('x', 200) FROM generate_series(1, 10000) g;
INSERT INTO w_grow SELECT customer_id + 1, pad FROM w_grow;
INSERT INTO w_grow SELECT * FROM w_grow;
INSERT INTO w_grow SELECT customer_id + 1, pad FROM w_grow WHERE false;
SELECT count(*), sum(customer_id) FROM w_grow;
TRUNCATE w_grow;
SELECT count(*) FROM w_grow;
DROP TABLE w_grow;

-- case: across-insert-select-by-key
CREATE TABLE w_sum (customer_id bigint, n bigint);
SELECT create_distributed_table('w_sum', 'customer_id');
INSERT INTO w_sum SELECT customer_id, count(*) FROM orders GROUP BY 1;
INSERT INTO w_sum SELECT c.customer_id, o.order_id FROM customers c LEFT JOIN orders o USING (customer_id) WHERE c.tier = 1;
INSERT INTO w_sum SELECT customer_id, row_number() OVER (ORDER BY customer_id) FROM customers;
INSERT INTO w_sum SELECT c.customer_id, o.order_id FROM customers c JOIN orders o ON o.order_id = c.customer_id;
INSERT INTO w_sum SELECT customer_id, (SELECT count(*) FROM orders) FROM customers;
WITH big AS (SELECT * FROM orders WHERE total > 100) INSERT INTO w_sum SELECT order_id, customer_id FROM big;
INSERT INTO w_sum SELECT * FROM unnest(ARRAY[1, 2, 3, 4], ARRAY[5, 6, 7, 8]) RETURNING *;
SELECT count(*), sum(customer_id * n) FROM w_sum;
DROP TABLE w_sum;

-- case: across-update-and-delete-with-any-input
BEGIN;
UPDATE customers SET tier = coalesce(tier, 0) + 1 WHERE country IS NOT NULL;
UPDATE orders o SET note = c.name FROM customers c WHERE c.customer_id = o.customer_id AND c.tier = 2;
UPDATE orders o SET note = c.name FROM customers c WHERE c.customer_id = o.order_id AND c.tier = 3;
UPDATE orders SET total = (SELECT avg(total) FROM orders) WHERE order_id % 50 = 0;
UPDATE customers c SET tier = (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id) WHERE customer_id % 3 = 0;
UPDATE stock s SET on_hand = (SELECT count(*) FROM order_items i WHERE i.product_id = s.product_id);
UPDATE order_items i SET quantity = v.q FROM (VALUES (1, 7), (2, 8)) v(p, q) WHERE v.p = i.product_id;
DELETE FROM order_items i USING stock s, products p WHERE s.product_id = i.product_id AND p.product_id = s.product_id AND s.on_hand % 7 = 0;
DELETE FROM orders WHERE order_id IN (SELECT order_id FROM orders ORDER BY total DESC NULLS LAST, order_id LIMIT 5);
DELETE FROM orders WHERE customer_id IN (SELECT customer_id FROM customers ORDER BY email LIMIT 2);
DELETE FROM orders WHERE customer_id NOT IN (SELECT order_id FROM orders WHERE order_id % 40 <> 0) AND EXISTS (SELECT FROM stock WHERE on_hand > 3);
WITH top AS (SELECT status, max(total) AS m FROM orders GROUP BY 1) UPDATE orders o SET note = 'top' FROM top WHERE top.status = o.status AND top.m = o.total;
UPDATE customers SET name = (SELECT gen_random_uuid()::text);
SELECT count(DISTINCT name), sum(tier * customer_id) FROM customers;
SELECT count(*), sum(total), md5(string_agg(note, ',' ORDER BY order_id)) FROM orders;
SELECT count(*), sum(quantity) FROM order_items;
SELECT * FROM stock ORDER BY 1;
DELETE FROM order_items WHERE line_no = 1 AND order_id = 29 RETURNING *;
ROLLBACK;

-- case: across-write-with-home-and-temporary-tables
CREATE TABLE w_home (customer_id bigint, n bigint);
CREATE TEMPORARY TABLE w_temp (customer_id bigint);
INSERT INTO w_home SELECT customer_id, count(*) FROM orders GROUP BY 1;
INSERT INTO w_temp SELECT customer_id FROM customers WHERE tier = 1;
DELETE FROM w_home h USING customers c WHERE c.customer_id = h.customer_id AND c.tier = 2;
BEGIN;
UPDATE customers c SET tier = h.n FROM w_home h WHERE h.customer_id = c.customer_id;
UPDATE customers SET tier = 0 WHERE customer_id IN (SELECT customer_id FROM w_temp);
SELECT sum(tier * customer_id) FROM customers;
ROLLBACK;
CREATE TABLE w_made AS SELECT status, count(*), array_agg(DISTINCT customer_id % 3) FROM orders GROUP BY 1;
SELECT * FROM w_made ORDER BY 1;
DROP TABLE w_temp;
DROP TABLE w_home, w_made;

-- case: across-write-in-with
CREATE TABLE w_live (customer_id bigint PRIMARY KEY, tags text[]);
CREATE TABLE w_archive (customer_id bigint PRIMARY KEY, tags text[]);
SELECT create_distributed_table('w_live', 'customer_id');
SELECT create_distributed_table('w_archive', 'customer_id');
INSERT INTO w_live SELECT g, ARRAY[g::text, NULL] FROM generate_series(1, 30) g;
WITH gone AS (DELETE FROM w_live WHERE customer_id % 3 = 0 RETURNING *) INSERT INTO w_archive SELECT * FROM gone;
WITH gone(id) AS (DELETE FROM w_live WHERE customer_id < 9 RETURNING customer_id + 1) SELECT sum(id), (SELECT count(*) FROM w_live) FROM gone;
WITH a AS (UPDATE w_live SET tags = '{}'), b AS (INSERT INTO w_archive SELECT customer_id + 100, tags FROM w_live RETURNING 1) SELECT count(*) FROM b;
WITH changed AS (UPDATE w_live SET tags = '{old}' WHERE customer_id > 25 RETURNING customer_id) INSERT INTO w_live SELECT g, '{new}' FROM generate_series(26, 33) g WHERE g NOT IN (SELECT customer_id FROM changed);
WITH gone AS (DELETE FROM w_live WHERE customer_id > 31) INSERT INTO w_archive SELECT customer_id + 200, '{late}' FROM w_live WHERE customer_id > 29;
SELECT * FROM w_live ORDER BY 1;
SELECT * FROM w_archive ORDER BY 1;
COPY (DELETE FROM w_archive WHERE customer_id + 0 = 3 RETURNING *) TO STDOUT;
DROP TABLE w_live, w_archive;

-- case: across-merge
CREATE TABLE w_merge (customer_id bigint PRIMARY KEY, n bigint);
SELECT create_distributed_table('w_merge', 'customer_id');
MERGE INTO w_merge t USING customers c ON t.customer_id = c.customer_id WHEN NOT MATCHED AND c.tier = 1 THEN INSERT VALUES (c.customer_id, 0);
MERGE INTO w_merge t USING (SELECT order_id AS id, customer_id FROM orders WHERE order_id < 90) s ON s.id = t.customer_id WHEN MATCHED AND s.id % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.customer_id WHEN NOT MATCHED THEN INSERT VALUES (s.id, -1);
MERGE INTO w_merge t USING (VALUES (1, 5), (500, 6), (501, 7), (502, 8)) s(id, n) ON t.customer_id = s.id WHEN MATCHED THEN UPDATE SET n = s.n WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.n);
MERGE INTO w_merge t USING stock s ON t.n = s.product_id WHEN MATCHED THEN UPDATE SET n = s.on_hand;
SELECT * FROM w_merge ORDER BY 1;
DROP TABLE w_merge;

-- case: across-update-moves-rows
CREATE TABLE w_move (customer_id bigint PRIMARY KEY, v int, tags text[], twice int GENERATED ALWAYS AS (v * 2) STORED, memo varchar(5) DEFAULT 'none');
SELECT create_distributed_table('w_move', 'customer_id');
INSERT INTO w_move SELECT g, g, ARRAY[g::text] FROM generate_series(1, 40) g;
UPDATE w_move SET customer_id = customer_id + 100, v = v + 1, memo = 'moved';
UPDATE w_move m SET (customer_id, memo) = (7, DEFAULT) WHERE customer_id = 101 RETURNING m.*;
UPDATE w_move SET customer_id = 102, v = 0 WHERE v = 3 RETURNING *;
UPDATE w_move SET customer_id = customer_id + (SELECT max(customer_id) FROM w_move) WHERE v % 2 = 0;
-- expect-error: 23505
UPDATE w_move SET customer_id = 108 WHERE v IN (5, 7);
-- expect-error: 23502
UPDATE w_move SET customer_id = NULL WHERE v IN (5, 7, 9);
SELECT * FROM w_move ORDER BY 1;
DROP TABLE w_move;

-- case: across-update-draws-volatile-keys
CREATE TABLE y_t (id serial PRIMARY KEY, v int);
CREATE TABLE y_c (id int REFERENCES y_t, w int);
CREATE TABLE y_i (id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, v int);
CREATE TABLE y_s (name varchar(5) PRIMARY KEY, v int);
SELECT create_distributed_table('y_t', 'id'), create_distributed_table('y_c', 'id'), create_distributed_table('y_i', 'id'), create_distributed_table('y_s', 'name');
INSERT INTO y_t (v) SELECT n FROM generate_series(1, 20) n;
INSERT INTO y_i (v) SELECT n FROM generate_series(1, 20) n;
INSERT INTO y_s SELECT 'k' || n, n FROM generate_series(1, 20) n;
INSERT INTO y_c SELECT n, n FROM generate_series(1, 5) n;
UPDATE y_t SET id = DEFAULT WHERE v = 10 RETURNING *;
UPDATE y_t SET (id, v) = (nextval('y_t_id_seq'), -1) WHERE v = 11 RETURNING v;
UPDATE y_i SET id = DEFAULT WHERE v = 3 RETURNING id;
UPDATE y_i SET id = DEFAULT;
SELECT min(id), max(id), count(*) FROM y_i;
UPDATE y_i i SET id = i.id + 100 + floor(random()), v = c.w FROM y_c c WHERE c.w = i.v;
WITH m AS (UPDATE y_t SET id = id + 100 + floor(random()) WHERE v > 15 RETURNING id) SELECT sum(id) FROM m;
-- expect-error: 23503
UPDATE y_t SET id = id + 5000 + floor(random());
-- expect-error: 23502
UPDATE y_t SET id = nullif(floor(random()), 0) WHERE v = 12;
-- expect-error: 22001
UPDATE y_s SET name = name || 'long' || floor(random());
UPDATE y_s SET name = name || 'x' || floor(random()) RETURNING *;
UPDATE y_s SET name = name || floor(random()) WHERE false AND random() < 1;
SELECT v FROM y_t;
DROP TABLE y_c, y_t, y_i, y_s;

-- case: across-write-in-steps-to-partitions
CREATE TABLE y_p (k int, d int, v int, PRIMARY KEY (k, d)) PARTITION BY RANGE (d);
CREATE TABLE y_p1 PARTITION OF y_p FOR VALUES FROM (0) TO (10);
CREATE TABLE y_p2 PARTITION OF y_p DEFAULT;
CREATE TABLE y_o (n int, m int);
SELECT create_distributed_table('y_p', 'k'), create_distributed_table('y_o', 'n');
INSERT INTO y_p SELECT n, n, 0 FROM generate_series(1, 20) n;
INSERT INTO y_o SELECT n, n + 3 FROM generate_series(1, 10) n;
UPDATE y_p SET d = d + 8 WHERE d IN (SELECT m FROM y_o) RETURNING *;
UPDATE y_p1 SET v = (SELECT max(m) FROM y_o) RETURNING *;
UPDATE y_p SET k = k + 50, d = d + 1 WHERE d IN (SELECT m FROM y_o);
MERGE INTO y_p p USING y_o o ON p.k = o.m WHEN MATCHED AND o.n > 5 THEN DELETE WHEN MATCHED THEN UPDATE SET v = o.n WHEN NOT MATCHED THEN INSERT VALUES (o.m, 0, 0);
MERGE INTO y_p p USING y_o o ON p.k = o.m WHEN NOT MATCHED THEN INSERT VALUES (o.m, 1, 1);
MERGE INTO y_o o USING y_p p ON p.d = o.m WHEN MATCHED AND p.k = 1 THEN DELETE;
WITH g AS (DELETE FROM y_p WHERE d IN (SELECT n FROM y_o) RETURNING *) INSERT INTO y_o SELECT k, d FROM g;
DELETE FROM y_o WHERE m IN (SELECT d FROM y_p) AND random() < 2 RETURNING *;
WITH few AS (SELECT generate_series(1, 30) AS d) UPDATE y_p p SET v = v + 1 FROM few WHERE few.d = p.d AND p.d NOT IN (SELECT m FROM y_o);
SELECT * FROM y_p;
SELECT * FROM y_o;
DROP TABLE y_p, y_o;

-- case: across-write-through-views
CREATE TABLE w_base (v int, customer_id bigint PRIMARY KEY);
SELECT create_distributed_table('w_base', 'customer_id');
CREATE VIEW w_view AS SELECT customer_id AS id, v FROM w_base WHERE v > 0 WITH CHECK OPTION;
INSERT INTO w_view VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5) RETURNING *;
INSERT INTO w_view SELECT order_id + 10, 9 FROM orders WHERE order_id < 9;
UPDATE w_view w SET v = c.customer_id + 1 FROM customers c WHERE c.customer_id = w.id;
-- expect-error: 44000
UPDATE w_view SET v = 0;
DELETE FROM w_view WHERE v % 2 = 0;
SELECT * FROM w_base ORDER BY customer_id;
DROP VIEW w_view;
DROP TABLE w_base;

-- case: across-update-claims-jobs
BEGIN;
UPDATE orders SET status = 'claimed' WHERE (customer_id, order_id) IN (SELECT customer_id, order_id FROM orders WHERE status = 'paid' ORDER BY order_id LIMIT 3 FOR UPDATE SKIP LOCKED) RETURNING status;
SELECT order_id FROM orders WHERE status = 'claimed' ORDER BY 1;
ROLLBACK;

-- case: across-truncate-and-lock
CREATE TABLE w_kind (id int PRIMARY KEY);
CREATE TABLE w_thing (customer_id bigint, kind int REFERENCES w_kind ON DELETE CASCADE ON UPDATE CASCADE);
SELECT create_reference_table('w_kind');
SELECT create_distributed_table('w_thing', 'customer_id');
INSERT INTO w_kind VALUES (0), (1), (2);
INSERT INTO w_thing SELECT g, g % 3 FROM generate_series(1, 30) g;
DELETE FROM w_kind WHERE id = 0;
UPDATE w_kind SET id = id + 10;
SELECT kind, count(*) FROM w_thing GROUP BY 1 ORDER BY 1;
-- expect-error: 0A000
TRUNCATE w_kind;
BEGIN;
LOCK w_kind, w_thing IN SHARE MODE;
TRUNCATE w_kind, w_thing;
SELECT count(*) FROM w_thing;
ROLLBACK;
TRUNCATE w_kind CASCADE;
SELECT count(*) FROM w_thing;
-- expect-error: 25P01
LOCK w_thing;
DROP TABLE w_thing, w_kind;

-- case: across-materialized-view-over-shards
BEGIN;
CREATE MATERIALIZED VIEW w_totals (state) AS SELECT status, count(*), sum(total)::numeric(14, 2), max(tags) FROM orders GROUP BY 1;
CREATE UNIQUE INDEX ON w_totals (state);
SELECT * FROM w_totals ORDER BY 1;
DELETE FROM orders WHERE order_id % 4 = 0;
REFRESH MATERIALIZED VIEW w_totals;
SELECT * FROM w_totals ORDER BY 1;
UPDATE orders SET status = 'lost' WHERE order_id % 5 = 0;
REFRESH MATERIALIZED VIEW CONCURRENTLY w_totals;
SELECT * FROM w_totals ORDER BY 1;
ROLLBACK;

-- case: write-in-several-steps
CREATE TYPE s_mood AS ENUM ('calm', 'wild');
CREATE TABLE s_rows (k int, name char(3), mood s_mood, tags text[], ratio float8, at timestamptz, PRIMARY KEY (k, name));
CREATE TABLE s_bare (k int, v int);
SELECT create_distributed_table('s_rows', 'k');
SELECT create_distributed_table('s_bare', 'k');
INSERT INTO s_rows SELECT n, 'n' || n % 3, 'calm', ARRAY[NULL, 'it''s \ ' || n], n / 7.0, '2020-01-01'::timestamptz + n * interval '1 hour' FROM generate_series(1, 30) n;
INSERT INTO s_bare SELECT n % 10, n % 10 + 1 FROM generate_series(1, 20) n;
SET extra_float_digits = -5;
SET DateStyle = 'SQL, DMY';
UPDATE s_rows r SET mood = 'wild' FROM s_rows o WHERE o.k = r.k + 1 AND o.ratio = (r.k + 1) / 7.0::float8 AND o.at > r.at AND o.tags <> r.tags AND o.mood = r.mood RETURNING r.k, o.tags;
RESET extra_float_digits;
RESET DateStyle;
UPDATE s_bare SET v = v + 1 WHERE v IN (SELECT k FROM s_rows WHERE k % 2 = 0) RETURNING *;
DELETE FROM s_bare b USING s_rows r WHERE r.k = b.v AND r.name = 'n0' AND random() < 2 RETURNING b.*, r.name;
UPDATE s_bare SET k = k + 40 WHERE v > 4;
MERGE INTO s_bare b USING s_rows r ON b.k = r.k + 1 WHEN MATCHED THEN UPDATE SET v = r.k WHEN NOT MATCHED AND r.k < 9 THEN INSERT VALUES (r.k + 1, 0);
BEGIN;
INSERT INTO s_bare VALUES (100, 30);
SAVEPOINT a;
-- expect-error: 22012
UPDATE s_rows SET ratio = 0 WHERE k IN (SELECT 1 / (v - v) FROM s_bare);
ROLLBACK TO a;
DELETE FROM s_rows WHERE k IN (SELECT v FROM s_bare) RETURNING k;
COMMIT;
SELECT * FROM s_bare;
SELECT * FROM s_rows;
DROP TABLE s_rows, s_bare;
DROP TYPE s_mood;

-- case: write-with-inputs-of-every-kind
CREATE TABLE i_t (id bigserial PRIMARY KEY, org int NOT NULL, email text UNIQUE, n int DEFAULT 0, parent bigint REFERENCES i_t ON DELETE CASCADE);
CREATE TABLE i_c (id int PRIMARY KEY, org int NOT NULL, t bigint REFERENCES i_t ON UPDATE SET NULL ON DELETE RESTRICT);
CREATE TABLE i_r (id int PRIMARY KEY, v int);
CREATE TABLE i_l (id int, v int);
SELECT create_distributed_table('i_t', 'org');
SELECT create_distributed_table('i_c', 'org');
SELECT create_reference_table('i_r');
INSERT INTO i_r SELECT n, n FROM generate_series(1, 9) n;
INSERT INTO i_l SELECT n, n FROM generate_series(1, 9) n;
INSERT INTO i_t (id, org, email) SELECT n, n % 5, 'e' || n FROM generate_series(1, 20) n;
INSERT INTO i_c SELECT n, n % 5, n FROM generate_series(1, 10) n;
UPDATE i_t SET parent = id - 5 WHERE id > 15;
UPDATE i_t SET id = 303 WHERE id = 3;
DELETE FROM i_t WHERE id = 11;
UPDATE i_r SET v = (SELECT count(*) FROM i_t WHERE org = i_r.id) RETURNING *;
UPDATE i_l SET v = (SELECT count(*) FROM i_t WHERE org = i_l.id) WHERE v IN (SELECT id FROM i_r) RETURNING *;
UPDATE i_t t SET (n, email) = (SELECT v, t.email || 'x' FROM i_l WHERE i_l.id = t.org + 1) WHERE id IN (SELECT t FROM i_c ORDER BY id LIMIT 4) RETURNING id, n;
UPDATE i_t SET n = c.id FROM i_c c JOIN i_r r ON r.id = c.id LEFT JOIN i_l l USING (v), LATERAL (SELECT c.id + 1 AS x) q WHERE i_t.id = q.x AND l.id IS NULL RETURNING i_t.id;
WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r JOIN i_c ON i_c.id = i WHERE i < 5) UPDATE i_t SET n = 77 WHERE id IN (TABLE r) RETURNING id;
WITH a AS (SELECT id FROM i_c WHERE id < 4), b AS (SELECT id + 1 AS id FROM a) DELETE FROM i_c USING b WHERE i_c.id = b.id AND i_c.id NOT IN (TABLE a) RETURNING i_c.*;
WITH u AS (UPDATE i_t SET n = n + 1 WHERE id = 7 RETURNING *), i AS (INSERT INTO i_r SELECT id + 100, n FROM u RETURNING id) INSERT INTO i_l SELECT i.id, r.v FROM i, i_r r WHERE r.id < 3 RETURNING *;
WITH j AS (SELECT id FROM i_t WHERE n = 0 ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED) UPDATE i_t SET n = -1 FROM j WHERE i_t.id = j.id RETURNING i_t.id;
WITH u AS (INSERT INTO i_t (id, org, email) VALUES (900, 1, 'e12') ON CONFLICT (email) DO UPDATE SET n = (SELECT max(v) FROM i_r) RETURNING id) SELECT id FROM u UNION ALL SELECT id FROM i_t WHERE email = 'e13';
WITH u AS (INSERT INTO i_t (id, org, email) SELECT 901, org, 'e12' FROM i_t WHERE id = 12 ON CONFLICT (email) DO NOTHING RETURNING id) SELECT id FROM u UNION ALL SELECT id FROM i_t WHERE email = 'e12';
INSERT INTO i_c VALUES (50, 1, NULL), (51, 2, NULL), (52, 3, NULL) RETURNING id, (SELECT v FROM i_r WHERE i_r.id = i_c.org);
INSERT INTO i_c VALUES (53, (SELECT min(id) FROM i_r), NULL), ((SELECT max(id) FROM i_r), 2, NULL) RETURNING *;
INSERT INTO i_c SELECT id + 500, org + 1 FROM i_t WHERE id < 5 RETURNING id, (SELECT count(*) FROM i_r);
CREATE TEMP TABLE i_tmp AS SELECT id FROM i_t;
DELETE FROM i_tmp WHERE id IN (SELECT id FROM i_c) RETURNING *;
UPDATE ONLY i_t AS "T t" SET n = 8 WHERE id IN (SELECT id FROM i_tmp) AND "T t" IS NOT NULL AND EXISTS (SELECT FROM pg_class WHERE relname = 'pg_class');
UPDATE i_t SET n = n + 1 WHERE id IN (SELECT id FROM i_c) AND now() > '2000-01-01' AND EXISTS (SELECT FROM i_c WHERE i_c.t = i_t.id);
UPDATE i_t t SET n = (SELECT count(*) FROM i_c c WHERE c.org = t.org) + r.v FROM i_r r WHERE r.id = t.org AND t.org < 3 AND t.id NOT IN (SELECT v FROM i_l WHERE v > 0) RETURNING t.id, n;
DELETE FROM i_l USING i_c c, i_c d WHERE i_l.id = c.org AND d.org = i_l.v AND i_l.id > 2 RETURNING i_l.*;
COPY (DELETE FROM i_c WHERE id IN (SELECT v FROM i_l) RETURNING id) TO STDOUT;
BEGIN ISOLATION LEVEL REPEATABLE READ;
LOCK i_t IN SHARE MODE;
SHOW lock_timeout;
UPDATE i_t SET n = 3 WHERE id IN (SELECT id FROM i_c);
COMMIT;
BEGIN;
SET LOCAL lock_timeout = '5s';
TRUNCATE i_c;
SELECT current_setting('lock_timeout') FROM i_t WHERE org = 2 LIMIT 1;
COMMIT;
SELECT * FROM i_t;
SELECT * FROM i_r;
SELECT * FROM i_l;
DROP TABLE i_tmp;
DROP TABLE i_c, i_t, i_r, i_l;
