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
UPDATE o_kinds SET v = 1 WHERE kind = 2;
FETCH ALL FROM walk;
ROLLBACK;
BEGIN;
DECLARE walk CURSOR FOR SELECT a.n FROM o_lines a JOIN o_lines b USING (k, n) ORDER BY 1 FOR UPDATE;
FETCH walk;
-- expect-error: 24000
DELETE FROM o_lines WHERE CURRENT OF walk;
ROLLBACK;
DROP TABLE o_heads, o_lines, o_kinds;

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
