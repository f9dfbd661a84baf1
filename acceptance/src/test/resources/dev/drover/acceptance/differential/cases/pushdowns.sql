-- Queries at the edge of what a shard may do alone, on the shop schema.

-- case: pushdown-keys-that-may-be-null
SELECT o.customer_id, count(*) FROM customers c LEFT JOIN orders o USING (customer_id) GROUP BY 1 ORDER BY 1;
SELECT DISTINCT o.customer_id FROM customers c LEFT JOIN orders o USING (customer_id) ORDER BY 1;
SELECT c.customer_id, count(*) OVER (PARTITION BY o.customer_id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id AND o.order_id < 9 ORDER BY 1, 2;
SELECT customer_id, status, count(*) FROM orders WHERE customer_id % 50 = 0 GROUP BY ROLLUP (customer_id, status) ORDER BY 1, 2;
SELECT customer_id, count(*) FROM (SELECT customer_id, status FROM orders GROUP BY CUBE (customer_id, status)) s GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM customers c LEFT JOIN orders o USING (customer_id) WHERE o.customer_id NOT IN (SELECT customer_id FROM order_items WHERE order_id = 7);
SELECT count(*) FROM customers WHERE customer_id NOT IN (SELECT o.customer_id FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id AND o.customer_id <> 200 WHERE c.customer_id IN (3, 200));
SELECT customer_id, customer_id IN (SELECT o.customer_id FROM customers c LEFT JOIN orders o USING (customer_id) WHERE c.customer_id IN (3, 200)) FROM customers ORDER BY 1;
SELECT o.customer_id FROM customers c LEFT JOIN orders o USING (customer_id) WHERE c.customer_id > 185 UNION SELECT customer_id FROM customers WHERE customer_id < 5 ORDER BY 1;
SELECT customer_id, count(*) FROM (SELECT * FROM customers WHERE tier = 1) c FULL JOIN (SELECT * FROM orders WHERE order_id < 50) o USING (customer_id) GROUP BY 1 ORDER BY 1;

-- case: pushdown-joins
SELECT count(*), count(i.order_id) FROM products p LEFT JOIN order_items i ON i.product_id = p.product_id AND i.order_id < 9;
SELECT count(*), count(p.name) FROM order_items i RIGHT JOIN products p ON i.product_id = p.product_id AND i.order_id < 9;
SELECT count(*) FROM orders o JOIN products p ON p.product_id = o.customer_id JOIN customers c ON c.customer_id = p.product_id;
SELECT count(*) FROM customers c JOIN stock s ON s.product_id = c.customer_id;
SELECT count(*) FROM orders o JOIN products p ON p.product_id = o.customer_id JOIN stock s ON s.product_id = p.product_id;
SELECT i.order_id, i.line_no, s.on_hand FROM order_items i JOIN stock s USING (product_id) WHERE i.customer_id IN (7, 8) ORDER BY 1, 2;
SELECT s.product_id, i.order_id FROM stock s LEFT JOIN order_items i ON i.product_id = s.product_id AND i.customer_id = 7 ORDER BY 1, 2;
SELECT c.customer_id, s.on_hand FROM customers c LEFT JOIN stock s ON s.product_id = c.tier WHERE c.customer_id IN (4, 5, 6, 7) ORDER BY 1;
SELECT count(*), count(s.on_hand), count(p.name) FROM customers c LEFT JOIN (stock s JOIN products p ON p.product_id = s.product_id AND p.price > 9) ON s.on_hand = c.customer_id;
SELECT c.customer_id, x.n FROM customers c, LATERAL (SELECT count(*) AS n FROM orders o WHERE o.customer_id = c.customer_id) x ORDER BY 1;
SELECT c.customer_id, x.order_id FROM customers c LEFT JOIN LATERAL (SELECT order_id FROM orders o WHERE o.order_id > c.customer_id * 10 ORDER BY 1 LIMIT 1) x ON true ORDER BY 1;
SELECT count(*) FROM orders o, LATERAL (SELECT customer_id FROM customers WHERE customer_id = o.customer_id LIMIT 1) x WHERE x.customer_id = o.customer_id;
SELECT t, count(*) FROM orders o, unnest(o.tags) t GROUP BY 1 ORDER BY 1;
SELECT * FROM (SELECT customer_id AS product_id, tier FROM customers) c NATURAL JOIN stock ORDER BY 1;
SELECT j.a, j.on_hand FROM (stock JOIN products USING (product_id)) j (a) ORDER BY 1;

-- case: pushdown-groups-of-no-rows
SELECT count(DISTINCT 1), array_agg(DISTINCT 1) FROM orders WHERE order_id < 0;
SELECT c.customer_id, (SELECT count(*) + (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id) FROM customers d WHERE d.customer_id = c.customer_id AND d.customer_id = 1) FROM customers c WHERE c.customer_id < 50 ORDER BY 1;
SELECT c.customer_id, (SELECT (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id) FROM customers d WHERE d.customer_id = c.customer_id AND d.customer_id = 1 GROUP BY ()) FROM customers c WHERE c.customer_id < 50 ORDER BY 1;

-- case: pushdown-partial-aggregates
SELECT sum(quantity), sum(order_id), sum(unit_price), sum(quantity::smallint), sum(quantity::real), sum(quantity::float8), sum(unit_price::money), sum(quantity * interval '1 hour') FROM order_items;
SELECT avg(quantity), avg(order_id), avg(unit_price), avg(quantity::smallint), avg((quantity + 16000000)::real), avg(quantity::float8), avg(quantity * interval '1 day') FROM order_items;
SELECT avg(total), sum(total), count(total), min(note), bool_and(total > 0) FROM orders WHERE order_id < 0;
SELECT 'all' AS label, count(*) FROM orders WHERE order_id < 0 GROUP BY 1;
SELECT 1 FROM orders HAVING true;
SELECT status, count(DISTINCT customer_id) FROM orders GROUP BY status ORDER BY 1;
SELECT status, count(DISTINCT customer_id) FROM orders GROUP BY ROLLUP (status) ORDER BY 1;
SELECT count(DISTINCT customer_id), count(DISTINCT note) FROM orders;
SELECT count(*), count(DISTINCT status) FROM orders WHERE order_id < 0 GROUP BY GROUPING SETS ((), (status));
SELECT status, note, grouping(status, note), count(DISTINCT customer_id), count(DISTINCT total), avg(total) FROM orders GROUP BY CUBE (status, note) ORDER BY 3, 1, 2;
SELECT count(DISTINCT 100 / (order_id % 7)) FILTER (WHERE order_id % 7 <> 0), sum(order_id) FILTER (WHERE note IS NULL) FROM orders;
SELECT status, sum(sum(total)) OVER (ORDER BY status), (SELECT count(*) FROM products WHERE name > status) FROM orders GROUP BY status ORDER BY 1;
SELECT (order_id % 3) + 1, count(*) FROM orders GROUP BY order_id%3 ORDER BY 1;
SELECT order_id % 3, count(*) FROM orders GROUP BY order_id % 3 ORDER BY order_id % 3;
SELECT order_id % 4, count(*) FROM orders GROUP BY order_id % 4 ORDER BY order_id % 4;
SELECT min(tags), max(tags), min(note COLLATE "C"), bit_or(order_id), bit_xor(order_id) FROM orders;
SELECT status, (SELECT max(o.total) FROM products LIMIT 1) FROM orders o GROUP BY status ORDER BY 1;
SELECT (SELECT max(on_hand) FROM stock WHERE product_id = tier), count(*) FROM customers GROUP BY 1 ORDER BY 1;
SELECT s.on_hand, count(*), sum(i.quantity), avg(i.unit_price), max(i.order_id), count(DISTINCT i.line_no) FROM order_items i JOIN stock s USING (product_id) GROUP BY 1 ORDER BY 1;
SELECT p.category, count(i.order_id), avg(i.quantity) FROM products p LEFT JOIN order_items i ON i.product_id = p.product_id AND i.order_id < 4 GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM stock s, orders o WHERE o.order_id < 0 GROUP BY s.on_hand;

-- case: pushdown-columns-that-depend-on-a-key
SELECT customer_id, country, tier FROM customers GROUP BY customer_id, ROLLUP (country) ORDER BY 1, 2;
SELECT count(*) FROM (SELECT FROM customers GROUP BY customer_id, ROLLUP (country) HAVING country IS NOT NULL) c;
SELECT customer_id, lower(country), country FROM customers GROUP BY 1, CUBE (lower(country)) ORDER BY 1, 2;
CREATE TABLE pd_doc (customer_id bigint, id int, body json, spot point, tags text[], PRIMARY KEY (customer_id, id));
SELECT create_distributed_table('pd_doc', 'customer_id');
INSERT INTO pd_doc SELECT n, n % 3, json_build_object('n', n), point(n, 1), CASE WHEN n > 2 THEN ARRAY['a', n::text] END FROM generate_series(1, 9) n;
SELECT d.*, count(*) FROM pd_doc d JOIN stock s ON s.on_hand > d.id GROUP BY d.customer_id, d.id ORDER BY 1;
SELECT d.*, count(*) FROM pd_doc d JOIN orders USING (customer_id) GROUP BY d.customer_id, d.id ORDER BY 1;
SELECT d, (SELECT d.body ->> 'n' FROM stock LIMIT 1) FROM pd_doc d GROUP BY customer_id, id ORDER BY customer_id;
DROP TABLE pd_doc;

-- case: pushdown-subqueries
SELECT order_id FROM orders o WHERE total > 1.9 * (SELECT avg(total) FROM orders WHERE status = o.status) ORDER BY 1;
SELECT product_id, (SELECT count(*) + 1 FROM order_items i WHERE i.product_id = p.product_id AND order_id < 9), (SELECT sum(quantity) FROM order_items i WHERE p.product_id = i.product_id AND order_id < 9) FROM products p WHERE price > 5 ORDER BY 1;
SELECT customer_id FROM customers c WHERE (SELECT count(*) FROM stock WHERE on_hand = c.tier) = 0 ORDER BY 1;
SELECT name FROM products p WHERE NOT EXISTS (SELECT FROM order_items WHERE product_id = p.product_id AND order_id < 20) ORDER BY 1;
SELECT count(*) FROM customers WHERE EXISTS (SELECT * FROM stock WHERE on_hand = 7) AND NOT EXISTS (SELECT count(*) FROM stock HAVING false);
SELECT count(*) FROM orders WHERE (customer_id, order_id) IN (SELECT customer_id, order_id FROM order_items WHERE quantity = 1);
SELECT count(*) FROM orders WHERE (customer_id, total) NOT IN (SELECT customer_id, nullif(quantity, 1) FROM order_items);
SELECT count(*) FROM orders WHERE customer_id IN (SELECT customer_id FROM customers ORDER BY email LIMIT 9);
SELECT customer_id, ARRAY(SELECT on_hand FROM stock ORDER BY product_id DESC LIMIT 5) FROM customers WHERE tier = 1 ORDER BY 1;
SELECT count(DISTINCT r) FROM (SELECT (SELECT random()) AS r FROM orders) s;
SELECT count(DISTINCT r) FROM orders, (SELECT gen_random_uuid() AS r) s;
WITH once AS (SELECT gen_random_uuid() AS u FROM customers) SELECT count(*) FROM once a JOIN once b USING (u);
WITH RECURSIVE hop AS (SELECT * FROM stock WHERE on_hand = 7 UNION ALL SELECT hop.* FROM hop JOIN stock s USING (product_id)) CYCLE product_id SET looped USING path SELECT * FROM hop ORDER BY 1, 3;
WITH RECURSIVE dearer AS (SELECT price FROM products WHERE product_id = 1 UNION SELECT i.unit_price FROM dearer d JOIN order_items i ON i.unit_price > d.price + 30) SELECT * FROM dearer ORDER BY 1;
SELECT name FROM products p WHERE price > 9 AND NOT EXISTS (SELECT FROM order_items WHERE product_id = p.product_id AND order_id < 20) ORDER BY 1;
SELECT array_agg(order_id) FROM (SELECT order_id FROM orders WHERE order_id < 30 ORDER BY total, order_id) s;
SELECT NULL, '7' FROM customers WHERE tier = 1 UNION SELECT 1, 2 ORDER BY 1;
-- expect-error: 21000
SELECT (SELECT on_hand FROM stock) FROM customers;

-- case: pushdown-limits
SELECT DISTINCT status FROM orders ORDER BY status DESC LIMIT 2 OFFSET 1;
SELECT DISTINCT ON (customer_id) customer_id, order_id FROM orders ORDER BY customer_id, total DESC, order_id LIMIT 7;
SELECT (order_id, status), o FROM orders o ORDER BY total, order_id LIMIT 5;
SELECT order_id, unnest(tags) FROM orders ORDER BY 1, 2 LIMIT 7;
SELECT order_id FROM orders ORDER BY order_id USING > LIMIT (SELECT count(*) FROM stock) OFFSET NULL;
SELECT order_id FROM orders ORDER BY (order_id) DESC NULLS LAST LIMIT 2.6 OFFSET '3';
SELECT order_id, row_number() OVER (ORDER BY total, order_id) FROM orders ORDER BY 1 LIMIT 5;
SELECT FROM orders LIMIT 3;
-- expect-error: 2201W
SELECT order_id FROM orders ORDER BY 1 LIMIT -1;
-- expect-error: 2201X
SELECT order_id FROM orders ORDER BY 1 LIMIT 1 OFFSET -5;

-- case: pushdown-rows-and-system-columns
SELECT to_json(s) FROM (SELECT customer_id, tier FROM customers) s ORDER BY s.customer_id LIMIT 4;
SELECT json_agg(s ORDER BY product_id), count(s.*), max(ROW(s.*)::text) FROM stock s;
SELECT s, c.customer_id FROM customers c LEFT JOIN stock s ON s.product_id = c.customer_id * 9 ORDER BY 2 LIMIT 9;
SELECT (s).* FROM stock s ORDER BY 2, 1;
SELECT tableoid::regclass::text, count(*), count(ctid), count(xmin) FROM orders GROUP BY 1;
SELECT * FROM (SELECT * FROM stock a JOIN stock b ON a.on_hand = b.product_id) s ORDER BY 1;
TABLE stock ORDER BY on_hand, product_id LIMIT 4;
SELECT count(*) FROM orders TABLESAMPLE bernoulli (100) WHERE NOT"status"='paid';

-- case: pushdown-undistributed-and-temporary-tables
CREATE TABLE pd_pick (name text PRIMARY KEY, status text);
INSERT INTO pd_pick VALUES ('a', 'paid'), ('b', 'pending');
SELECT count(*) FROM pd_pick p JOIN orders o USING (status) WHERE p.name = 'a';
SELECT p.name, count(*) FROM pd_pick p JOIN orders o USING (status) GROUP BY p.name ORDER BY 1;
SELECT count(*) FROM orders WHERE status IN (SELECT status FROM pd_pick);
DROP TABLE pd_pick;
CREATE TEMP TABLE pd_ids (order_id bigint, flag bool);
INSERT INTO pd_ids VALUES (3, true), (4, false), (5, true);
SELECT * FROM pd_ids t JOIN orders o ON o.order_id = t.order_id WHERE flag ORDER BY 1;
SELECT total FROM orders JOIN pd_ids USING (order_id) ORDER BY order_id;
SELECT total FROM orders WHERE order_id IN (SELECT t.order_id FROM pd_ids t) ORDER BY 1;
DROP TABLE pd_ids;

-- case: pushdown-sql-functions
CREATE FUNCTION pd_spent(who bigint) RETURNS numeric STABLE STRICT LANGUAGE sql AS $$ SELECT coalesce(sum(total), 0) FROM orders WHERE customer_id = who $$;
CREATE FUNCTION pd_count(text) RETURNS int LANGUAGE sql RETURN (SELECT count(*) FROM orders WHERE status = $1);
CREATE FUNCTION pd_top(n int) RETURNS TABLE (id bigint, amount float8) LANGUAGE sql AS $$ SELECT order_id, total FROM orders ORDER BY total, order_id LIMIT n $$;
CREATE FUNCTION pd_low(level int) RETURNS stock LANGUAGE sql AS $$ SELECT * FROM stock WHERE on_hand < pd_low.level ORDER BY product_id $$;
SELECT customer_id, pd_spent(customer_id), pd_spent(tier) FROM customers ORDER BY 1 LIMIT 9;
SELECT pd_count('paid'), pd_count(NULL);
SELECT pd_count(status), count(*) FROM orders GROUP BY pd_count(status) ORDER BY 1;
SELECT * FROM pd_top(3) ORDER BY amount, id;
SELECT * FROM pd_low(3) UNION ALL SELECT * FROM pd_low(-1) ORDER BY 1;
DROP FUNCTION pd_spent, pd_count, pd_top, pd_low;

-- case: pushdown-locks
BEGIN;
SELECT order_id FROM orders WHERE status = 'paid' ORDER BY total, order_id LIMIT 4 OFFSET 2 FOR UPDATE;
SELECT i.order_id, p.name FROM order_items i JOIN products p USING (product_id) ORDER BY i.order_id DESC, line_no LIMIT 5 FOR UPDATE OF i NOWAIT;
SELECT product_id FROM stock WHERE on_hand > (SELECT avg(on_hand) FROM stock) ORDER BY 1 LIMIT 3 FOR SHARE;
WITH job AS (SELECT product_id FROM stock ORDER BY on_hand, 1 LIMIT 2 FOR UPDATE SKIP LOCKED) SELECT * FROM job ORDER BY 1;
SELECT product_id FROM stock ORDER BY 1 LIMIT 0 FOR UPDATE;
SELECT product_id FROM stock ORDER BY 1 LIMIT 500 FOR KEY SHARE;
ROLLBACK;

-- case: pushdown-casts-that-read-home
CREATE TABLE pd_rates (n bigint);
INSERT INTO pd_rates VALUES (3), (4);
CREATE TYPE pd_pair AS (n bigint);
CREATE FUNCTION pd_rated(pd_pair) RETURNS bigint STABLE LANGUAGE sql AS $$ SELECT $1.n * count(*) FROM pd_rates $$;
CREATE CAST (pd_pair AS bigint) WITH FUNCTION pd_rated(pd_pair);
CREATE FUNCTION pd_rates_exist(bigint) RETURNS boolean STABLE LANGUAGE sql AS $$ SELECT count(*) > 0 FROM pd_rates $$;
CREATE DOMAIN pd_checked AS bigint CHECK (pd_rates_exist(VALUE));
SELECT sum(ROW(customer_id)::pd_pair::bigint) FROM customers;
SELECT ARRAY[ROW(customer_id)::pd_pair]::bigint[] FROM customers WHERE customer_id < 9 ORDER BY 1;
ALTER FUNCTION pd_rated RENAME TO pd_scaled;
SELECT count(*) FROM customers WHERE ROW(customer_id)::pd_pair::bigint > 100;
DROP CAST (pd_pair AS bigint);
SELECT sum(customer_id::pd_checked) FROM customers;
DROP DOMAIN pd_checked;
DROP FUNCTION pd_scaled, pd_rates_exist;
DROP TYPE pd_pair;
DROP TABLE pd_rates;

-- case: pushdown-casts-that-read-shards-may-refuse
CREATE TYPE pd_tag AS (n bigint);
CREATE TABLE pd_tagged (tags pd_tag[]);
INSERT INTO pd_tagged VALUES ('{(1)}');
CREATE FUNCTION pd_counted(pd_tag) RETURNS bigint STABLE LANGUAGE sql AS $$ SELECT count(*) FROM customers $$;
CREATE FUNCTION pd_known(bigint) RETURNS boolean STABLE LANGUAGE sql AS $$ SELECT count(*) > 0 FROM customers WHERE customer_id = $1 $$;
CREATE DOMAIN pd_customer AS bigint CHECK (pd_known(VALUE));
CREATE FUNCTION pd_takes(pd_customer) RETURNS int LANGUAGE sql AS $$ SELECT 1 $$;
CREATE FUNCTION pd_declares(n bigint) RETURNS int LANGUAGE plpgsql AS $$ DECLARE c pd_customer := n; BEGIN RETURN 1; END $$;
SELECT sum((customer_id % 9 + 1)::pd_customer) FROM customers;
SELECT sum(pd_customer(customer_id % 9 + 1)) FROM customers;
SELECT sum(pd_takes(customer_id % 9 + 1)) FROM customers;
SELECT sum(pd_declares(customer_id % 9 + 1)) FROM customers;
CREATE CAST (pd_tag AS bigint) WITH FUNCTION pd_counted(pd_tag);
SELECT ROW(1)::pd_tag::bigint;
DROP CAST (pd_tag AS bigint);
CREATE CAST (pd_tag AS bigint) WITH FUNCTION pd_counted(pd_tag) AS IMPLICIT;
SELECT int8pl(tags[1], 1) FROM pd_tagged;
SELECT int8pl(ROW(1)::pd_tag, 1);
DROP TABLE pd_tagged;
DROP CAST (pd_tag AS bigint);
DROP FUNCTION pd_counted, pd_takes, pd_declares;
DROP DOMAIN pd_customer;
DROP FUNCTION pd_known;
DROP TYPE pd_tag;

-- case: pushdown-casts-that-do-not-apply
CREATE TYPE pd_mark AS (n bigint);
CREATE FUNCTION pd_all(pd_mark) RETURNS bigint STABLE LANGUAGE sql AS $$ SELECT count(*) FROM customers $$;
CREATE FUNCTION pd_seven(pd_mark) RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT 7 $$;
CREATE CAST (pd_mark AS int) WITH FUNCTION pd_seven(pd_mark) AS IMPLICIT;
SELECT sum(ROW(customer_id)::pd_mark::int), max(int4pl(ROW(1)::pd_mark, tier)) FROM customers;
CREATE CAST (pd_mark AS bigint) WITH FUNCTION pd_all(pd_mark) AS IMPLICIT;
SELECT count(*), sum(tier::numeric) FROM customers WHERE customer_id > 5::bigint;
DROP TYPE pd_mark CASCADE;

-- case: pushdown-written-collation-of-an-aggregate
CREATE TABLE pd_names (k int, t text COLLATE "POSIX");
SELECT create_distributed_table('pd_names', 'k');
INSERT INTO pd_names SELECT g, chr(60 + g) FROM generate_series(1, 50) g;
SELECT max(t COLLATE "C") = max(upper(t)), min((t || 'x') COLLATE "C") < min(t), max(DISTINCT (t COLLATE "C")) > min(t) FROM pd_names;
DROP TABLE pd_names;

-- case: pushdown-columns-of-rows-that-a-join-drops | each would fail for a customer of tier 3
SELECT s.customer_id, s.share FROM (SELECT customer_id, 60 / (3 - tier) AS share FROM customers) s JOIN stock k ON k.product_id = s.customer_id WHERE k.product_id % 4 <> 3 ORDER BY 1;
SELECT k.product_id, s.share, s.label FROM stock k LEFT JOIN (SELECT customer_id, 60 / (3 - tier) AS share, tier::text AS label FROM customers) s ON s.customer_id = k.product_id * 10 WHERE k.on_hand > 5 ORDER BY 1;
SELECT k.product_id, s.label FROM stock k LEFT JOIN (SELECT customer_id, coalesce(country, 'none') AS label FROM customers) s ON s.customer_id = k.product_id * 10 + 3 ORDER BY 1;
WITH s AS (SELECT customer_id, 60 / (3 - tier) AS share FROM customers) SELECT share, count(*), sum(share) FROM s JOIN stock k ON k.product_id * 2 = s.customer_id GROUP BY share ORDER BY 1;
SELECT DISTINCT twice FROM (SELECT customer_id, share * 2 AS twice FROM (SELECT customer_id, 60 / (3 - tier) AS share FROM customers) a) b WHERE EXISTS (SELECT FROM stock k WHERE k.product_id * 2 = b.customer_id) ORDER BY twice;
CREATE VIEW pd_shares AS SELECT customer_id, 60 / (3 - tier) AS share, 1 / (tier - 1) AS other FROM customers;
SELECT v.customer_id, v.share FROM pd_shares v JOIN stock k ON k.product_id * 2 = v.customer_id ORDER BY 1;
SELECT customer_id, share FROM pd_shares ORDER BY customer_id LIMIT 2;
-- expect-error: 22012
SELECT v.share FROM pd_shares v JOIN stock k ON k.product_id = v.customer_id;
DROP VIEW pd_shares;

-- case: pushdown-columns-of-rows-that-a-limit-drops | each would fail for the third customer
SELECT customer_id, count(*) / (3 - customer_id) FROM orders GROUP BY 1 ORDER BY 1 LIMIT 2;
SELECT c.name, round(avg(o.total) / (3 - c.tier), 2) FROM customers c JOIN orders o USING (customer_id) GROUP BY c.customer_id HAVING count(*) > 0 ORDER BY c.customer_id LIMIT 1 OFFSET 1;
SELECT 60 / (3 - tier), (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id) FROM customers c ORDER BY customer_id LIMIT 2;
SELECT * FROM (SELECT customer_id, 60 / (3 - tier) FROM customers) s ORDER BY 1 LIMIT 2;

-- case: pushdown-columns-of-views-computed-late
CREATE DOMAIN pd_small AS int CHECK (VALUE < 1000);
CREATE VIEW pd_inner AS SELECT customer_id, upper(name) AS up, tier::pd_small AS d, (tier / 2.0)::numeric(5,1) AS half, 'x' AS lit, NULL AS nul, tier, profile -> 'score' AS score, ARRAY[tier, 1] AS arr, name COLLATE "C" AS cname, age(joined, date '2020-01-01') AS ag FROM customers;
CREATE VIEW pd_outer AS SELECT customer_id, lower(up) AS low, d, half * 2 AS dbl, lit FROM pd_inner;
SELECT v.* FROM pd_inner v JOIN stock s ON s.on_hand = v.customer_id ORDER BY 1, s.product_id;
SELECT v.*, pg_typeof(d)::text, pg_typeof(lit)::text FROM stock s LEFT JOIN pd_inner v ON s.on_hand = v.customer_id ORDER BY s.product_id;
SELECT v.* FROM stock s FULL JOIN pd_outer v ON s.on_hand = v.customer_id ORDER BY s.product_id, 1;
SELECT v, up FROM pd_inner v JOIN stock s ON s.on_hand = v.customer_id ORDER BY up, s.product_id;
SELECT half, array_agg(d ORDER BY d), count(DISTINCT up), max(up), sum(half) FROM pd_inner v JOIN stock s ON s.on_hand = v.customer_id GROUP BY half HAVING half > 0.5 ORDER BY half;
SELECT half, (SELECT count(*) FROM stock WHERE on_hand > half) FROM pd_inner v JOIN stock s ON s.on_hand = v.customer_id GROUP BY half ORDER BY half;
SELECT half, tier, count(*) FROM pd_inner v JOIN stock s ON s.on_hand = v.customer_id GROUP BY CUBE (half, tier) ORDER BY 1, 2, 3;
SELECT DISTINCT ON (half) half, up FROM pd_inner v JOIN stock s ON s.on_hand = v.customer_id ORDER BY half, up;
SELECT DISTINCT half, arr[1] FROM pd_inner v JOIN stock s ON s.on_hand = v.customer_id ORDER BY half, arr[1];
SELECT rank() OVER w, up, sum(half) OVER (PARTITION BY d) FROM pd_inner v JOIN stock s ON s.on_hand = v.customer_id WINDOW w AS (PARTITION BY half ORDER BY up) ORDER BY up, s.product_id;
SELECT rank() OVER (PARTITION BY half ORDER BY up), up FROM stock s LEFT JOIN pd_inner v ON s.on_hand = v.customer_id ORDER BY up, s.product_id;
SELECT up, cname, cname < up COLLATE "POSIX" FROM pd_inner ORDER BY cname LIMIT 7;
SELECT low, dbl FROM pd_outer ORDER BY low DESC, dbl FETCH FIRST 3 ROWS WITH TIES;
SELECT a.low, b.low FROM pd_outer a JOIN pd_outer b ON a.customer_id = b.customer_id + 1 ORDER BY 1 LIMIT 5;
SELECT half FROM pd_inner UNION SELECT dbl FROM pd_outer w JOIN stock ON on_hand = customer_id ORDER BY 1;
SELECT s.product_id, x.r FROM stock s, LATERAL (SELECT total / (s.on_hand + 1) AS r, upper(status) AS u FROM orders WHERE order_id = s.product_id) x ORDER BY 1;
SELECT s.product_id, x.u FROM stock s LEFT JOIN LATERAL (SELECT upper(status) AS u FROM orders WHERE order_id = s.on_hand) x ON true ORDER BY 1;
SELECT (SELECT max(low) FROM pd_outer JOIN stock ON on_hand = customer_id WHERE product_id < c.tier * 9) AS m, count(*) FROM customers c GROUP BY (SELECT max(low) FROM pd_outer JOIN stock ON on_hand = customer_id WHERE product_id < c.tier * 9) ORDER BY 1;
SELECT * FROM (SELECT upper(name), upper(email), customer_id FROM customers) s JOIN stock ON on_hand = customer_id ORDER BY 1, 4;
SELECT * FROM (SELECT upper(name) AS u, customer_id AS product_id FROM customers) s FULL JOIN stock USING (product_id) ORDER BY 1 LIMIT 60;
WITH RECURSIVE r (n, t) AS (SELECT 1::bigint, 'a'::text UNION ALL SELECT customer_id + 1, low FROM r JOIN pd_outer ON customer_id = n WHERE n < 9) SELECT * FROM r ORDER BY 1;
SELECT count(*) FROM (SELECT up FROM pd_inner ORDER BY customer_id LIMIT 5) s;
SELECT 1 FROM pd_inner LIMIT 1;
BEGIN;
CREATE TEMP TABLE pd_kept AS SELECT low, dbl, d FROM pd_outer JOIN stock ON on_hand = customer_id;
SELECT * FROM pd_kept ORDER BY 1;
UPDATE stock SET on_hand = length(low) FROM pd_outer WHERE customer_id = product_id AND product_id < 5 RETURNING 1;
ROLLBACK;
DROP DOMAIN pd_small CASCADE;

-- case: pushdown-columns-of-first-groups
SELECT customer_id, round(avg(total), 1), string_agg(status, ',' ORDER BY order_id) || '!' FROM orders GROUP BY customer_id ORDER BY avg(total) DESC, 1 LIMIT 4;
SELECT upper(status), customer_id, count(*)::text FROM orders GROUP BY 2, 1 HAVING max(total) > 400 ORDER BY count(*) / 2, 2, 1 LIMIT 4 OFFSET 2;
SELECT length(upper(status)), customer_id, 'k' FROM orders GROUP BY upper(status), customer_id, 3 ORDER BY 2, upper(status) LIMIT 9;
SELECT customer_id::text, (SELECT count(*) FROM stock WHERE on_hand > customer_id), max(total)::int FROM orders GROUP BY customer_id ORDER BY customer_id LIMIT 9;
SELECT customer_id::text, (SELECT max(price) FROM products WHERE product_id > customer_id), (SELECT name FROM customers c WHERE c.customer_id = o.customer_id) FROM orders o GROUP BY customer_id ORDER BY customer_id LIMIT 9;
SELECT c.*, upper(c.name), count(*) FROM customers c JOIN orders USING (customer_id) GROUP BY c.customer_id ORDER BY count(*) DESC, 1 LIMIT 3;
SELECT row_to_json(c)::text, count(*) FROM customers c JOIN orders USING (customer_id) GROUP BY c.customer_id ORDER BY count(*) DESC, c.customer_id LIMIT 3;
SELECT (array_agg(o ORDER BY order_id))[1].status, (array_agg(tags) FILTER (WHERE cardinality(tags) = 1))[1][1], percentile_disc(0.5) WITHIN GROUP (ORDER BY total)::text FROM orders o GROUP BY customer_id ORDER BY customer_id LIMIT 3;
SELECT to_json(array_agg(ROW(order_id, status) ORDER BY order_id))::text FROM orders GROUP BY customer_id ORDER BY customer_id DESC LIMIT 3;
SELECT customer_id / 2, grouping(customer_id) FROM orders GROUP BY customer_id ORDER BY customer_id LIMIT 3;
SELECT count(*) / 2 FROM orders LIMIT 1;
SELECT count(*) / 2 FROM orders GROUP BY true::text LIMIT 1;
SELECT (customer_id + 1) / 2, sum(total) FROM orders GROUP BY customer_id + 1, customer_id ORDER BY customer_id+1 LIMIT 3;
SELECT (orders.customer_id::bigint) / 2, date_trunc('month', created_at)::date FROM orders GROUP BY customer_id, date_trunc('month', created_at) ORDER BY customer_id DESC, 2 LIMIT 3;

-- case: pushdown-columns-of-rows-that-a-filter-drops
SELECT r FROM (SELECT status, 1 / (count(*) - 1) AS r, count(*) AS n FROM orders GROUP BY status, order_id % 1500) s WHERE n > 1 ORDER BY 1;
SELECT r FROM (SELECT 60 / (3 - tier) AS r, customer_id FROM customers JOIN stock ON customer_id = product_id) s WHERE customer_id % 2 = 0 ORDER BY 1;
SELECT r FROM (SELECT 60 / (3 - tier) AS r, tier + 0 AS t FROM customers GROUP BY tier) s WHERE t <> 3 ORDER BY 1;
SELECT r FROM (SELECT DISTINCT 60 / (3 - tier) AS r, tier FROM customers) s WHERE tier <> 3 ORDER BY 1;
SELECT r FROM (SELECT 60 / (3 - tier) AS r, tier + 0 AS t FROM customers ORDER BY customer_id) s WHERE t <> 3 ORDER BY 1;
SELECT r FROM (SELECT 60 / (3 - tier) AS r, tier::numeric AS t FROM customers) s WHERE t <> 3 AND random() < 2 ORDER BY 1;
SELECT order_id FROM (SELECT order_id, total, -total - 1 AS n, note COLLATE "C" AS c, 'a' AS a FROM orders ORDER BY order_id) s WHERE total > 400 AND n * 2 < -900 AND c < 'a' AND a = 'a' ORDER BY 1;

-- case: pushdown-columns-of-totals-that-no-row-needs
SELECT CASE WHEN tier > 9 THEN (SELECT 1 / count(*) FROM orders WHERE order_id < 0) END FROM customers ORDER BY 1;
SELECT name FROM customers WHERE customer_id > 900 AND tier > (SELECT 100 * count(note) / count(*) FROM orders WHERE order_id < 0);
SELECT count(*) FROM orders WHERE total > (SELECT sum(total) / count(*) FROM orders) AND status <> (SELECT lower(max(status)) FROM orders);
SELECT count(*), min(t.share), min(t.label) FROM customers, (SELECT count(note) * 4 / count(*) AS share, 'a' AS label, count(*) AS n FROM orders) t WHERE tier = t.share;
-- expect-error: 22012
SELECT name FROM customers WHERE tier > (SELECT 1 / count(*) FROM orders WHERE order_id < 0);
