-- Reads of several shards, as ORMs, API generators and report builders write them.

-- case: report-nested-json
WITH pgrst_source AS (SELECT "public"."customers".*, COALESCE("o"."o", '[]') AS "orders" FROM "public"."customers" LEFT JOIN LATERAL (SELECT json_agg("o") AS "o" FROM (SELECT "orders_1"."order_id", row_to_json("c2".*)::jsonb AS c FROM "public"."orders" AS "orders_1" LEFT JOIN LATERAL (SELECT s.on_hand FROM stock s WHERE s.product_id = orders_1.order_id LIMIT ALL OFFSET 0) c2 ON true WHERE "orders_1"."customer_id" = "public"."customers"."customer_id" ORDER BY 1 LIMIT 2 OFFSET 0) AS "o") AS "o" ON TRUE ORDER BY "public"."customers"."email" ASC LIMIT 5 OFFSET 0), pgrst_source_count AS (SELECT 1 FROM "public"."customers") SELECT (SELECT pg_catalog.count(*) FROM pgrst_source_count) AS total_result_set, pg_catalog.count(_postgrest_t) AS page_total, coalesce(json_agg(_postgrest_t), '[]') AS body, nullif(current_setting('response.headers', true), '') AS response_headers, '' AS response_inserted FROM (SELECT * FROM pgrst_source) _postgrest_t;
SELECT coalesce(json_agg("root" ORDER BY "root.pg.email" ASC NULLS LAST), '[]') AS "root" FROM (SELECT row_to_json((SELECT "_e" FROM (SELECT "_root.base"."name" AS "name", "_root.ar.root.orders"."orders" AS "orders") AS "_e")) AS "root", "_root.base"."email" AS "root.pg.email" FROM (SELECT * FROM "public"."customers" WHERE ('true') ORDER BY "email" ASC NULLS LAST LIMIT 3) AS "_root.base" LEFT OUTER JOIN LATERAL (SELECT coalesce(json_agg("orders" ORDER BY k), '[]') AS "orders" FROM (SELECT row_to_json((SELECT "_e" FROM (SELECT "b"."total" AS "total") AS "_e")) AS "orders", order_id k FROM (SELECT * FROM "public"."orders" WHERE (("_root.base"."customer_id") = ("customer_id"))) AS "b") AS "x") AS "_root.ar.root.orders" ON ('true') ORDER BY "root.pg.email" ASC NULLS LAST) AS "_root";
SELECT c.name, ARRAY(SELECT ROW(o.order_id, o.total) FROM orders o WHERE o.customer_id = c.customer_id ORDER BY 1 LIMIT 2) FROM customers c ORDER BY email LIMIT 3;

-- case: report-rows-that-repeat-a-name
SELECT to_json(j) FROM (SELECT * FROM customers c JOIN orders o ON o.customer_id = c.customer_id ORDER BY order_id LIMIT 2) j;
SELECT json_agg(t) FROM (SELECT c.name, p.name FROM customers c JOIN products p ON p.product_id = c.customer_id ORDER BY 1 LIMIT 2) t;
SELECT json_agg(t) FROM (SELECT count(*), count(note) FROM orders) t;
SELECT json_agg(t) FROM (SELECT tier + 1, tier + 2 FROM customers ORDER BY email LIMIT 2) t;
SELECT to_json(t) FROM products p LEFT JOIN (SELECT product_id, 1 a, 2 a FROM stock WHERE product_id < 3) t USING (product_id) ORDER BY p.product_id LIMIT 4;

-- case: report-function-alias-as-a-value
SELECT e, count(*) FROM orders, jsonb_array_elements_text(to_jsonb(coalesce(tags, '{}'))) e GROUP BY e ORDER BY e;
SELECT e ->> 0, count(*) FROM orders, jsonb_array_elements(to_jsonb(coalesce(tags, '{}'))) e GROUP BY 1 ORDER BY 1;
SELECT x, count(*) FROM orders, unnest(tags) AS x(k) GROUP BY 1 ORDER BY 1;
SELECT e, count(*) FROM customers, jsonb_each(profile) e GROUP BY e ORDER BY 1 LIMIT 3;

-- case: report-one-key-in-two-spellings
SELECT DISTINCT lower(note) FROM orders ORDER BY LOWER( note );
SELECT DISTINCT ON (lower(note)) order_id FROM orders ORDER BY LOWER( note ), order_id;
SELECT date_trunc('month', created_at AT TIME ZONE 'Asia/Tokyo')::date, count(*) FROM orders GROUP BY date_trunc('month', created_at AT TIME ZONE 'Asia/Tokyo')::date ORDER BY DATE_TRUNC('month', created_at at time zone 'Asia/Tokyo')::date;
SELECT DISTINCT max(lower(note)) FROM orders GROUP BY status ORDER BY MAX(LOWER(note));

-- case: report-repeats-a-subquery-as-a-key
SELECT (SELECT on_hand FROM stock U0 WHERE U0.product_id = c.tier LIMIT 1) AS n, count(*) FROM customers c GROUP BY (SELECT on_hand FROM stock U0 WHERE U0.product_id = c.tier LIMIT 1) ORDER BY 1;
SELECT DISTINCT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.customer_id) FROM customers c ORDER BY EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.customer_id);
SELECT coalesce((SELECT name FROM products p WHERE p.product_id = c.tier), 'x'), count(*) FROM customers c GROUP BY coalesce((SELECT name FROM products p WHERE p.product_id = c.tier), 'x') ORDER BY 1;
SELECT (SELECT count(*) FROM order_items i WHERE i.product_id = c.tier), count(*) FROM customers c GROUP BY (SELECT count(*) FROM order_items i WHERE i.product_id = c.tier) ORDER BY 1;
SELECT DISTINCT (SELECT count(*) FROM order_items i WHERE i.product_id = c.tier) FROM customers c ORDER BY (SELECT count(*) FROM order_items i WHERE i.product_id = c.tier);

-- case: report-page-with-its-children
SELECT c.customer_id, o.order_id, i.line_no FROM (SELECT * FROM customers ORDER BY email LIMIT 3) c LEFT JOIN orders o ON o.customer_id = c.customer_id LEFT JOIN order_items i ON i.customer_id = o.customer_id AND i.order_id = o.order_id ORDER BY 1, 2, 3;
SELECT c.name, (SELECT json_agg(s) FROM stock s WHERE s.product_id = c.tier) FROM customers c ORDER BY email LIMIT 3;
SELECT i.order_id, s.on_hand FROM order_items i LEFT JOIN stock s USING (product_id) WHERE customer_id = 3 ORDER BY 1, 2;
SELECT count(*), sum(o.total), md5(string_agg(pad, '' ORDER BY pad)) FROM (SELECT order_id, repeat(md5(order_id::text), 20) pad FROM orders ORDER BY 1 LIMIT 1500) p LEFT JOIN orders o ON o.order_id = p.order_id;
SELECT c.customer_id, o.order_id, i.line_no FROM (SELECT * FROM customers ORDER BY email LIMIT 3) c LEFT JOIN orders o ON o.order_id = c.tier FULL JOIN order_items i ON i.order_id = o.order_id AND i.line_no = 1 ORDER BY 1, 2, 3 LIMIT 9;
SELECT c.tier, NOT EXISTS (SELECT FROM stock WHERE product_id = c.tier AND on_hand > 7) FROM (SELECT * FROM customers ORDER BY email LIMIT 9) c ORDER BY 1;
SELECT (SELECT max(name) FROM customers WHERE tier = s.product_id), count(*) FROM (SELECT * FROM stock ORDER BY 1 LIMIT 9) s GROUP BY (SELECT max(name) FROM customers WHERE tier = s.product_id) ORDER BY 1;

-- case: report-computes-no-unused-column
SELECT count(*) FROM (SELECT tier, 100 / (tier - 1) r, rank() OVER (ORDER BY email) FROM customers) c;
SELECT count(*) FROM (SELECT tier, sum(100 / (tier - 1)) r FROM customers GROUP BY 1) c;
SELECT count(*) FROM (SELECT sum(100 / (tier - 1)) FROM customers) c;
SELECT count(*) FROM (SELECT tier % 2, count(*) FROM customers GROUP BY 1) c;
SELECT count(*) FROM (SELECT DISTINCT tier % 2, unnest(ARRAY[1, 2]) FROM customers) c;

-- case: report-calls-no-function-past-its-limit
CREATE FUNCTION r_say(who bigint) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'x'; RETURN 1; END $$;
SELECT r_say(customer_id) FROM customers ORDER BY email LIMIT 2;
DROP FUNCTION r_say;

-- case: report-functions-of-every-shape
CREATE FUNCTION r_t(s text) RETURNS TABLE (id bigint, total numeric) LANGUAGE sql STABLE AS $$ SELECT order_id, total FROM orders WHERE status = s ORDER BY 2 DESC NULLS LAST, 1 LIMIT 5 $$;
SELECT * FROM r_t('paid') WITH ORDINALITY ORDER BY ordinality;
SELECT json_agg(t) FROM r_t('paid') t;
SELECT s, t.* FROM unnest('{paid,shipped}'::text[]) s, r_t(s) t ORDER BY 1, 2;
CREATE FUNCTION r_ids() RETURNS SETOF bigint LANGUAGE sql STABLE AS $$ SELECT customer_id FROM customers WHERE tier = 1 $$;
SELECT count(*) FROM orders WHERE customer_id IN (SELECT r_ids());
SELECT count(*) FROM orders WHERE customer_id = ANY (ARRAY(SELECT r_ids()));
SELECT r_ids() ORDER BY 1 LIMIT 2;
SELECT i FROM r_ids() i ORDER BY 1 LIMIT 2;
CREATE FUNCTION r_row() RETURNS customers LANGUAGE sql STABLE AS $$ SELECT * FROM customers ORDER BY email LIMIT 1 $$;
SELECT r_row();
SELECT (r_row()).name;
SELECT to_json(r_row());
SELECT r FROM r_row() r;
CREATE FUNCTION r_rows() RETURNS SETOF customers LANGUAGE sql STABLE AS $$ SELECT c FROM customers c WHERE tier = 1 $$;
SELECT count(*), max(name) FROM r_rows();
CREATE FUNCTION r_out(OUT n bigint, OUT s numeric) LANGUAGE sql STABLE AS $$ SELECT count(*), sum(total) FROM orders $$;
SELECT * FROM r_out();
CREATE FUNCTION r_var(VARIADIC s text[]) RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT count(*) FROM orders WHERE status = ANY (s) $$;
SELECT r_var('paid', 'shipped');
SELECT r_var(VARIADIC ARRAY['paid']);
CREATE FUNCTION r_in(x int) RETURNS bigint LANGUAGE sql STABLE AS $$ WITH a AS MATERIALIZED (SELECT * FROM orders WHERE order_id < x) SELECT count(*) FROM a $$;
SELECT product_id, r_in(product_id), r_in(r_in(4)::int) FROM products ORDER BY 1 LIMIT 3;
CREATE FUNCTION r_col(s text) RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT count(*) FROM customers WHERE name < s $$;
SELECT r_col('a'), r_col('a' COLLATE "C");
CREATE FUNCTION r_c() RETURNS text LANGUAGE sql STABLE AS $$ SELECT max(name COLLATE "C") FROM customers WHERE name LIKE 'Z%' $$;
SELECT r_c() < 'a', pg_collation_for(r_c());
CREATE FUNCTION r_num(x int) RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT count(*) FROM orders GROUP BY status ORDER BY x, 1 $$;
SELECT r_num(2);
CREATE FUNCTION r_arr() RETURNS bigint[] LANGUAGE sql STABLE AS $$ SELECT array_agg(customer_id ORDER BY 1) FROM customers WHERE tier = 1 $$;
SELECT count(*) FROM orders WHERE customer_id = ANY (r_arr());
DROP FUNCTION r_t, r_ids, r_row, r_rows, r_out, r_var, r_in, r_col, r_c, r_num, r_arr;

-- case: report-type-and-collation-of-a-call
CREATE FUNCTION r_ch() RETURNS char(2) LANGUAGE sql STABLE AS $$ SELECT max(country) FROM customers $$;
SELECT r_ch();
CREATE FUNCTION r_c(x text) RETURNS text LANGUAGE sql STABLE AS $$ SELECT max(name) FROM customers WHERE name LIKE x $$;
SELECT r_c('Z%') < 'a', r_c('Z%' COLLATE "C") < 'a';
SELECT r_c(country || '%'), count(*) FROM customers GROUP BY r_c(country || '%') ORDER BY 1;
SELECT r_c(country || '%'), count(*) FROM customers GROUP BY 1 ORDER BY 1;
DROP FUNCTION r_ch, r_c;

-- case: report-locks-one-side-of-any-join
SELECT o.order_id FROM order_items o JOIN stock s USING (product_id) WHERE order_id < 4 ORDER BY 1 FOR UPDATE OF o;
SELECT s.* FROM order_items o JOIN stock s USING (product_id) WHERE customer_id = 3 ORDER BY 1 FOR UPDATE OF s;
CREATE TABLE r_wanted AS SELECT generate_series(1, 5) AS product_id;
SELECT s.* FROM stock s JOIN r_wanted USING (product_id) ORDER BY 1 FOR UPDATE OF s;
SELECT s.*, c.name FROM stock s LEFT JOIN customers c ON c.customer_id = s.on_hand ORDER BY 1 FOR NO KEY UPDATE OF s;
DROP TABLE r_wanted;

-- case: report-views-of-another-owner
GRANT SELECT ON orders, customers TO pg_database_owner;
CREATE VIEW r_sums AS SELECT status, count(*) AS n, sum(total) AS spent, sum(order_id::int) AS ids, min(note COLLATE "C") AS note, bool_or(total > 499) AS big FROM orders GROUP BY 1 ORDER BY n DESC, 1;
ALTER VIEW r_sums OWNER TO pg_database_owner;
CREATE VIEW r_overall AS SELECT count(*) FILTER (WHERE tier = 1) AS n, max(joined) FROM customers;
ALTER VIEW r_overall OWNER TO pg_database_owner;
CREATE VIEW r_none AS SELECT count(*) AS n, sum(total) FROM orders WHERE customer_id = NULL;
ALTER VIEW r_none OWNER TO pg_database_owner;
CREATE VIEW r_kinds AS SELECT DISTINCT country, tier FROM customers;
ALTER VIEW r_kinds OWNER TO pg_database_owner;
CREATE VIEW r_latest AS SELECT DISTINCT ON (status) status, order_id FROM orders ORDER BY status, order_id DESC;
ALTER VIEW r_latest OWNER TO pg_database_owner;
CREATE VIEW r_best AS SELECT customer_id, avg(total) AS mean FROM orders GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 LIMIT 5;
ALTER VIEW r_best OWNER TO pg_database_owner;
CREATE VIEW r_tied AS SELECT tier FROM customers ORDER BY tier FETCH FIRST 2 ROWS WITH TIES;
ALTER VIEW r_tied OWNER TO pg_database_owner;
CREATE VIEW r_common AS SELECT status, count(*) FROM orders GROUP BY 1 HAVING count(*) > 300;
ALTER VIEW r_common OWNER TO pg_database_owner;
TABLE r_sums;
TABLE r_overall;
TABLE r_none;
TABLE r_kinds;
TABLE r_latest;
TABLE r_best;
TABLE r_tied;
TABLE r_common;
SELECT * FROM r_sums WHERE n > 300 AND status <> 'x' ORDER BY 1;
SELECT count(*) FROM r_sums, r_overall;
SELECT * FROM r_best WHERE customer_id > 50 ORDER BY 1;
SELECT name, mean FROM r_best JOIN customers USING (customer_id) ORDER BY 1;
SELECT * FROM r_latest WHERE order_id < 1999 ORDER BY 1;
SELECT count(*) FROM orders JOIN r_sums USING (status) WHERE total > spent / n;
DROP VIEW r_sums, r_overall, r_none, r_kinds, r_latest, r_best, r_tied, r_common;
REVOKE SELECT ON orders, customers FROM pg_database_owner;

-- case: report-columns-named-like-aliases
SELECT 1 AS c1, order_id AS c2, status AS _t1 FROM orders _t2 ORDER BY total NULLS FIRST, 2 LIMIT 2;
SELECT _t1, _t2 FROM (SELECT order_id _t1, orders _t2 FROM orders ORDER BY 1 LIMIT 2) x;
SELECT to_json(x) FROM (SELECT order_id _t1, 2 _t2, 3 _t3 FROM orders ORDER BY 1 LIMIT 2) x;

-- case: report-recursive-walks
SELECT pg_advisory_unlock_all();
WITH a AS (SELECT * FROM orders), b AS (SELECT count(*) FROM a WHERE status = 'paid') SELECT *, (SELECT max(total) FROM a) FROM b;
WITH RECURSIVE t AS (SELECT customer_id, ARRAY[ROW(customer_id, tier)] p FROM customers WHERE customer_id = 1 UNION ALL SELECT c.customer_id, p || ROW(c.customer_id, c.tier) FROM t JOIN customers c ON c.customer_id = t.customer_id + 1 AND c.customer_id < 4) SELECT * FROM t ORDER BY p;
WITH RECURSIVE s AS ((SELECT status FROM orders ORDER BY 1 LIMIT 1) UNION ALL SELECT (SELECT status FROM orders WHERE status > s.status ORDER BY 1 LIMIT 1) FROM s WHERE status IS NOT NULL) SELECT * FROM s;
WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s, customers WHERE customer_id = n % 100 + 1) SELECT * FROM s LIMIT 3;
