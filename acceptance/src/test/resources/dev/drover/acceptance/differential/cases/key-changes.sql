-- Changes of key that run where the row is. A keyed read shows that a row is on its key's shard.

-- case: rekey-through-views-and-in-any-form-of-set
CREATE TABLE kc_t (k int PRIMARY KEY, v int, tags int[], at timestamptz, span interval, ratio float8, twice int GENERATED ALWAYS AS (v * 2) STORED, body text);
CREATE TABLE kc_names (k int PRIMARY KEY, name text);
SELECT create_distributed_table('kc_t', 'k'), create_distributed_table('kc_names', 'k');
CREATE VIEW kc_small AS SELECT k AS number, v, v + 1 AS next FROM kc_t WHERE k < 1000 WITH CHECK OPTION;
INSERT INTO kc_t (k, v, tags, at, span, ratio, body) SELECT n, n, ARRAY[n, 0, NULL], '2020-03-04 05:06:07.8+02', '-1 day -2 hours', 1 / 3.0::float8, repeat(md5(n::text) || '"é\,', 300) FROM generate_series(1, 12) n;
INSERT INTO kc_names SELECT n, 'name ' || n FROM generate_series(1, 600) n;
BEGIN;
SET LOCAL DateStyle = 'SQL, DMY';
SET LOCAL IntervalStyle = sql_standard;
SET LOCAL extra_float_digits = -3;
SET CONSTRAINTS ALL IMMEDIATE;
UPDATE kc_small SET number = number + 100, v = v + 1 RETURNING *;
SAVEPOINT s;
UPDATE kc_small SET number = number + 50;
ROLLBACK TO s;
COMMIT;
-- expect-error: 44000
UPDATE kc_small SET number = number + 1000;
-- expect-error: 23505
UPDATE kc_small SET number = 101 WHERE v > 9;
-- expect-error: 23502
UPDATE kc_small SET number = nullif(number + 100, 205), v = 0 WHERE number = 105;
UPDATE kc_t SET k = k + 100, tags[2] = v;
UPDATE kc_t SET (k, v) = (SELECT k + 100, v * 2);
UPDATE kc_t t SET k = t.k + 100 FROM kc_names n WHERE n.k = t.k RETURNING t.k, n.k, n.name;
UPDATE kc_t t SET k = k + 100 RETURNING k, (SELECT name FROM kc_names n WHERE n.k = t.k);
WITH moved AS (UPDATE kc_small SET number = number + 100 RETURNING number) SELECT sum(number) FROM moved;
UPDATE kc_small SET number = number + 100 WHERE v IN (SELECT k FROM kc_names WHERE k < 20);
WITH moved AS (UPDATE kc_t SET k = k + 1000, tags[1] = 0 WHERE v % 4 = 0 RETURNING k) UPDATE kc_t SET v = v + (SELECT count(*) FROM moved);
SELECT k, v, tags, at, span, ratio, twice, md5(body) FROM kc_t ORDER BY 1;
SELECT v FROM kc_t WHERE k = 701;
SELECT v FROM kc_t WHERE k = 702;
SELECT v FROM kc_t WHERE k = 703;
DROP TABLE kc_t, kc_names CASCADE;

-- case: rekey-in-merge-and-on-conflict
CREATE TABLE kc_m (k int PRIMARY KEY, v int);
CREATE TABLE kc_u (id int PRIMARY KEY, tenant int NOT NULL, email text UNIQUE);
SELECT create_distributed_table('kc_m', 'k'), create_distributed_table('kc_u', 'tenant');
INSERT INTO kc_m SELECT n, n FROM generate_series(1, 12) n;
INSERT INTO kc_u SELECT n, n, 'u' || n FROM generate_series(1, 12) n;
MERGE INTO kc_m m USING generate_series(7, 18) s (k) ON m.k = s.k WHEN MATCHED AND m.v = 7 THEN DELETE WHEN MATCHED THEN UPDATE SET k = m.k + 100, v = m.v + 1 WHEN NOT MATCHED THEN INSERT VALUES (s.k, 0);
MERGE INTO kc_m m USING (VALUES (0)) s (v) ON m.v = s.v WHEN MATCHED THEN UPDATE SET k = m.k + 200;
INSERT INTO kc_m VALUES (1, 0), (2, 0), (3, 0), (50, 0) ON CONFLICT (k) DO UPDATE SET k = excluded.k + 300 RETURNING *;
INSERT INTO kc_m SELECT n, 0 FROM generate_series(4, 8) n ON CONFLICT (k) DO UPDATE SET k = kc_m.k + 300;
INSERT INTO kc_m SELECT k, 0 FROM kc_m WHERE k > 300 ON CONFLICT (k) DO UPDATE SET k = kc_m.k + 100;
INSERT INTO kc_m VALUES (50, 0) ON CONFLICT (k) DO UPDATE SET k = 51;
MERGE INTO kc_m m USING generate_series(1, 30) s (v) ON m.v = s.v WHEN MATCHED THEN UPDATE SET k = m.k + 1000 WHEN NOT MATCHED THEN INSERT VALUES (s.v + 2000, s.v);
SELECT * FROM kc_m ORDER BY 1;
INSERT INTO kc_u VALUES (1, 2, 'one') ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant, email = excluded.email RETURNING *;
INSERT INTO kc_u VALUES (2, 3, 'two'), (3, 4, 'three'), (4, 5, 'four'), (20, 6, 'new') ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant RETURNING *;
INSERT INTO kc_u SELECT n + 30, n, 'u' || n FROM generate_series(5, 9) n ON CONFLICT (email) DO UPDATE SET tenant = kc_u.tenant + 1;
-- expect-error: 23505
INSERT INTO kc_u VALUES (10, 11, 'u11') ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant, email = excluded.email;
-- expect-error: 21000
INSERT INTO kc_u VALUES (10, 1, 'a'), (10, 2, 'b') ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant;
-- expect-error: 21000
INSERT INTO kc_u VALUES (10, 2, 'a'), (10, 3, 'b') ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant;
-- expect-error: 21000
INSERT INTO kc_u VALUES (10, 3, 'a'), (10, 1, 'b') ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant;
-- expect-error: 23505
INSERT INTO kc_u VALUES (3, 9, 'free');
INSERT INTO kc_u VALUES (21, 9, 'u1');
SELECT tenant FROM kc_u WHERE id = 3;
SELECT tenant FROM kc_u WHERE email = 'u6';
SELECT * FROM kc_u ORDER BY 1;
DELETE FROM kc_u;
INSERT INTO kc_u SELECT n, 1, 'u' || n FROM generate_series(1, 12) n;
DROP TABLE kc_m, kc_u;

-- case: rekey-with-volatile-keys-and-no-primary-key
CREATE TABLE kc_bare (k int, v int);
CREATE TABLE kc_always (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v int);
SELECT create_distributed_table('kc_bare', 'k'), create_distributed_table('kc_always', 'id');
INSERT INTO kc_bare SELECT n / 2, n / 2 FROM generate_series(1, 24) n;
INSERT INTO kc_always (v) SELECT generate_series(1, 12);
UPDATE kc_bare SET k = k + 1 + floor(random()), v = v + 1 WHERE random() < 2;
UPDATE kc_always SET id = DEFAULT RETURNING v;
WITH moved AS (UPDATE kc_bare SET k = k + 1 WHERE v > 9 RETURNING k) UPDATE kc_bare SET v = -v WHERE (SELECT count(*) FROM moved) > 0;
WITH gone AS (DELETE FROM kc_bare WHERE v = -1 RETURNING k) UPDATE kc_bare SET k = k - 1 WHERE (SELECT count(*) FROM gone) > 0;
SELECT * FROM kc_bare ORDER BY 1;
SELECT count(*) FROM kc_bare WHERE k = 5;
SELECT count(DISTINCT id), min(id) > 12, sum(v) FROM kc_always;
CREATE TABLE kc_keyed (k int PRIMARY KEY, v int);
SELECT create_distributed_table('kc_keyed', 'k');
INSERT INTO kc_keyed SELECT n, n FROM generate_series(1, 12) n;
UPDATE kc_keyed t SET k = b.k + 100 + floor(random() * b.v * 0) FROM (SELECT DISTINCT * FROM kc_bare) b WHERE b.k = t.k;
UPDATE kc_keyed t SET k = k + 100 + floor(random()) WHERE v IN (SELECT max(v) FROM kc_bare GROUP BY k % 5);
UPDATE kc_keyed t SET k = k + 200 WHERE random() < (SELECT count(*) + 1 FROM kc_bare b WHERE b.v = t.v);
SELECT * FROM kc_keyed ORDER BY 1;
DROP TABLE kc_bare, kc_always, kc_keyed;

-- case: rekey-with-foreign-keys
CREATE TABLE kc_owner (k int PRIMARY KEY);
CREATE TABLE kc_list (k int REFERENCES kc_owner ON UPDATE CASCADE ON DELETE CASCADE, n int, PRIMARY KEY (k, n));
CREATE TABLE kc_item (id int PRIMARY KEY, k int REFERENCES kc_owner ON UPDATE CASCADE, n int, FOREIGN KEY (k, n) REFERENCES kc_list ON UPDATE CASCADE ON DELETE CASCADE);
CREATE TABLE kc_late (k int REFERENCES kc_owner DEFERRABLE INITIALLY DEFERRED, tags int[]);
SELECT create_distributed_table('kc_owner', 'k'), create_distributed_table('kc_list', 'k'), create_distributed_table('kc_item', 'k'), create_distributed_table('kc_late', 'k');
INSERT INTO kc_owner SELECT generate_series(1, 12);
INSERT INTO kc_list SELECT k, k FROM kc_owner;
INSERT INTO kc_item SELECT k, k, k FROM kc_owner;
UPDATE kc_list SET k = k % 12 + 1;
-- expect-error: 23503
UPDATE kc_list SET k = k + 100;
UPDATE kc_owner SET k = k + 100;
SELECT * FROM kc_item JOIN kc_list USING (k, n) JOIN kc_owner USING (k) ORDER BY 1;
SELECT k FROM kc_item WHERE id = 5;
INSERT INTO kc_late SELECT k FROM kc_owner;
-- expect-error: 23503
UPDATE kc_owner SET k = k + 100;
BEGIN;
UPDATE kc_late SET k = k + 100, tags[1] = 1;
UPDATE kc_owner SET k = k + 100;
COMMIT;
SELECT * FROM kc_item JOIN kc_late USING (k) ORDER BY 1;
DROP TABLE kc_owner, kc_list, kc_item, kc_late;

-- case: rekey-with-triggers-rules-and-partitions
CREATE TABLE kc_p (k int, day int, edits int DEFAULT 0) PARTITION BY RANGE (day);
CREATE TABLE kc_p1 PARTITION OF kc_p FOR VALUES FROM (0) TO (6);
CREATE TABLE kc_p2 PARTITION OF kc_p DEFAULT;
CREATE TABLE kc_r (k int, v int);
SELECT create_distributed_table('kc_p', 'k'), create_distributed_table('kc_r', 'k');
INSERT INTO kc_p SELECT n, n FROM generate_series(1, 12) n;
INSERT INTO kc_r SELECT n, n FROM generate_series(1, 12) n;
UPDATE kc_p SET k = k + 1 WHERE tableoid = 'kc_p1'::regclass;
CREATE FUNCTION kc_count() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.edits := OLD.edits + 1; RETURN NEW; END $$;
CREATE FUNCTION kc_forbid() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
CREATE TRIGGER counts BEFORE UPDATE ON kc_p FOR EACH ROW EXECUTE FUNCTION kc_count();
CREATE TRIGGER forbids BEFORE DELETE ON kc_p FOR EACH ROW EXECUTE FUNCTION kc_forbid();
CREATE RULE no_insert AS ON INSERT TO kc_r DO INSTEAD NOTHING;
CREATE RULE no_delete AS ON DELETE TO kc_r DO INSTEAD NOTHING;
UPDATE kc_p SET k = k + 1 RETURNING *;
UPDATE kc_r SET k = k + 1;
SELECT p.tableoid::regclass::text, * FROM kc_p p JOIN kc_r USING (k) ORDER BY day;
DROP TABLE kc_p, kc_r;
DROP FUNCTION kc_count, kc_forbid;

-- case: rekey-and-copy-past-users-functions-and-casts
CREATE TABLE kc_f (k int PRIMARY KEY, v text);
CREATE TABLE kc_ref (id int PRIMARY KEY);
SELECT create_distributed_table('kc_f', 'k'), create_reference_table('kc_ref');
INSERT INTO kc_f SELECT n, n FROM generate_series(1, 12) n;
CREATE FUNCTION unnest(kc_f[]) RETURNS SETOF kc_f LANGUAGE plpgsql AS 'BEGIN RETURN; END';
CREATE FUNCTION cardinality(oid[]) RETURNS int LANGUAGE sql RETURN NULL::int;
CREATE FUNCTION kc_parse(text) RETURNS kc_f LANGUAGE sql RETURN ROW(length($1), 'cast')::kc_f;
CREATE CAST (text AS kc_f) WITH FUNCTION kc_parse(text);
CREATE VIEW kc_all AS TABLE kc_f;
UPDATE kc_all SET k = k + 100;
INSERT INTO kc_ref SELECT generate_series(101, 112);
SELECT * FROM kc_f JOIN kc_ref ON id = k ORDER BY 1;
DROP FUNCTION cardinality(oid[]);
DROP TABLE kc_f, kc_ref CASCADE;

-- case: rekey-past-triggers-before-insert
CREATE TABLE kc_doc (id int PRIMARY KEY, k int NOT NULL, up int, history text NOT NULL DEFAULT '', UNIQUE (k, id), FOREIGN KEY (k, up) REFERENCES kc_doc (k, id));
CREATE TABLE kc_page (k int, doc int, history text NOT NULL DEFAULT '', FOREIGN KEY (k, doc) REFERENCES kc_doc (k, id) ON UPDATE CASCADE DEFERRABLE INITIALLY DEFERRED);
CREATE FUNCTION kc_stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.history := NEW.history || left(TG_OP, 1); RETURN NEW; END $$;
CREATE TRIGGER stamps BEFORE INSERT OR UPDATE ON kc_doc FOR EACH ROW EXECUTE FUNCTION kc_stamp();
SELECT create_distributed_table('kc_doc', 'k'), create_distributed_table('kc_page', 'k');
CREATE TRIGGER "Stamps" BEFORE INSERT ON kc_page FOR EACH ROW EXECUTE FUNCTION kc_stamp();
INSERT INTO kc_doc SELECT n, n % 8, (n + 8) % 24 FROM generate_series(0, 23) n;
INSERT INTO kc_page SELECT k, id FROM kc_doc;
UPDATE kc_doc SET k = k + 100 RETURNING *;
ALTER TABLE kc_doc DISABLE TRIGGER USER;
UPDATE kc_doc SET k = k + 100;
ALTER TABLE kc_doc ENABLE TRIGGER USER;
BEGIN;
UPDATE kc_doc SET k = k + 100;
INSERT INTO kc_doc SELECT n + 100, n FROM generate_series(1, 8) n;
COMMIT;
-- expect-error: 23503
UPDATE kc_doc SET k = k + 100, up = 1000 WHERE id > 100;
-- expect-error: 23505
INSERT INTO kc_doc VALUES (5, 1);
SELECT k FROM kc_doc WHERE id = 5;
SELECT * FROM kc_doc d LEFT JOIN kc_page p ON (p.k, p.doc) = (d.k, d.id) ORDER BY id;
DROP TRIGGER stamps ON kc_doc;
UPDATE kc_doc SET k = k + 100;
SELECT * FROM kc_doc ORDER BY id;
DROP TABLE kc_doc, kc_page;
DROP FUNCTION kc_stamp;

-- case: rekey-and-change-partitions
CREATE TABLE kc_shop (k int PRIMARY KEY);
CREATE TABLE kc_sale (id int, day int, k int NOT NULL REFERENCES kc_shop, history text NOT NULL DEFAULT '', PRIMARY KEY (id, day), UNIQUE (k, id, day)) PARTITION BY RANGE (day);
CREATE TABLE kc_sale1 PARTITION OF kc_sale FOR VALUES FROM (0) TO (10);
CREATE TABLE kc_sale2 (history text NOT NULL DEFAULT '', k int NOT NULL, day int NOT NULL, id int NOT NULL);
ALTER TABLE kc_sale ATTACH PARTITION kc_sale2 DEFAULT;
CREATE TABLE kc_line (k int, id int, day int, FOREIGN KEY (k, id, day) REFERENCES kc_sale (k, id, day) ON UPDATE CASCADE ON DELETE CASCADE) PARTITION BY HASH (k);
CREATE TABLE kc_line1 PARTITION OF kc_line FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE kc_line2 PARTITION OF kc_line FOR VALUES WITH (MODULUS 2, REMAINDER 1);
SELECT create_distributed_table('kc_shop', 'k'), create_distributed_table('kc_sale', 'k'), create_distributed_table('kc_line', 'k');
CREATE FUNCTION kc_stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.history := NEW.history || left(TG_OP, 1); RETURN NEW; END $$;
CREATE TRIGGER stamps BEFORE INSERT OR UPDATE ON kc_sale FOR EACH ROW EXECUTE FUNCTION kc_stamp();
INSERT INTO kc_shop SELECT generate_series(1, 40);
INSERT INTO kc_sale SELECT n, n, n FROM generate_series(1, 16) n;
INSERT INTO kc_line SELECT k, id, day FROM kc_sale;
UPDATE kc_sale SET k = k + 1, day = 20 - day RETURNING *;
MERGE INTO kc_sale s USING generate_series(1, 12) g (id) ON s.id = g.id WHEN MATCHED THEN UPDATE SET k = s.k + 7, day = 20 - s.day;
-- expect-error: 23503
UPDATE kc_sale SET k = k + 100, day = 20 - day;
-- expect-error: 23502
UPDATE kc_sale SET k = NULL, day = 20 - day;
-- expect-error: 23505
UPDATE kc_sale SET k = k + 3, day = 1, id = 1 WHERE id = 12;
-- expect-error: 23505
INSERT INTO kc_sale VALUES (12, 12, 1);
INSERT INTO kc_sale SELECT n, 20 - n, 1 FROM generate_series(1, 9) n;
SELECT s.tableoid::regclass::text, l.tableoid::regclass::text, * FROM kc_sale s LEFT JOIN kc_line l USING (k, id, day) ORDER BY id, day;
SELECT count(*) FROM kc_line;
DROP TABLE kc_shop, kc_sale, kc_line;
DROP FUNCTION kc_stamp;

-- case: rekey-a-tree-by-cascade
CREATE TABLE kc_tree (k int, id int, up int, PRIMARY KEY (k, id), FOREIGN KEY (k, up) REFERENCES kc_tree ON UPDATE CASCADE);
SELECT create_distributed_table('kc_tree', 'k');
INSERT INTO kc_tree SELECT k * 2, id, nullif(id / 2, 0) FROM generate_series(1, 12) k, generate_series(1, 7) id;
UPDATE kc_tree SET k = k + 1;
UPDATE kc_tree SET k = k + 1 WHERE up IS NULL;
UPDATE kc_tree SET k = k + 1 WHERE id < 4 RETURNING *;
UPDATE kc_tree SET k = 100 WHERE k = 5;
SELECT * FROM kc_tree ORDER BY 1, 2;
SELECT count(*) FROM kc_tree WHERE k = 7;
DROP TABLE kc_tree;

-- case: rekey-before-another-write-of-a-table-without-a-key
CREATE TABLE kc_heap (k int, v int, n int NOT NULL DEFAULT 0);
SELECT create_distributed_table('kc_heap', 'k');
INSERT INTO kc_heap SELECT n / 2, n / 2 FROM generate_series(1, 40) n;
WITH moved AS (UPDATE kc_heap SET (k) = (SELECT k + 1) WHERE v % 3 = 0 RETURNING k) UPDATE kc_heap SET n = n + 1 WHERE (SELECT count(*) FROM moved) > 0;
BEGIN ISOLATION LEVEL REPEATABLE READ;
WITH moved AS (UPDATE kc_heap SET (k) = (SELECT k + 2) WHERE v % 2 = 0 RETURNING k) UPDATE kc_heap SET n = n + 10 WHERE (SELECT count(*) FROM moved) > 0;
WITH moved AS (UPDATE kc_heap SET (k) = (SELECT k + 3) WHERE v < 15 RETURNING k) DELETE FROM kc_heap WHERE v % 5 < 2 AND (SELECT count(*) FROM moved) > 0;
COMMIT;
WITH moved AS (UPDATE kc_heap SET (k) = (SELECT k + 4) WHERE v > 6 RETURNING k) UPDATE kc_heap SET (k) = (SELECT k + 100) WHERE (SELECT count(*) FROM moved) > 0;
SELECT * FROM kc_heap ORDER BY 1, 2;
SELECT count(*) FROM kc_heap WHERE k = 16;
DROP TABLE kc_heap;

-- case: rekey-the-current-row
CREATE TABLE kc_walked (id int PRIMARY KEY, k int NOT NULL, UNIQUE (k, id));
CREATE TABLE kc_led (k int, id int, FOREIGN KEY (k, id) REFERENCES kc_walked (k, id) ON UPDATE CASCADE);
SELECT create_distributed_table('kc_walked', 'k'), create_distributed_table('kc_led', 'k');
INSERT INTO kc_walked SELECT n, greatest(n - 3, 1) FROM generate_series(1, 9) n;
INSERT INTO kc_led SELECT k, id FROM kc_walked;
BEGIN;
DECLARE near CURSOR FOR SELECT id FROM kc_walked WHERE k = 1 ORDER BY id FOR UPDATE;
FETCH near;
UPDATE kc_walked SET k = 2 WHERE CURRENT OF near RETURNING *;
FETCH near;
UPDATE kc_walked SET k = 3 WHERE CURRENT OF near;
FETCH near;
UPDATE kc_walked SET k = k WHERE CURRENT OF near;
UPDATE kc_walked SET k = 5 WHERE CURRENT OF near;
DECLARE walk CURSOR FOR SELECT id FROM kc_walked ORDER BY id FOR UPDATE;
FETCH walk;
SAVEPOINT s;
UPDATE kc_walked SET k = 1 WHERE CURRENT OF walk;
ROLLBACK TO s;
-- expect-error: 23505
UPDATE kc_walked SET k = 1, id = 9 WHERE CURRENT OF walk;
ROLLBACK TO s;
UPDATE kc_walked SET k = k + 1 WHERE CURRENT OF walk RETURNING *;
FETCH walk;
UPDATE kc_walked SET k = k + 1 WHERE CURRENT OF walk;
FETCH walk;
UPDATE kc_walked SET k = k + 1 WHERE CURRENT OF walk;
FETCH walk;
UPDATE kc_walked SET id = 40 WHERE CURRENT OF walk RETURNING *;
FETCH ALL walk;
COMMIT;
-- expect-error: 34000
UPDATE kc_walked SET k = k + 1 WHERE CURRENT OF walk;
SELECT * FROM kc_walked FULL JOIN kc_led USING (k, id) ORDER BY id;
SELECT k FROM kc_walked WHERE id = 2;
SELECT id FROM kc_led WHERE k = 3 ORDER BY 1;
DROP TABLE kc_walked, kc_led;

-- case: rekey-and-a-function-that-reads-the-new-key-may-refuse
CREATE TABLE kc_read (k int NOT NULL, id int);
SELECT create_distributed_table('kc_read', 'k');
INSERT INTO kc_read SELECT n, n FROM generate_series(1, 9) n;
CREATE FUNCTION kc_held(o int) RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM kc_read WHERE k = o';
SELECT create_distributed_function('kc_held(int)');
CREATE VIEW kc_counted AS SELECT *, kc_held(k) FROM kc_read;
UPDATE kc_read SET k = k + 1 RETURNING *, kc_held(k);
UPDATE kc_counted SET k = k + 1 RETURNING *;
TABLE kc_read;
DROP VIEW kc_counted;
DROP FUNCTION kc_held;
DROP TABLE kc_read;

-- case: rekey-and-then-a-cursor-on-an-undistributed-table
CREATE TABLE kc_local AS SELECT 1 AS n;
CREATE TABLE kc_spread (k int NOT NULL);
SELECT create_distributed_table('kc_spread', 'k');
BEGIN;
UPDATE kc_spread SET k = k + 1;
DECLARE near CURSOR FOR SELECT n FROM kc_local FOR UPDATE;
FETCH near;
DELETE FROM kc_local WHERE CURRENT OF near;
DELETE FROM kc_local WHERE CURRENT OF near;
COMMIT;
DROP TABLE kc_local, kc_spread;
