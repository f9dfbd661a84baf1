-- Writes, COPY and DDL over several shards. Each case leaves the shop as it found it.

-- case: write-split-insert
BEGIN;
INSERT INTO stock VALUES (101, 1), ('102', 2), (103::smallint, 3), (-104, 4), (105.4, 5) RETURNING *, on_hand * 2 AS twice;
INSERT INTO stock AS s VALUES (1, 1), (106, 2), (2, 3), (107, 4) ON CONFLICT (product_id) DO UPDATE SET on_hand = s.on_hand + excluded.on_hand RETURNING *;
INSERT INTO stock VALUES (108, 1), (3, 1), (109, 1), (4, 1), (110, 1) ON CONFLICT DO NOTHING RETURNING product_id;
INSERT INTO stock VALUES (100 + 11, 1), (length('four') * 28, (SELECT count(*) FROM customers));
SELECT on_hand FROM stock WHERE product_id = 105;
SELECT on_hand FROM stock WHERE product_id = 112;
TABLE stock;
-- expect-error: 21000
INSERT INTO stock VALUES (1, 1), (2, 1), (3, 1), (1, 2) ON CONFLICT (product_id) DO UPDATE SET on_hand = 0;
ROLLBACK;

-- case: write-insert-select
BEGIN;
INSERT INTO orders SELECT customer_id, order_id + 5000, 'copy', total, note, tags, created_at FROM orders WHERE order_id < 40;
INSERT INTO orders (order_id, customer_id, status, created_at) SELECT 9000, product_id, 'moved', '2026-01-01' FROM stock RETURNING customer_id;
INSERT INTO stock SELECT 1000 + count(*), 1 FROM orders GROUP BY status;
INSERT INTO stock SELECT product_id + 100, price FROM products;
INSERT INTO stock SELECT * FROM unnest(ARRAY[201, 202, 203], ARRAY[1, 2, 3]);
INSERT INTO stock SELECT product_id + 300, 0 FROM stock WHERE false;
INSERT INTO products SELECT 100 + tier, 'Tier', NULL, count(*) FROM customers WHERE tier > 0 GROUP BY tier;
SELECT * FROM orders WHERE order_id > 5000;
TABLE stock;
SELECT count(*) FROM customers JOIN products ON product_id = 100 + tier;
ROLLBACK;

-- case: write-scatter-update-and-delete
BEGIN;
UPDATE orders SET total = total * 2 WHERE status = 'pending' AND order_id < 99 RETURNING order_id, total;
UPDATE customers c SET tier = (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id);
UPDATE order_items i SET unit_price = p.price FROM products p WHERE p.product_id = i.product_id AND category = 'tea';
DELETE FROM orders o USING customers c WHERE c.customer_id = o.customer_id AND country = 'JP';
DELETE FROM orders WHERE customer_id IN (2, 3, 4) OR customer_id = 5;
UPDATE stock SET on_hand = 0 WHERE false;
SELECT count(*), sum(unit_price), (SELECT sum(tier) FROM customers) FROM order_items;
TRUNCATE customers CASCADE;
SELECT count(*) FROM order_items;
ROLLBACK;
-- expect-error: 23503
DELETE FROM customers WHERE customer_id > 188;
-- expect-error: 23503
DELETE FROM products WHERE product_id > 47;
SELECT count(*), (SELECT count(*) FROM products) FROM customers;

-- case: write-with-input-from-other-shards
BEGIN;
UPDATE orders SET note = 'above' WHERE total > (SELECT avg(total) FROM orders);
UPDATE stock s SET on_hand = d.units FROM (SELECT product_id, sum(quantity) AS units FROM order_items GROUP BY 1) d WHERE d.product_id = s.product_id;
DELETE FROM order_items WHERE product_id IN (SELECT product_id FROM stock WHERE on_hand % 2 = 0);
SELECT count(*), (SELECT sum(on_hand) FROM stock) FROM order_items;
ROLLBACK;

-- case: write-in-cte-over-shards
BEGIN;
WITH gone AS (DELETE FROM order_items WHERE quantity = 5 RETURNING product_id) SELECT product_id, count(*) FROM gone GROUP BY 1 ORDER BY 1;
WITH made AS (INSERT INTO stock VALUES (101, 1), (102, 2), (103, 3) RETURNING *) UPDATE customers SET tier = on_hand FROM made WHERE customer_id = product_id;
SELECT sum(tier) FROM customers;
ROLLBACK;

-- case: write-merge-over-shards
BEGIN;
MERGE INTO stock s USING (VALUES (1, 5), (2, 0), (101, 7), (102, 8)) v (id, n) ON s.product_id = v.id WHEN MATCHED AND n = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET on_hand = n WHEN NOT MATCHED THEN INSERT VALUES (id, n);
TABLE stock;
ROLLBACK;

-- case: write-changes-the-key
BEGIN;
UPDATE stock SET product_id = product_id, on_hand = 1 WHERE product_id = 3;
UPDATE stock SET product_id = 4, on_hand = 2 WHERE product_id = 4;
UPDATE stock SET product_id = product_id + 100 WHERE product_id < 9;
SELECT * FROM stock WHERE product_id = 103;
TABLE stock;
ROLLBACK;

-- case: write-claims-jobs
BEGIN;
UPDATE orders SET status = 'claimed' WHERE (customer_id, order_id) IN (SELECT customer_id, order_id FROM orders WHERE status = 'pending' ORDER BY order_id LIMIT 3 FOR UPDATE SKIP LOCKED) RETURNING order_id;
ROLLBACK;

-- case: write-reference-copies-agree
BEGIN;
UPDATE products SET name = gen_random_uuid(), price = random() * 100;
INSERT INTO products VALUES (51, clock_timestamp(), NULL, 1);
SELECT count(DISTINCT (p.name, price)::text) FROM customers, products p;
SAVEPOINT s;
DELETE FROM products WHERE product_id > 49;
ROLLBACK TO s;
INSERT INTO order_items SELECT customer_id, order_id, 9, 51, 1, 1 FROM orders WHERE order_id < 20;
ROLLBACK;

-- case: write-generated-keys
CREATE TABLE w_serial (id bigserial PRIMARY KEY, v int);
CREATE TABLE w_uuid (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int GENERATED ALWAYS AS IDENTITY, v int);
SELECT create_distributed_table('w_serial', 'id'), create_distributed_table('w_uuid', 'id');
INSERT INTO w_serial (v) VALUES (1), (2), (3), (4) RETURNING v;
INSERT INTO w_serial DEFAULT VALUES;
INSERT INTO w_uuid (v) SELECT generate_series(1, 30);
-- stdin: 31
-- stdin: 32
COPY w_uuid (v) FROM STDIN;
SELECT count(DISTINCT id), sum(v) FROM w_serial;
SELECT count(DISTINCT id), count(DISTINCT n), sum(v) FROM w_uuid;
DROP TABLE w_serial, w_uuid;

-- case: write-unique-without-the-key
CREATE TABLE w_login (customer_id bigint PRIMARY KEY, email text);
SELECT create_distributed_table('w_login', 'customer_id');
CREATE UNIQUE INDEX ON w_login (email);
-- expect-error: 23505
INSERT INTO w_login VALUES (1, 'a'), (2, 'a'), (3, 'a'), (4, 'a');
SELECT count(*) FROM w_login;
DROP TABLE w_login;

-- case: copy-in
BEGIN;
-- stdin: on_hand;product_id
-- stdin: 1;" 101"
-- stdin: 2;102
-- stdin: 30;+103
-- stdin: 4;104
COPY stock (on_hand, product_id) FROM STDIN (FORMAT csv, HEADER match, DELIMITER ';') WHERE on_hand < 10;
-- stdin: \061\x305	5
-- stdin: 106	6
-- stdin: \.
COPY stock FROM STDIN;
COPY stock FROM STDIN;
-- stdin: 51,Tab,,1
COPY products FROM STDIN WITH CSV;
SELECT * FROM stock WHERE product_id = 105;
SELECT * FROM stock WHERE product_id > 100;
SELECT count(*) FROM customers, products WHERE product_id = 51;
ROLLBACK;

-- case: copy-in-fails-whole
-- stdin: 101	1
-- stdin: 102	2
-- stdin: 103	3
-- stdin: 1	4
-- expect-error: 23505
COPY stock FROM STDIN;
-- stdin: 101	1
-- stdin: many	2
-- expect-error: 22P02
COPY stock FROM STDIN;
-- stdin: 101	1
-- stdin: 102
-- expect-error: 22P04
COPY stock FROM STDIN;
-- stdin: 101,"1
-- expect-error: 22P04
COPY stock FROM STDIN CSV;
-- expect-error: 42703
COPY stock (nothing) FROM STDIN;
SELECT count(*) FROM stock;

-- case: copy-out
COPY orders TO STDOUT;
COPY customers (name, profile) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE *, NULL 'none');
COPY products TO STDOUT;
COPY (SELECT * FROM orders WHERE customer_id = 2 ORDER BY 2) TO STDOUT;
COPY (SELECT * FROM stock ORDER BY 1) TO STDOUT (FORMAT binary);
COPY (SELECT * FROM stock WHERE false) TO STDOUT (FORMAT csv, HEADER);

-- case: ddl-migration-in-one-transaction
BEGIN;
CREATE TABLE w_note (customer_id bigint REFERENCES customers, body text);
SELECT create_distributed_table('w_note', 'customer_id');
INSERT INTO w_note SELECT customer_id, name FROM customers WHERE customer_id < 9;
ALTER TABLE w_note ADD COLUMN stars int NOT NULL DEFAULT 3;
SAVEPOINT s;
ALTER TABLE w_note DROP COLUMN body;
SELECT * FROM w_note ORDER BY 1;
ROLLBACK TO s;
CREATE INDEX ON w_note (stars);
COMMIT;
SELECT * FROM w_note ORDER BY 1;
ALTER TABLE w_note RENAME customer_id TO author;
ALTER TABLE w_note RENAME TO w_review;
INSERT INTO w_review VALUES (9, 'late', 1), (10, 'later', 2);
SELECT * FROM w_review WHERE author = 10;
-- expect-error: 23514
ALTER TABLE w_review ADD CHECK (author <> 7);
INSERT INTO w_review VALUES (7, 'still allowed', 1);
BEGIN;
DROP TABLE w_review;
ROLLBACK;
VACUUM ANALYZE w_review;
SELECT count(*) FROM w_review;
DROP TABLE w_review;
DROP TABLE IF EXISTS w_review;
-- expect-error: 42P07
CREATE TABLE orders ();

-- case: ddl-under-a-prepared-statement
CREATE TABLE w_shape (customer_id bigint, v int);
SELECT create_distributed_table('w_shape', 'customer_id');
INSERT INTO w_shape VALUES (1, 1), (2, 2), (3, 3);
PREPARE total AS SELECT sum(v)::text FROM w_shape;
PREPARE everything AS SELECT * FROM w_shape ORDER BY 1;
EXECUTE total;
EXECUTE everything;
ALTER TABLE w_shape ALTER v TYPE numeric(4, 1);
EXECUTE total;
-- expect-error: 0A000
EXECUTE everything;
DROP TABLE w_shape;

-- case: ddl-partitions-and-undistributed-tables
CREATE TABLE w_event (customer_id bigint, day date) PARTITION BY RANGE (day);
CREATE TABLE w_old PARTITION OF w_event FOR VALUES FROM (MINVALUE) TO ('2025-01-01');
SELECT create_distributed_table('w_event', 'customer_id');
CREATE TABLE w_new PARTITION OF w_event DEFAULT;
CREATE TABLE w_local (id serial PRIMARY KEY, customer_id bigint);
INSERT INTO w_event SELECT customer_id, joined FROM customers;
INSERT INTO w_new VALUES (1, '2026-01-01'), (2, '2026-01-01'), (3, '2026-01-01');
INSERT INTO w_local (customer_id) SELECT customer_id FROM w_new ORDER BY 1 LIMIT 5 RETURNING *;
SELECT tableoid::regclass::text, count(*) FROM w_event GROUP BY 1 ORDER BY 1;
SELECT id, count(day) FROM w_local LEFT JOIN w_old USING (customer_id) GROUP BY 1 ORDER BY 1;
SELECT currval('w_local_id_seq'), lastval();
DROP TABLE w_event, w_local;
