-- Statements confined to one key. drover.single_shard_only makes Drover refuse any that it would spread.

-- case: keyed-joins-subqueries-and-ctes
SET drover.single_shard_only = on;
SELECT * FROM customers WHERE customer_id = 42;
SELECT c.name, o.order_id, i.line_no, p.name FROM customers c JOIN orders o USING (customer_id) LEFT JOIN order_items i USING (customer_id, order_id) LEFT JOIN products p USING (product_id) WHERE c.customer_id = 17 ORDER BY 2, 3;
SELECT o.order_id, (SELECT sum(quantity) FROM order_items i WHERE i.customer_id = o.customer_id AND i.order_id = o.order_id) FROM orders o WHERE 23 = o.customer_id ORDER BY 1;
WITH mine AS (SELECT * FROM orders WHERE customer_id = 5) SELECT status, count(*), rank() OVER (ORDER BY count(*)) FROM mine GROUP BY ROLLUP (status) ORDER BY 1;
SELECT order_id FROM orders WHERE customer_id = 8 EXCEPT SELECT order_id FROM order_items WHERE customer_id = 8 ORDER BY 1;
SELECT c.email, l.order_id FROM customers c, LATERAL (SELECT order_id FROM orders o WHERE o.customer_id = c.customer_id ORDER BY created_at DESC LIMIT 2) l WHERE c.customer_id = '99'::bigint ORDER BY 2;
SELECT * FROM (SELECT customer_id AS buyer, sum(total) FROM orders GROUP BY customer_id) s WHERE buyer = 12;
SELECT name FROM customers c WHERE customer_id IN (195) AND NOT EXISTS (SELECT FROM orders o WHERE o.customer_id = c.customer_id);
WITH RECURSIVE chain AS (SELECT min(order_id) AS id FROM orders WHERE customer_id = 3 UNION ALL SELECT (SELECT min(order_id) FROM orders WHERE customer_id = 3 AND order_id > id) FROM chain WHERE id IS NOT NULL) SELECT * FROM chain;
SELECT count(*) FROM orders WHERE customer_id = -7;
SELECT category, avg(price) FROM products GROUP BY 1 ORDER BY 1;

-- case: keyed-same-shape-other-key
SELECT name FROM customers WHERE customer_id = 1;
SELECT name FROM customers WHERE customer_id = 2;
SELECT name FROM customers WHERE customer_id = 3;
SELECT name FROM customers WHERE customer_id = 4;
SELECT count(*) FROM orders a JOIN orders b USING (status) WHERE a.customer_id = 2 AND b.customer_id = 2;
SELECT count(*) FROM orders a JOIN orders b USING (status) WHERE a.customer_id = 2 AND b.customer_id = 3;
SELECT count(*) FROM orders a JOIN orders b USING (status) WHERE a.customer_id = 2 AND b.customer_id = 5;
SELECT customer_id, email FROM customers ORDER BY 1 LIMIT 3;
SELECT customer_id, email FROM customers ORDER BY 2 LIMIT 4;
SELECT customer_id::numeric(6, 1), name::varchar(2) FROM customers ORDER BY 1 LIMIT 2;
SELECT customer_id::numeric(7, 3), name::varchar(4) FROM customers ORDER BY 1 LIMIT 2;
SELECT tier + 1, count(*) FROM customers GROUP BY tier + 1 ORDER BY 1;
-- expect-error: 42803
SELECT tier + 1, count(*) FROM customers GROUP BY tier + 2 ORDER BY 1;
SELECT sum(tier + 1), sum(tier + 1) FROM customers;
SELECT sum(tier + 1), sum(tier + 2) FROM customers;

-- case: keyed-writes
BEGIN;
SET LOCAL drover.single_shard_only = on;
INSERT INTO customers VALUES (777, 'New', 'new@example.com', NULL, 1, '2026-02-03', '{}') RETURNING *;
INSERT INTO orders (customer_id, order_id, status, created_at) VALUES (777, 1, 'pending', '2026-02-03'), (777, 2, 'paid', '2026-02-04') RETURNING order_id;
INSERT INTO order_items SELECT customer_id, order_id, 1, 7, 2, 3.5 FROM orders WHERE customer_id = 777;
INSERT INTO customers (customer_id, name, email, joined) VALUES (777, 'Again', '', '2026-01-01') ON CONFLICT (customer_id) DO UPDATE SET name = excluded.name RETURNING name;
UPDATE orders o SET total = i.quantity * p.price FROM order_items i JOIN products p USING (product_id) WHERE i.customer_id = o.customer_id AND i.order_id = o.order_id AND o.customer_id = 777 RETURNING o.order_id, total;
WITH gone AS (DELETE FROM orders WHERE customer_id = 777 AND order_id = 1 RETURNING *) UPDATE customers SET tier = (SELECT count(*) + 5 FROM gone) WHERE customer_id = 777 RETURNING tier;
SELECT * FROM order_items WHERE customer_id = 777;
ROLLBACK;
SELECT count(*) FROM customers WHERE customer_id = 777;

-- case: keyed-errors
-- expect-error: 23505
INSERT INTO customers VALUES (9, 'Twin', 'twin@example.com', NULL, 1, '2026-02-03', NULL);
-- expect-error: 23503
INSERT INTO orders VALUES (5000, 1, 'paid', 1, NULL, NULL, now());
-- expect-error: 23514
UPDATE stock SET on_hand = -1 WHERE product_id = 3;
-- expect-error: 22P02
SELECT * FROM customers WHERE customer_id = 'seven';
-- expect-error: 22003
SELECT * FROM stock WHERE product_id = '4294967297';
-- expect-error: 42703
SELECT nothing FROM customers WHERE customer_id = 7;
-- expect-error: 42601
SELECT * FROM customers WHERE customer_id = 7 AND;
-- expect-error: 42P01
SELECT * FROM customers JOIN nowhere USING (customer_id);
-- expect-error: 23502
INSERT INTO customers VALUES (NULL, 'No key', '', NULL, 1, '2026-02-03', NULL);

-- case: keyed-text-and-small-keys
CREATE TABLE k_text (k varchar(4) PRIMARY KEY, v int);
SELECT create_distributed_table('k_text', 'k');
INSERT INTO k_text VALUES ('', 0), ('a', 1), ('A', 2), ('a ', 3), ('李', 4), (E'\\\n', 5), ('it''s', 6), ('abcd   ', 7), (12, 8);
SELECT v FROM k_text WHERE k = '';
SELECT v FROM k_text WHERE k = 'a ';
SELECT v FROM k_text WHERE k = 'a '::char(2);
SELECT v FROM k_text WHERE k = U&'\674E';
SELECT v FROM k_text WHERE k = E'\134\x0a';
SELECT v FROM k_text WHERE k = $q$it's$q$;
SELECT v FROM k_text WHERE k = 'abcd';
SELECT v FROM k_text WHERE k = 'abcdef'::varchar(4);
SELECT v FROM k_text WHERE k = '1'
  '2';
DROP TABLE k_text;

-- case: scope-filters-every-table
BEGIN;
SET LOCAL drover.keyspace = 'customers';
SET LOCAL drover.key = '17';
-- plain: SELECT * FROM customers WHERE customer_id = 17;
SELECT * FROM customers;
-- plain: SELECT count(*) FROM orders WHERE false;
SELECT count(*) FROM orders WHERE customer_id = 18;
-- plain: SELECT status, count(*) FROM orders WHERE customer_id = 17 GROUP BY 1 ORDER BY 1;
SELECT status, count(*) FROM orders GROUP BY 1 ORDER BY 1;
-- plain: SELECT p.product_id, i.quantity FROM products p LEFT JOIN order_items i ON i.product_id = p.product_id AND customer_id = 17;
SELECT p.product_id, i.quantity FROM products p LEFT JOIN order_items i ON i.product_id = p.product_id;
-- plain: SELECT (SELECT max(order_id) FROM orders WHERE customer_id = 17);
SELECT (SELECT max(public.orders.order_id) FROM public.orders);
-- plain: SELECT c.name, count(*) FROM customers c, orders o WHERE c.customer_id = 17 AND o.customer_id = 17 GROUP BY c.customer_id;
SELECT c.name, count(*) FROM customers c, orders o GROUP BY c.customer_id;
-- plain: SELECT c FROM customers c WHERE customer_id = 17 FOR UPDATE;
SELECT c FROM customers c FOR UPDATE;
-- plain: COPY (SELECT * FROM orders WHERE customer_id = 17) TO STDOUT;
COPY orders TO STDOUT;
COMMIT;
SELECT count(*) FROM customers;

-- case: scope-confines-writes
BEGIN;
SET LOCAL drover.keyspace = 'customers';
SET LOCAL drover.key = '17';
-- plain: UPDATE orders SET note = 'scoped' WHERE customer_id = 17;
UPDATE orders SET note = 'scoped';
-- plain: DELETE FROM order_items WHERE customer_id = 17 AND (line_no = 1 OR line_no = 2);
DELETE FROM order_items WHERE line_no = 1 OR line_no = 2;
INSERT INTO orders VALUES (17, 9000, 'paid', 1, NULL, NULL, '2026-01-01');
SET LOCAL drover.key = '18';
-- plain: SELECT customer_id FROM customers WHERE customer_id = 18;
SELECT customer_id FROM customers;
SET LOCAL drover.key = '';
SELECT count(*), count(*) FILTER (WHERE note = 'scoped') FROM orders;
SELECT count(*) FROM order_items;
ROLLBACK;

-- case: scope-reaches-through-views-and-savepoints
CREATE VIEW k_paid AS SELECT order_id, total FROM orders WHERE status = 'paid';
BEGIN;
SET LOCAL drover.keyspace = 'customers';
SAVEPOINT wide;
SELECT set_config('drover.key', '1', true);
-- plain: SELECT count(*), sum(total) FROM orders WHERE status = 'paid' AND customer_id = 1;
SELECT count(*), sum(total) FROM k_paid;
SHOW drover.key;
ROLLBACK TO wide;
SELECT count(*), sum(total) FROM k_paid;
COMMIT;
DROP VIEW k_paid;
