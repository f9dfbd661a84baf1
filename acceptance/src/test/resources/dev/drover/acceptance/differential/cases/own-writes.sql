-- What a statement in several steps, or a cursor, sees of its own transaction's writes; and the rows of a write's inputs.

-- case: own-with-hides-what-code-writes
CREATE TABLE o_items (org int NOT NULL, v int);
CREATE TABLE o_log (org int NOT NULL, v int);
SELECT create_distributed_table('o_items', 'org');
SELECT create_distributed_table('o_log', 'org');
INSERT INTO o_items SELECT g, g FROM generate_series(1, 9) g;
CREATE FUNCTION o_note(o int) RETURNS int LANGUAGE sql AS 'INSERT INTO o_log VALUES (o, 0) RETURNING 1';
CREATE FUNCTION o_logged(o int) RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM o_log WHERE org = o';
SELECT create_distributed_function('o_note(int)');
SELECT create_distributed_function('o_logged(int)');
WITH a AS (UPDATE o_items SET v = o_note(org) RETURNING org) SELECT count(*), (SELECT count(*) FROM o_log) FROM a;
WITH a AS (UPDATE o_items SET v = o_note(org) RETURNING org) INSERT INTO o_log SELECT org, 5 FROM a;
WITH a AS (UPDATE o_items SET v = o_logged(org) RETURNING *) INSERT INTO o_log SELECT * FROM a RETURNING *;
SELECT * FROM o_log;
DROP FUNCTION o_note, o_logged;
DROP TABLE o_items, o_log;

-- case: own-with-and-code-that-would-see-a-step-may-refuse
CREATE TABLE o_items (org int NOT NULL, v int);
CREATE TABLE o_log (org int NOT NULL, v int);
SELECT create_distributed_table('o_items', 'org');
SELECT create_distributed_table('o_log', 'org');
INSERT INTO o_items SELECT g, g FROM generate_series(1, 9) g;
CREATE FUNCTION o_note(o int) RETURNS int LANGUAGE sql AS 'INSERT INTO o_log VALUES (o, 0) RETURNING 1';
CREATE FUNCTION o_logged(o int) RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM o_log WHERE org = o';
CREATE FUNCTION o_audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('INSERT INTO %I VALUES ($1, 1)', TG_ARGV[0]) USING NEW.org; RETURN NEW; END $$;
SELECT create_distributed_function('o_note(int)');
SELECT create_distributed_function('o_logged(int)');
SELECT create_distributed_function('o_audit()');
BEGIN;
WITH a AS (UPDATE o_items SET v = o_note(org) RETURNING org) DELETE FROM o_log WHERE org IN (SELECT org FROM a) RETURNING *;
ROLLBACK;
BEGIN;
WITH a AS (INSERT INTO o_log SELECT * FROM o_items RETURNING org) UPDATE o_items SET v = o_logged(org) WHERE org IN (SELECT org FROM a) RETURNING *;
ROLLBACK;
BEGIN;
WITH n AS (SELECT o_note(org) FROM o_items), a AS (DELETE FROM o_log WHERE (SELECT count(*) FROM n) > 0 RETURNING org) SELECT (SELECT count(*) FROM a), count(*) FROM n;
ROLLBACK;
BEGIN;
DELETE FROM o_log WHERE (SELECT sum(o_note(org)) FROM o_items) > 0;
ROLLBACK;
CREATE TRIGGER audit AFTER UPDATE ON o_items FOR EACH ROW EXECUTE FUNCTION o_audit('o_log');
BEGIN;
WITH a AS (UPDATE o_items SET v = 0 RETURNING org) DELETE FROM o_log WHERE org IN (SELECT org FROM a) RETURNING *;
ROLLBACK;
DROP TABLE o_items, o_log;
DROP FUNCTION o_note, o_logged, o_audit;

-- case: own-with-and-policies
CREATE ROLE o_reader;
SET client_min_messages = warning;
GRANT o_reader TO CURRENT_USER;
CREATE TABLE o_members (org int NOT NULL);
CREATE TABLE o_docs (org int NOT NULL, v int);
SELECT create_distributed_table('o_members', 'org');
SELECT create_distributed_table('o_docs', 'org');
INSERT INTO o_docs SELECT g, g FROM generate_series(1, 9) g;
ALTER TABLE o_docs ENABLE ROW LEVEL SECURITY;
CREATE POLICY members ON o_docs USING (EXISTS (SELECT FROM o_members m WHERE m.org = o_docs.org));
GRANT ALL ON o_members, o_docs TO o_reader;
WITH m AS (INSERT INTO o_members VALUES (1), (2), (3) RETURNING org) UPDATE o_docs SET v = 0 WHERE org IN (SELECT org FROM m) RETURNING *;
SET ROLE o_reader;
WITH m AS (INSERT INTO o_members VALUES (4), (5), (6), (7)) SELECT * FROM o_docs;
RESET ROLE;
DROP TABLE o_docs, o_members;
DROP ROLE o_reader;

-- case: own-with-and-the-policy-of-a-later-write-may-refuse
CREATE TABLE o_members (org int NOT NULL);
CREATE TABLE o_docs (org int NOT NULL, v int);
CREATE ROLE o_writer;
SET client_min_messages = warning;
GRANT o_writer TO CURRENT_USER;
SELECT create_distributed_table('o_members', 'org');
SELECT create_distributed_table('o_docs', 'org');
ALTER TABLE o_docs ENABLE ROW LEVEL SECURITY;
CREATE POLICY members ON o_docs WITH CHECK (EXISTS (SELECT FROM o_members m WHERE m.org = o_docs.org));
GRANT ALL ON o_members, o_docs TO o_writer;
SET ROLE o_writer;
-- expect-error: 42501
WITH m AS (INSERT INTO o_members SELECT generate_series(1, 9) RETURNING org) INSERT INTO o_docs SELECT org, 0 FROM m;
RESET ROLE;
DROP TABLE o_docs, o_members;
DROP ROLE o_writer;

-- case: own-changes-are-skipped-by-a-locking-cursor
CREATE TABLE o_walked (k int, v int);
SELECT create_distributed_table('o_walked', 'k');
INSERT INTO o_walked SELECT g, g FROM generate_series(1, 20) g;
BEGIN;
DECLARE walk CURSOR FOR SELECT * FROM o_walked ORDER BY k FOR UPDATE;
FETCH walk;
UPDATE o_walked SET v = 0 WHERE k IN (2, 4, 7, 20);
DELETE FROM o_walked WHERE k = 5;
UPDATE o_walked SET k = 100 WHERE k = 9;
SAVEPOINT undone;
DELETE FROM o_walked WHERE k = 3;
ROLLBACK TO undone;
FETCH 2 FROM walk;
UPDATE o_walked SET v = -1 WHERE CURRENT OF walk RETURNING *;
FETCH RELATIVE 2 FROM walk;
MOVE 2 IN walk;
FETCH ABSOLUTE 9 FROM walk;
FETCH ALL FROM walk;
ROLLBACK;
BEGIN;
DECLARE unsorted CURSOR FOR SELECT a.k FROM o_walked a JOIN o_walked b USING (k) FOR UPDATE OF a;
DECLARE joined CURSOR FOR SELECT order_id FROM orders o JOIN o_walked w ON w.k = o.customer_id ORDER BY 1 FOR UPDATE OF o;
UPDATE o_walked SET v = 0 WHERE k > 3;
MOVE ALL IN unsorted;
FETCH 3 FROM joined;
ROLLBACK;
-- expect-error: 0A000
DECLARE held CURSOR WITH HOLD FOR SELECT * FROM o_walked FOR UPDATE;
DROP TABLE o_walked;

-- case: own-changes-are-skipped-by-a-cursor-over-a-join
CREATE TABLE o_heads (k int PRIMARY KEY, v int);
CREATE TABLE o_lines (k int, n int, kind int, v int);
CREATE TABLE o_kinds (kind int PRIMARY KEY, v int);
SELECT create_distributed_table('o_heads', 'k');
SELECT create_distributed_table('o_lines', 'k', colocate_with => 'o_heads');
SELECT create_reference_table('o_kinds');
INSERT INTO o_heads SELECT g, 0 FROM generate_series(1, 9) g;
INSERT INTO o_lines SELECT g % 9 + 1, g, g % 4, 0 FROM generate_series(1, 27) g;
INSERT INTO o_kinds SELECT g, 0 FROM generate_series(0, 3) g;
BEGIN;
DECLARE walk CURSOR FOR SELECT * FROM o_heads JOIN o_lines USING (k) ORDER BY n FOR UPDATE;
FETCH walk;
UPDATE o_lines SET v = 1 WHERE CURRENT OF walk RETURNING *;
FETCH walk;
UPDATE o_heads SET v = 1 WHERE CURRENT OF walk RETURNING *;
DELETE FROM o_lines WHERE CURRENT OF walk RETURNING *;
DELETE FROM o_lines WHERE n IN (4, 5);
SAVEPOINT s;
-- expect-error: 24000
DELETE FROM orders WHERE CURRENT OF walk;
ROLLBACK TO s;
FETCH ALL FROM walk;
ROLLBACK;
BEGIN;
DECLARE walk CURSOR FOR SELECT n, h.v FROM o_heads h JOIN o_lines l ON l.n = h.k, generate_series(1, 2) ORDER BY n OFFSET 3 FOR UPDATE OF l;
FETCH walk;
UPDATE o_heads SET v = 1;
UPDATE o_lines SET v = 1 WHERE n IN (1, 4, 5);
FETCH ALL FROM walk;
ROLLBACK;
BEGIN;
DECLARE walk CURSOR FOR SELECT n FROM o_kinds JOIN o_lines USING (kind) ORDER BY n FOR SHARE;
UPDATE o_lines SET v = 1 WHERE kind = 2;
FETCH ALL FROM walk;
ROLLBACK;
BEGIN;
DECLARE walk CURSOR FOR SELECT a.n FROM o_lines a JOIN o_lines b USING (k, n) ORDER BY 1 FOR UPDATE;
FETCH walk;
-- expect-error: 24000
DELETE FROM o_lines WHERE CURRENT OF walk;
ROLLBACK;
DROP TABLE o_heads, o_lines, o_kinds;

-- case: own-changes-to-a-locked-reference-table-may-refuse
CREATE TABLE o_kinds (kind int PRIMARY KEY, v int);
SELECT create_reference_table('o_kinds');
INSERT INTO o_kinds SELECT g, 0 FROM generate_series(0, 3) g;
BEGIN;
DECLARE walk CURSOR FOR SELECT order_id FROM o_kinds JOIN orders ON kind = order_id % 4 ORDER BY 1 FOR SHARE;
UPDATE o_kinds SET v = 1 WHERE kind = 2;
FETCH 5 FROM walk;
ROLLBACK;
DROP TABLE o_kinds;

-- case: own-changes-under-a-limit-or-in-a-subquery-may-refuse
BEGIN;
DECLARE walk CURSOR FOR SELECT order_id FROM orders ORDER BY 1 LIMIT 3 FOR UPDATE;
UPDATE orders SET note = 'changed' WHERE order_id = 2;
FETCH ALL FROM walk;
ROLLBACK;
BEGIN;
DECLARE walk CURSOR FOR SELECT order_id FROM orders ORDER BY 1 OFFSET 3 FOR UPDATE;
UPDATE orders SET note = 'changed' WHERE order_id = 2;
FETCH walk;
ROLLBACK;
BEGIN;
DECLARE walk CURSOR FOR SELECT order_id FROM (SELECT * FROM orders) o ORDER BY 1 FOR UPDATE;
UPDATE orders SET note = 'changed' WHERE order_id = 2;
FETCH 3 FROM walk;
ROLLBACK;

-- case: own-type-of-an-input-row
CREATE TABLE o_notes (id int PRIMARY KEY, org int NOT NULL, note text);
CREATE TABLE o_parts (k int, gone int, n int, label text);
ALTER TABLE o_parts DROP gone;
SELECT create_distributed_table('o_notes', 'org');
SELECT create_distributed_table('o_parts', 'k');
INSERT INTO o_notes SELECT g, g FROM generate_series(1, 8) g;
INSERT INTO o_parts SELECT g, 7 - g, 'p' || g FROM generate_series(1, 6) g;
CREATE FUNCTION o_title(o_parts) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$ SELECT concat($1.label, '/', $1.k) $$;
CREATE FUNCTION o_title(o_notes) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT 'note' $$;
UPDATE o_notes t SET note = p.o_title FROM o_parts p WHERE p.n = t.id RETURNING t.*, p.o_title;
UPDATE o_notes t SET note = o_title(p) || o_title(p.*) || pg_typeof(p) FROM o_parts p (a, b) WHERE b = t.id AND p.o_title > 'p2' RETURNING note, p, to_json(p), ROW(p.*);
UPDATE o_notes t SET note = (SELECT p.o_title) FROM o_parts p WHERE p.n = t.id RETURNING note;
UPDATE o_notes t SET note = (SELECT max(o_title(p)) FROM o_parts p WHERE p.n >= t.id) RETURNING *;
UPDATE o_notes t SET note = o_title(p) FROM generate_series(1, 8) g LEFT JOIN o_parts p ON p.n = g WHERE g = t.id RETURNING t.*;
UPDATE o_notes t SET note = p.o_title FROM o_parts p WHERE p.k = t.org AND t.id IN (SELECT n FROM o_parts) RETURNING t.*;
MERGE INTO o_notes t USING o_parts p ON t.id = p.n + 5 WHEN MATCHED THEN UPDATE SET note = p.o_title WHEN NOT MATCHED THEN INSERT VALUES (p.n + 5, p.k, o_title(p));
WITH d AS (DELETE FROM o_parts WHERE k < 4 RETURNING k) SELECT p.o_title, o_title(p), p FROM o_parts p JOIN d USING (k);
WITH d AS (DELETE FROM o_notes t USING o_parts p WHERE p.n = t.id RETURNING p.o_title, p) SELECT * FROM d;
SELECT * FROM o_notes;
DROP FUNCTION o_title(o_parts), o_title(o_notes);
DROP TABLE o_notes, o_parts;

-- case: own-type-of-a-temporary-row
CREATE TEMP TABLE o_temp AS SELECT g AS n, 't' || g AS o_title FROM generate_series(1, 6) g;
CREATE FUNCTION o_title(orders) RETURNS text LANGUAGE sql IMMUTABLE RETURN 'order';
BEGIN;
UPDATE orders SET note = to_jsonb(t)::text || row_to_json(t.*) || t::text || t.o_title FROM o_temp t WHERE n = order_id RETURNING note;
UPDATE orders o SET note = o_title(o) || pg_typeof(t.n) FROM o_temp t WHERE n = order_id RETURNING note;
ROLLBACK;
DROP FUNCTION o_title;
DROP TABLE o_temp;

-- case: own-type-of-a-temporary-row-in-a-function-may-refuse
CREATE TEMP TABLE o_temp AS SELECT generate_series(1, 6) AS n;
CREATE FUNCTION o_kind(anyelement) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN pg_typeof($1); END';
BEGIN;
UPDATE orders SET note = pg_typeof(t) FROM o_temp t WHERE n = order_id RETURNING note;
ROLLBACK;
BEGIN;
UPDATE orders SET note = o_kind(t.*) FROM o_temp t WHERE n = order_id RETURNING note;
ROLLBACK;
BEGIN;
UPDATE orders SET note = t.o_kind FROM o_temp t WHERE n = order_id RETURNING note;
ROLLBACK;
BEGIN;
UPDATE orders SET note = (o_temp).o_kind FROM o_temp WHERE n = order_id RETURNING note;
ROLLBACK;
DROP FUNCTION o_kind;
DROP TABLE o_temp;

-- case: own-rows-of-a-large-insert-are-hidden-from-its-code
CREATE TABLE o_bulk (org int NOT NULL, n int, pad text);
CREATE TABLE o_counts (org int NOT NULL, n bigint);
SELECT create_distributed_table('o_bulk', 'org');
SELECT create_distributed_table('o_counts', 'org', colocate_with => 'o_bulk');
CREATE FUNCTION o_held(o int) RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM o_bulk WHERE org = o';
CREATE FUNCTION o_count() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO o_counts VALUES (NEW.org, (SELECT count(*) FROM o_bulk WHERE org = NEW.org)); RETURN NULL; END $$;
SELECT create_distributed_function('o_held(int)');
SELECT create_distributed_function('o_count()');
INSERT INTO o_bulk SELECT g % 5, g, repeat('x', 10000) FROM generate_series(1, 200) g RETURNING n, o_held(org);
UPDATE o_bulk SET org = n % 7, pad = o_held(org) WHERE n < 30 RETURNING *;
CREATE TRIGGER counts AFTER INSERT ON o_bulk FOR EACH ROW EXECUTE FUNCTION o_count();
INSERT INTO o_bulk SELECT g % 5, g, repeat('x', 10000) FROM generate_series(1, 200) g;
SELECT DISTINCT * FROM o_counts;
DROP TRIGGER counts ON o_bulk;
CREATE ROLE o_loader;
SET client_min_messages = warning;
GRANT o_loader TO CURRENT_USER;
GRANT ALL ON o_bulk TO o_loader;
ALTER TABLE o_bulk ENABLE ROW LEVEL SECURITY;
CREATE POLICY anyone ON o_bulk FOR SELECT USING (true);
CREATE POLICY once ON o_bulk FOR INSERT WITH CHECK (o_held(org) = 0);
SET ROLE o_loader;
INSERT INTO o_bulk SELECT 10 + g % 5, g, repeat('x', 10000) FROM generate_series(1, 200) g;
RESET ROLE;
DROP TABLE o_bulk, o_counts;
DROP FUNCTION o_held, o_count;
DROP ROLE o_loader;

-- case: own-rows-of-an-insert-in-parts-may-refuse
CREATE TABLE o_mails (org int NOT NULL, mail text UNIQUE, n bigint);
SELECT create_distributed_table('o_mails', 'org');
CREATE FUNCTION o_held(o int) RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM o_mails WHERE org = o';
CREATE FUNCTION o_next(o int) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM o_mails WHERE org = o';
SELECT create_distributed_function('o_held(int)');
SELECT create_distributed_function('o_next(int)');
INSERT INTO o_mails SELECT g, 'm' || g FROM generate_series(1, 6) g;
BEGIN;
INSERT INTO o_mails VALUES (1, 'a'), (1, 'm2'), (1, 'm3'), (1, 'm4'), (1, 'b') ON CONFLICT (mail) DO NOTHING RETURNING mail, o_held(org);
ROLLBACK;
BEGIN;
INSERT INTO o_mails SELECT org, mail || g, o_next(org) FROM o_mails, generate_series(1, 3) g ORDER BY org, g RETURNING *;
ROLLBACK;
DROP TABLE o_mails;
DROP FUNCTION o_held, o_next;

-- case: own-rows-before-a-volatile-function
CREATE TABLE o_mails (org int NOT NULL, mail text UNIQUE, n bigint);
SELECT create_distributed_table('o_mails', 'org');
CREATE FUNCTION o_next(o int) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM o_mails WHERE org = o';
SELECT create_distributed_function('o_next(int)');
INSERT INTO o_mails SELECT g, 'm' || g FROM generate_series(1, 6) g;
INSERT INTO o_mails SELECT org + 1, 'one', o_next(org) FROM o_mails WHERE mail = 'm2' RETURNING *;
INSERT INTO o_mails SELECT org, mail || g, o_next(org) FROM o_mails, generate_series(1, 3) g RETURNING org, n;
CREATE FUNCTION o_listed(query text) RETURNS SETOF int LANGUAGE plpgsql AS 'BEGIN RETURN QUERY EXECUTE query; END';
SELECT create_distributed_function('o_listed(text)');
INSERT INTO o_mails SELECT g, 'listed' || g FROM o_listed('SELECT generate_series(1, 5)') g RETURNING *;
DROP FUNCTION o_listed;
DROP TABLE o_mails;
DROP FUNCTION o_next;

-- case: own-rights-on-other-columns-than-the-key
CREATE TABLE o_posts (id serial, org int NOT NULL DEFAULT current_setting('app.org')::int, title text, at timestamptz DEFAULT now());
SELECT create_distributed_table('o_posts', 'org');
CREATE ROLE o_author;
SET client_min_messages = warning;
GRANT o_author TO CURRENT_USER;
GRANT SELECT, INSERT ON o_posts TO o_author;
GRANT USAGE ON SEQUENCE o_posts_id_seq TO o_author;
SET ROLE o_author;
SET app.org = 1;
INSERT INTO o_posts (title) VALUES ('any column');
RESET ROLE;
REVOKE INSERT ON o_posts FROM o_author;
GRANT INSERT (title) ON o_posts TO o_author;
SET ROLE o_author;
INSERT INTO o_posts (title) VALUES ('b'), (DEFAULT), ('a') RETURNING org, title;
SET app.org = 2;
INSERT INTO o_posts DEFAULT VALUES RETURNING org;
SET app.org = 42;
INSERT INTO o_posts (title) SELECT title || org FROM o_posts ORDER BY 1 RETURNING org, title;
INSERT INTO o_posts (title) VALUES ((SELECT max(title) FROM o_posts));
-- expect-error: 42501
INSERT INTO o_posts (org, title) VALUES (1, 'named'), (2, 'named');
-- expect-error: 42501
INSERT INTO o_posts (at) VALUES (NULL);
SELECT org, title FROM o_posts;
RESET ROLE;
DROP TABLE o_posts;
DROP ROLE o_author;

-- case: own-rights-on-other-columns-than-a-drawn-key-may-refuse
CREATE TABLE o_posts (id int GENERATED ALWAYS AS IDENTITY, title text);
SELECT create_distributed_table('o_posts', 'id');
CREATE ROLE o_poster;
SET client_min_messages = warning;
GRANT o_poster TO CURRENT_USER;
GRANT SELECT, INSERT (title) ON o_posts TO o_poster;
SET ROLE o_poster;
BEGIN;
INSERT INTO o_posts (title) VALUES ('a');
ROLLBACK;
BEGIN;
INSERT INTO o_posts (title) SELECT generate_series(1, 3);
ROLLBACK;
BEGIN;
MERGE INTO o_posts USING (VALUES ('b')) v (t) ON title = t WHEN NOT MATCHED THEN INSERT (title) VALUES (t);
ROLLBACK;
RESET ROLE;
DROP TABLE o_posts;
DROP ROLE o_poster;

-- case: own-with-deletes-parents-before-their-children
CREATE TABLE o_heads (id int PRIMARY KEY, org int NOT NULL, v int);
CREATE TABLE o_lines (org int NOT NULL, head int REFERENCES o_heads, v int);
CREATE TABLE o_tags (org int NOT NULL, head int REFERENCES o_heads ON DELETE CASCADE, v int);
SELECT create_distributed_table('o_heads', 'org');
SELECT create_distributed_table('o_lines', 'org');
SELECT create_distributed_table('o_tags', 'org');
INSERT INTO o_heads SELECT g, g % 7, g % 3 FROM generate_series(1, 30) g;
INSERT INTO o_lines SELECT org, id, g FROM o_heads, generate_series(1, 2) g;
INSERT INTO o_tags SELECT org, id, v FROM o_heads;
WITH h AS (DELETE FROM o_heads WHERE id < 5 RETURNING id) DELETE FROM o_lines WHERE head IN (SELECT id FROM h) RETURNING *;
WITH h (k, n) AS (DELETE FROM o_heads WHERE id < 9 RETURNING org, id), t AS (DELETE FROM o_tags USING h WHERE head = n) UPDATE o_lines SET head = NULL, v = n FROM h WHERE org = k AND head = n RETURNING *;
WITH h AS (DELETE FROM o_heads WHERE org = 1) DELETE FROM o_lines WHERE org IN (1, 2);
WITH h AS (DELETE FROM o_heads WHERE org = 2 RETURNING *) DELETE FROM o_tags t WHERE EXISTS (SELECT FROM h WHERE h.org = t.org);
-- expect-error: 23503
WITH h AS (DELETE FROM o_heads RETURNING id) DELETE FROM o_lines WHERE head IN (SELECT id FROM h) AND v = 1;
-- expect-error: 23503
WITH l AS (INSERT INTO o_lines VALUES (1, 99), (2, 99) RETURNING head) UPDATE o_heads SET v = 0 WHERE id IN (SELECT head FROM l);
UPDATE o_lines SET v = -v WHERE head IN (SELECT id FROM o_heads WHERE v = 1);
WITH l AS (DELETE FROM o_lines RETURNING v) DELETE FROM o_heads WHERE v IN (SELECT v FROM l) RETURNING *;
TABLE o_heads;
TABLE o_lines;
TABLE o_tags;
DROP TABLE o_lines, o_tags, o_heads;

-- case: own-with-and-a-foreign-key-that-a-later-write-mends-may-refuse
CREATE TABLE o_heads (id int PRIMARY KEY, org int NOT NULL, v int);
CREATE TABLE o_lines (org int NOT NULL, head int REFERENCES o_heads, v int);
SELECT create_distributed_table('o_heads', 'org');
SELECT create_distributed_table('o_lines', 'org');
INSERT INTO o_heads SELECT g, g % 7, g FROM generate_series(1, 20) g;
INSERT INTO o_lines SELECT org, id, id FROM o_heads;
BEGIN;
WITH l AS (INSERT INTO o_lines VALUES (1, 31), (2, 32)) INSERT INTO o_heads VALUES (31, 1), (32, 2);
ROLLBACK;
BEGIN;
WITH h AS (DELETE FROM o_heads RETURNING v) DELETE FROM o_lines WHERE v IN (SELECT 21 - v FROM h);
ROLLBACK;
BEGIN;
WITH h AS (DELETE FROM o_heads RETURNING id) DELETE FROM o_lines WHERE v <= (SELECT count(*) FROM h);
ROLLBACK;
BEGIN;
WITH h AS (DELETE FROM o_heads WHERE id IN (SELECT id FROM o_heads ORDER BY id LIMIT 3) RETURNING id) DELETE FROM o_lines USING h WHERE head = id;
ROLLBACK;
BEGIN;
WITH h AS (DELETE FROM o_heads RETURNING id), l AS (DELETE FROM o_lines USING h WHERE head = id) SELECT count(*) FROM h;
ROLLBACK;
DROP TABLE o_lines, o_heads;
