-- Reads of several shards, in forms that the query generator doesn't make.

-- case: query-aggregates
SELECT avg(total), avg(order_id), sum(order_id::int), avg(created_at - '2026-01-01'), bit_xor(order_id), every(total > 0), min(tags), sum(total::money) FROM orders;
SELECT percentile_cont(ARRAY[0.1, 0.5]) WITHIN GROUP (ORDER BY total), mode() WITHIN GROUP (ORDER BY status), rank(250) WITHIN GROUP (ORDER BY total) FROM orders;
SELECT country, string_agg(name, ',' ORDER BY name DESC), jsonb_object_agg(customer_id, tier), json_agg(c ORDER BY customer_id) FROM customers c WHERE customer_id < 20 GROUP BY 1 ORDER BY 1;
SELECT variance(quantity), stddev(unit_price), regr_count(quantity, line_no), round(corr(quantity, unit_price)::numeric, 8), range_agg(int4range(product_id, product_id + 1)) FROM order_items;
SELECT 1 FROM orders HAVING count(*) > 5;
SELECT FROM orders GROUP BY ();
SELECT country, tier, grouping(country, tier), count(*) FROM customers GROUP BY DISTINCT CUBE (country, tier), ROLLUP (country) ORDER BY 1, 2, 3;
SELECT (SELECT max(c.tier) + count(*) FROM products) FROM customers c;

-- case: query-user-defined-aggregates-and-functions
CREATE FUNCTION q_longer(a text, b text) RETURNS text LANGUAGE sql IMMUTABLE STRICT RETURN CASE WHEN (length(a), a) > (length(b), b) THEN a ELSE b END;
CREATE AGGREGATE q_longest(text) (SFUNC = q_longer, STYPE = text);
CREATE AGGREGATE public.sum(text) (SFUNC = q_longer, STYPE = text);
CREATE FUNCTION q_spent(who bigint) RETURNS numeric LANGUAGE sql STABLE AS $$ SELECT sum(total) FROM orders WHERE customer_id = who $$;
CREATE FUNCTION q_with_status(wanted text) RETURNS SETOF orders LANGUAGE sql STABLE AS $$ SELECT * FROM orders WHERE status = $1 $$;
SELECT tier, q_longest(name), sum(email) FROM customers GROUP BY 1 ORDER BY 1;
SELECT q_spent(2);
SELECT q_spent(2), q_spent(3), q_spent(4);
SELECT customer_id, q_spent(customer_id) FROM customers ORDER BY 2 DESC NULLS LAST LIMIT 3;
SELECT product_id, q_spent(product_id + 1) FROM stock ORDER BY 1 LIMIT 5;
SELECT count(*), max(total) FROM q_with_status('paid');
DROP AGGREGATE q_longest(text), public.sum(text);
DROP FUNCTION q_longer, q_spent, q_with_status;

-- case: query-opaque-function-may-refuse
CREATE FUNCTION q_count() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT count(*) FROM orders); END $$;
SELECT q_count();
SELECT q_count() FROM customers WHERE customer_id = 2;
DO $$ BEGIN ASSERT (SELECT count(*) FROM orders) = 2000; END $$;
SELECT query_to_xml('SELECT count(*) FROM orders', true, true, '');
DROP FUNCTION q_count;

-- case: query-stars-and-names
SELECT * FROM customers NATURAL JOIN orders ORDER BY order_id LIMIT 3;
SELECT * FROM order_items FULL JOIN stock USING (product_id) ORDER BY order_id DESC, line_no, product_id LIMIT 5;
SELECT j.*, s.* FROM order_items i JOIN stock s USING (product_id) AS j ORDER BY order_id, line_no LIMIT 3;
SELECT x.a, x.status FROM (customers JOIN orders USING (customer_id)) AS x (a) ORDER BY order_id LIMIT 3;
SELECT c, to_jsonb(c), (c).name, row_to_json(c.*) FROM customers c ORDER BY email LIMIT 2;
SELECT to_json(s) FROM (SELECT status, count(*) FROM orders GROUP BY 1) s ORDER BY s.status;
SELECT (customer_id, tier), ROW(name) FROM customers ORDER BY 1 LIMIT 3;
SELECT public.orders.status, 1, 'text', NULL, count(*)::int, CASE WHEN true THEN max(total) END, (SELECT min(on_hand) FROM stock), ARRAY[min(total)], min(note) AS "a ""b" FROM public.orders GROUP BY 1 ORDER BY 1;
SELECT tableoid::regclass::text, count(*) FROM ONLY orders GROUP BY 1;
WITH orders AS (SELECT * FROM orders WHERE total > 499) SELECT count(*), (SELECT count(*) FROM public.orders) FROM orders;
SELECT count(*) FROM orders TABLESAMPLE BERNOULLI (100);

-- case: query-errors
-- expect-error: 42803
SELECT status, count(*) FROM orders;
-- expect-error: 42702
SELECT product_id FROM order_items, stock;
-- expect-error: 21000
SELECT (SELECT customer_id FROM customers WHERE customer_id IN (1, 2, 3, 4));
-- expect-error: 42P10
SELECT DISTINCT status FROM orders ORDER BY total;
-- expect-error: 2201W
SELECT * FROM orders ORDER BY 1 LIMIT -1;
-- expect-error: 2201X
SELECT * FROM orders ORDER BY 1 LIMIT 5 OFFSET -1;
-- expect-error: 42804
SELECT status FROM orders UNION SELECT on_hand FROM stock;
-- expect-error: 42883
SELECT sum(status) FROM orders;
SELECT CASE WHEN count(*) > 0 THEN 1 ELSE 1 / (count(*) - 2000) END FROM orders;
SELECT count(*) FROM orders WHERE CASE WHEN status = 'none' THEN total = (SELECT total FROM orders) ELSE true END;

-- case: query-set-returning-functions
SELECT unnest(tags) AS tag, count(*) FROM orders GROUP BY 1 ORDER BY 1;
SELECT order_id, unnest(tags) FROM orders ORDER BY 1, 2 LIMIT 5 OFFSET 2;
SELECT t.tag, t.n, count(*) FROM orders LEFT JOIN unnest(tags) WITH ORDINALITY t (tag, n) ON true GROUP BY 1, 2 ORDER BY 1, 2;
SELECT key, count(*) FROM customers, jsonb_each(profile) GROUP BY 1 ORDER BY 1;
SELECT day::date, count(order_id) FROM generate_series('2026-01-01'::timestamptz, '2026-01-09', '1 day') day LEFT JOIN orders ON date_trunc('day', created_at) = day GROUP BY 1 ORDER BY 1;
SELECT generate_series(1, count(*)::int / 500) FROM orders;

-- case: query-ctes
WITH RECURSIVE walk (id, depth) AS (SELECT 1::bigint, 0 UNION ALL SELECT c.customer_id, depth + 1 FROM walk JOIN customers c ON c.customer_id IN (id * 2, id * 2 + 1)) SELECT depth, count(*) FROM walk GROUP BY 1 ORDER BY 1;
WITH RECURSIVE hop AS (SELECT product_id, on_hand FROM stock WHERE product_id = 1 UNION ALL SELECT s.* FROM hop JOIN stock s ON s.product_id = hop.on_hand) CYCLE product_id SET looped USING path SELECT * FROM hop;
WITH once AS (SELECT customer_id, random() AS r FROM customers) SELECT count(*) FROM once a JOIN once b USING (r);
WITH unused AS (SELECT 1 / (tier - tier) FROM customers) SELECT count(*) FROM stock;
SELECT count(DISTINCT r) FROM (SELECT (SELECT random()) AS r FROM customers) s;
SELECT count(DISTINCT u) FROM customers, gen_random_uuid() u;
SELECT count(DISTINCT u) FROM customers, (SELECT gen_random_uuid() AS u) s;

-- case: query-windows-and-set-operations
SELECT order_id, sum(total) OVER w, lag(status, 2) OVER w, ntile(7) OVER w FROM orders WINDOW w AS (ORDER BY created_at, order_id) ORDER BY 1 LIMIT 9;
SELECT * FROM (SELECT customer_id, order_id, row_number() OVER (PARTITION BY customer_id ORDER BY order_id DESC) AS n FROM orders) s WHERE n = 1 ORDER BY 2 LIMIT 5;
SELECT status, sum(count(*)) OVER (ORDER BY status), count(*) OVER () FROM orders GROUP BY 1 ORDER BY 1;
SELECT on_hand FROM stock INTERSECT ALL SELECT tier FROM customers UNION ALL SELECT NULL EXCEPT ALL VALUES (2.0) ORDER BY 1;
SELECT name::varchar(3) FROM customers UNION SELECT 'x' UNION SELECT name::varchar(3) FROM products ORDER BY 1;
SELECT order_id FROM orders WHERE (created_at, order_id) > ('2026-06-01', 0) ORDER BY created_at, order_id LIMIT 4;
SELECT order_id FROM orders ORDER BY order_id USING > LIMIT (SELECT count(*) / 10 FROM stock);

-- case: query-collations
CREATE COLLATION q_blind (PROVIDER = icu, LOCALE = 'und-u-ks-level1', DETERMINISTIC = false);
CREATE TABLE q_word (k text PRIMARY KEY, c text COLLATE "C", sv text COLLATE "sv-x-icu");
SELECT create_distributed_table('q_word', 'k');
INSERT INTO q_word SELECT w, w, w FROM unnest('{a,A,å,Å,z,Z,ä,b,B,é,e,_x}'::text[]) w;
SELECT k FROM q_word ORDER BY k;
SELECT k FROM q_word ORDER BY c LIMIT 7;
SELECT k FROM q_word ORDER BY sv DESC LIMIT 7;
SELECT k FROM q_word ORDER BY k COLLATE "C";
SELECT max(k), max(c), max(sv), min(upper(c)), pg_collation_for(min(sv)) FROM q_word;
SELECT count(*) FROM q_word WHERE k = 'a' COLLATE q_blind;
SELECT count(*) FROM q_word a JOIN q_word b ON a.k = b.k COLLATE q_blind;
SELECT count(DISTINCT k COLLATE q_blind) FROM q_word;
SELECT count(*) FROM q_word GROUP BY k COLLATE q_blind ORDER BY 1;
DROP TABLE q_word;
DROP COLLATION q_blind;

-- case: query-views-and-stored-results
CREATE VIEW q_top AS SELECT customer_id, total FROM orders ORDER BY total DESC NULLS LAST, order_id LIMIT 10;
CREATE VIEW q_named (who, spent) WITH (security_barrier) AS SELECT name, total FROM q_top JOIN customers USING (customer_id);
CREATE MATERIALIZED VIEW q_by_status AS SELECT status, count(*) FROM orders GROUP BY 1;
SELECT * FROM q_top WHERE customer_id = 1;
SELECT * FROM q_named ORDER BY 2, 1;
SELECT count, count(*) FROM q_by_status JOIN orders USING (status) GROUP BY 1 ORDER BY 1;
BEGIN;
UPDATE orders SET status = 'lost' WHERE order_id < 9;
REFRESH MATERIALIZED VIEW q_by_status;
TABLE q_by_status ORDER BY 1;
ROLLBACK;
CREATE TABLE q_copy AS SELECT country, avg(tier)::numeric(4, 2) FROM customers GROUP BY 1;
SELECT order_id, tags INTO q_into FROM orders WHERE order_id < 9;
TABLE q_copy;
TABLE q_into;
DROP TABLE q_copy, q_into;
DROP MATERIALIZED VIEW q_by_status;
DROP VIEW q_named, q_top;

-- case: query-large-intermediate-results
SELECT count(*), sum(a.total) FROM orders a JOIN (SELECT order_id + n AS id, repeat(status, 20) AS pad FROM orders, generate_series(1, 10) n) b ON b.id = a.order_id AND b.pad > a.status;
BEGIN READ ONLY;
SELECT md5(string_agg(repeat(md5(order_id::text), 20), '' ORDER BY order_id)) FROM orders;
SELECT md5(string_agg(pad, '' ORDER BY pad)) FROM (SELECT DISTINCT repeat(md5(order_id::text), 20) AS pad FROM orders) s;
COMMIT;

-- case: query-locking-reads
BEGIN;
SELECT order_id FROM orders WHERE order_id < 9 FOR UPDATE;
SELECT order_id, total FROM orders WHERE status = 'pending' ORDER BY created_at, order_id LIMIT 3 FOR UPDATE SKIP LOCKED;
SELECT o.order_id, c.name FROM orders o JOIN customers c USING (customer_id) ORDER BY o.order_id LIMIT 4 FOR NO KEY UPDATE OF o NOWAIT;
SELECT 1 AS claimed FROM orders LIMIT 5 FOR SHARE SKIP LOCKED;
SELECT name FROM products WHERE product_id = 3 FOR KEY SHARE;
COMMIT;
-- expect-error: 0A000
SELECT count(*) FROM orders FOR UPDATE;

-- case: query-function-arguments-with-subscripts-and-fields
CREATE FUNCTION q_after(ids bigint[]) RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT count(*) FROM orders WHERE order_id BETWEEN ids[1] AND $1[2] $$;
CREATE FUNCTION q_orders(c customers) RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT count(*) FROM orders WHERE customer_id = c.customer_id AND order_id > $1.tier $$;
SELECT q_after(ARRAY[5, 60]);
SELECT q_orders(c) FROM customers c ORDER BY customer_id LIMIT 3;
SELECT pair[1] FROM (SELECT ARRAY[tier, tier + 1] AS pair FROM customers) c FULL JOIN (SELECT ARRAY[product_id, product_id + 1] AS pair FROM stock) s USING (pair) ORDER BY 1 DESC NULLS LAST LIMIT 2;
CREATE FUNCTION q_first(wanted text, n int) RETURNS SETOF bigint LANGUAGE sql STABLE AS $$ SELECT order_id FROM orders WHERE status = wanted ORDER BY 1 LIMIT n $$;
SELECT * FROM q_first(n => 2, wanted => 'paid') ORDER BY 1;
DROP FUNCTION q_after, q_orders, q_first;

-- case: query-aggregate-of-an-argument-may-refuse
CREATE FUNCTION q_times(x int) RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT sum(x) FROM orders $$;
SELECT q_times(product_id) FROM products;
DROP FUNCTION q_times;

-- case: query-filters-come-before-errors
SELECT tier, sum(100 / (tier - 1)) FROM customers GROUP BY tier HAVING tier > 1 AND count(*) > 0 ORDER BY 1;
SELECT r FROM (SELECT tier, sum(100 / (tier - 1)) AS r FROM customers GROUP BY tier) s WHERE tier > 1 ORDER BY 1;
SELECT * FROM (SELECT customer_id, tier, 100 / (tier - 1) FROM customers ORDER BY 1) s WHERE tier <> 1 ORDER BY 1 LIMIT 3;

-- case: query-groups-by-the-clock
SELECT count(*) FROM (SELECT DISTINCT now() FROM orders) s;
SELECT count(*) FROM orders GROUP BY now() - date_trunc('year', created_at);
SELECT count(DISTINCT current_timestamp + tier * interval '1 day') FROM customers;

-- case: query-first-rows-of-a-left-join
SELECT c.customer_id, s.on_hand FROM customers c LEFT JOIN stock s ON s.product_id = c.tier WHERE c.tier > 1 ORDER BY c.joined DESC, 1 LIMIT 5 OFFSET 3;
SELECT s.product_id FROM stock s LEFT JOIN order_items i ON i.product_id = s.product_id AND i.order_id < 30 ORDER BY 1 LIMIT 9 OFFSET 2;
SELECT c.tier FROM customers c LEFT JOIN stock s ON s.product_id = c.tier ORDER BY c.tier FETCH FIRST 2 ROWS WITH TIES;
SELECT c.customer_id FROM customers c LEFT JOIN stock s ON s.product_id = c.customer_id WHERE s.product_id IS NULL ORDER BY 1 LIMIT 3;

-- case: query-locks-first-rows-by-any-key
CREATE TABLE q_keyed (name varchar(20), n int, PRIMARY KEY (n, name));
CREATE TABLE q_keyless (name text, n int);
SELECT create_distributed_table('q_keyed', 'name'), create_distributed_table('q_keyless', 'name', colocate_with => 'q_keyed');
INSERT INTO q_keyed VALUES ('a,b', 1), ('NULL', 1), ('"{\', 2), ('', 2), (' x/1', 3), ('a,b', 3);
INSERT INTO q_keyless SELECT * FROM q_keyed, (SELECT FROM generate_series(1, 2)) twice;
SELECT * FROM q_keyed ORDER BY n, name LIMIT 5 FOR UPDATE;
SELECT * FROM q_keyless ORDER BY n, name LIMIT 7 FOR UPDATE SKIP LOCKED;
SELECT * FROM q_keyed k LEFT JOIN q_keyless l ON l.name = k.name AND l.n < 3 ORDER BY 2, 1, 4 LIMIT 9 FOR UPDATE OF k;
DROP TABLE q_keyed, q_keyless;

-- case: query-groups-by-a-merged-column
SELECT j.tier, (SELECT count(*) FROM stock WHERE product_id = j.tier) FROM customers JOIN (SELECT product_id + 0 AS tier FROM stock) s USING (tier) AS j GROUP BY j.tier ORDER BY 1;
SELECT tier, (SELECT tier + 1) FROM customers LEFT JOIN (SELECT product_id + 1 AS tier FROM stock) s USING (tier) GROUP BY ROLLUP (tier) ORDER BY 1, 2;
SELECT tier, count(*) FROM customers c JOIN (SELECT product_id + 0 AS tier FROM stock) s USING (tier) GROUP BY c.tier ORDER BY 1;
SELECT c.tier, count(s.tier) FROM customers c LEFT JOIN (SELECT product_id + 1 AS tier FROM stock) s USING (tier) GROUP BY tier ORDER BY 1;
SELECT c.name, count(*) FROM customers c JOIN (SELECT order_id % 7 AS customer_id FROM orders) o USING (customer_id) GROUP BY customer_id ORDER BY 1, 2;

-- case: query-grouping-sets-with-one-key-in-two-spellings
SELECT tier, count(*) FROM customers GROUP BY ROLLUP (tier::int, tier) ORDER BY 1, 2;
SELECT tier+1, count(*) FROM customers GROUP BY ROLLUP (tier + 1, tier+1) ORDER BY 1, 2;
SELECT tier::int + 1, count(*) FROM customers GROUP BY GROUPING SETS (tier, tier + 1) ORDER BY 1, 2;
SELECT date_trunc('month', joined), count(*) FROM customers GROUP BY ROLLUP (date_trunc('year', joined), date_trunc('month', joined)) ORDER BY 1, 2;
SELECT date_trunc('year', joined), count(*) FROM customers GROUP BY ROLLUP (date_trunc('year', joined), date_trunc('year', joined)) ORDER BY 1, 2;

-- case: query-type-modifiers-of-folded-columns
SELECT CASE WHEN 1 = 1 THEN total END, coalesce(NULL, status::varchar(3)) FROM orders WHERE order_id < 9;
SELECT CASE WHEN 1 = 2 THEN total END, coalesce(NULL, status::varchar(3)) FROM orders WHERE order_id < 9;

-- case: query-computes-no-output-past-its-limit
SELECT 100 / (customer_id - 3), upper(name) FROM (SELECT * FROM customers ORDER BY customer_id LIMIT 2) c ORDER BY 1;
SET enable_sort = off;
SELECT 100 / (customer_id - 3), upper(name), 'x' FROM customers ORDER BY customer_id LIMIT 2;
SELECT 100 / (customer_id - 4) AS share, customer_id + 1 FROM customers ORDER BY customer_id LIMIT 2 OFFSET 1;
RESET enable_sort;

-- case: query-keeps-a-collation-inside-an-aggregate
CREATE TABLE q_words (id int, a text, b text COLLATE "POSIX");
SELECT create_distributed_table('q_words', 'id');
INSERT INTO q_words SELECT g, chr(64 + g), chr(96 + g) FROM generate_series(1, 20) g;
SELECT max(upper(a COLLATE "C")) < min(b), max(length(a COLLATE "C")) FROM q_words;
DROP TABLE q_words;

-- case: query-runs-no-domain-check-again
CREATE DOMAIN q_level AS int CHECK (VALUE > length(current_setting('search_path')) - 20);
CREATE TABLE q_levels (id int, level q_level);
SELECT create_distributed_table('q_levels', 'id');
INSERT INTO q_levels SELECT g, g FROM generate_series(1, 9) g;
SELECT array_agg(level ORDER BY id) FROM q_levels;
SET search_path = public, a_schema_with_a_name_that_is_rather_long;
SELECT level, id FROM q_levels ORDER BY level DESC;
RESET search_path;
DROP TABLE q_levels;
DROP DOMAIN q_level;

-- case: query-function-with-default-arguments
CREATE FUNCTION q_orders(wanted text DEFAULT 'paid', above numeric DEFAULT 10 * 2, below numeric DEFAULT NULL) RETURNS bigint STABLE LANGUAGE sql AS 'SELECT count(*) FROM orders WHERE status <> wanted AND total > above AND (total < below) IS NOT FALSE';
SELECT q_orders(), q_orders('new'), q_orders(below => 300), q_orders('new', below => 200);
SELECT * FROM q_orders(above => 100);
DROP FUNCTION q_orders;

-- case: query-locks-a-whole-subquery
WITH held AS (SELECT customer_id, tier FROM customers WHERE tier = 1 ORDER BY 1 FOR UPDATE) SELECT tier, count(*) FROM held WHERE customer_id > 3 GROUP BY 1;
SELECT count(*) FROM (SELECT 1 FROM orders FOR SHARE) held;
WITH unread AS (SELECT * FROM stock FOR UPDATE) SELECT count(*) FROM orders;
BEGIN;
WITH held AS (SELECT product_id FROM stock WHERE on_hand > 5 ORDER BY 1 FOR UPDATE) UPDATE stock s SET on_hand = on_hand + 1 FROM held WHERE held.product_id = s.product_id;
ROLLBACK;

-- case: query-subquery-on-a-temporary-table
CREATE TEMP TABLE q_chosen AS SELECT generate_series(1, 9) AS customer_id;
SELECT count(*) FROM orders WHERE customer_id IN (SELECT customer_id FROM q_chosen);
SELECT name FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM q_chosen WHERE customer_id > 2) ORDER BY 1;
DROP TABLE q_chosen;

-- case: query-aggregates-a-correlated-cte
SELECT customer_id, (WITH own AS (SELECT FROM orders o WHERE o.customer_id = c.customer_id) SELECT sum((SELECT count(*) FROM own)) FROM stock) FROM customers c WHERE tier = 1 ORDER BY 1;

-- case: query-subquery-with-one-table-of-another-key
SELECT customer_id, (SELECT count(*) FROM (SELECT b.customer_id FROM customers a JOIN customers b ON a.customer_id = b.customer_id + 1 WHERE b.customer_id = c.customer_id) s WHERE s.customer_id = c.customer_id) FROM customers c ORDER BY 1;
SELECT customer_id, (SELECT count(*) FROM (SELECT b.customer_id FROM customers a LEFT JOIN customers b ON b.customer_id = c.customer_id) s WHERE s.customer_id = c.customer_id) FROM customers c ORDER BY 1;
SELECT customer_id FROM customers c WHERE customer_id IN (SELECT b.customer_id FROM customers a, customers b WHERE b.customer_id = c.customer_id AND a.customer_id = b.customer_id + 1) ORDER BY 1;
SELECT c.customer_id, count(*) FROM customers c JOIN LATERAL (SELECT b.customer_id FROM orders a, customers b WHERE b.customer_id = c.customer_id AND a.total > 100) s USING (customer_id) GROUP BY 1 ORDER BY 1;
SELECT customer_id, (SELECT count(*) FROM orders a LEFT JOIN customers b ON b.customer_id = c.customer_id WHERE b.customer_id = c.customer_id) FROM customers c ORDER BY 1;
