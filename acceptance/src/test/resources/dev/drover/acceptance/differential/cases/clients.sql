-- Statements that ORMs and tools write. Keys 1 to 12 reach all three shards.

-- case: returned-ids-ascend-in-the-order-asked-for
CREATE TABLE made (id serial PRIMARY KEY, other bigint GENERATED ALWAYS AS IDENTITY, k int DEFAULT 2, n int);
SELECT create_distributed_table('made', 'k');
INSERT INTO made (k, n) SELECT k, 13 - k FROM generate_series(1, 12) k ORDER BY 2 RETURNING *;
INSERT INTO made (n) SELECT n FROM made ORDER BY id DESC RETURNING id, other, n;
BEGIN;
INSERT INTO made (id, k) SELECT -k, k FROM generate_series(1, 12) k ORDER BY k RETURNING id, other;
SELECT currval('made_other_seq');
COMMIT;
INSERT INTO made (k) SELECT k FROM made WHERE n < 0 ORDER BY k RETURNING id;
SELECT * FROM made WHERE id = 7;
DROP TABLE made;

-- case: a-ctid-finds-the-same-row-again
CREATE TABLE placed (k int, n int, note text);
SELECT create_distributed_table('placed', 'k');
INSERT INTO placed SELECT n % 12 + 1, n FROM generate_series(1, 60) n;
SELECT count(*) FROM placed a JOIN placed b ON a.ctid = b.ctid;
SELECT count(*) FROM placed a, placed b WHERE NOT a.ctid=b.ctid;
SELECT count(*) FROM placed a LEFT JOIN placed b ON b.ctid = a.ctid AND b.n < 9 WHERE b.n IS NULL;
UPDATE placed SET note = other.n FROM placed other WHERE other.n < 20 AND placed.ctid = other.ctid;
SELECT * FROM placed ORDER BY n;
SELECT n FROM placed WHERE ctid IN (SELECT ctid FROM placed ORDER BY n DESC LIMIT 5) ORDER BY n;
SELECT n, (a.ctid) NOT IN (SELECT DISTINCT ON (n % 7) b.ctid AS k FROM placed b ORDER BY n % 7, n) FROM placed a ORDER BY n;
DELETE FROM placed WHERE ctid IN (SELECT ctid FROM placed WHERE n > 4 ORDER BY n LIMIT 7) RETURNING *;
DELETE FROM placed WHERE ctid IN (SELECT DISTINCT ctid FROM placed WHERE n % 10 = 0) RETURNING *;
DELETE FROM placed WHERE (tableoid, placed.ctid) IN (SELECT tableoid, placed.ctid FROM placed ORDER BY n DESC LIMIT 3) RETURNING *;
UPDATE placed SET note = 'any' WHERE ctid = ANY (SELECT ctid FROM placed ORDER BY n LIMIT 4 FOR UPDATE SKIP LOCKED) RETURNING *;
UPDATE placed SET note = 'one' WHERE ctid = (SELECT ctid FROM placed ORDER BY n DESC LIMIT 1) RETURNING *;
UPDATE placed SET note = 'none' WHERE ctid = (SELECT ctid FROM placed WHERE n < 0);
-- expect-error: 21000
UPDATE placed SET note = 'many' WHERE ctid = (SELECT ctid FROM placed);
UPDATE placed SET k = k + 1 WHERE ctid IN (SELECT ctid FROM placed ORDER BY n LIMIT 9) RETURNING *;
WITH gone AS (DELETE FROM placed WHERE ctid IN (SELECT ctid FROM placed ORDER BY n LIMIT 2) RETURNING n) SELECT sum(n) FROM gone;
ALTER TABLE placed ADD PRIMARY KEY (n);
UPDATE placed SET k = k + 1 WHERE ctid IN (SELECT ctid FROM placed ORDER BY n LIMIT 9) RETURNING *;
DELETE FROM placed WHERE ctid NOT IN (SELECT DISTINCT ON (n % 17) ctid FROM placed ORDER BY n % 17, n);
BEGIN ISOLATION LEVEL REPEATABLE READ;
DELETE FROM placed WHERE ctid IN (SELECT ctid FROM placed ORDER BY n LIMIT 3) RETURNING *;
COMMIT;
SELECT * FROM placed ORDER BY n;
DROP TABLE placed;

-- case: a-tableoid-and-a-ctid-find-a-row-of-a-partition
CREATE TABLE parted (k int, n int, note text) PARTITION BY RANGE (n);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (30);
CREATE TABLE parted_high PARTITION OF parted DEFAULT;
SELECT create_distributed_table('parted', 'k');
INSERT INTO parted SELECT n % 12 + 1, n FROM generate_series(1, 60) n;
DELETE FROM parted WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM parted ORDER BY n LIMIT 7) RETURNING *;
UPDATE parted SET note = 'last' WHERE (ctid, tableoid) IN (SELECT ctid, tableoid FROM parted ORDER BY n DESC LIMIT 7) AND n > 55;
DELETE FROM parted WHERE k = 2 AND (tableoid, ctid) IN (SELECT tableoid, ctid FROM parted WHERE k = 2 ORDER BY n LIMIT 1);
UPDATE parted SET note = tableoid::regclass::text WHERE tableoid = 'parted_low'::regclass AND n > (SELECT min(n) FROM parted);
SELECT * FROM parted ORDER BY n;
DROP TABLE parted;

-- case: a-batch-is-locked-and-written-by-ctid
BEGIN;
UPDATE customers SET customer_id = customer_id WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM customers ORDER BY customer_id LIMIT 30) RETURNING *;
UPDATE customers SET name = 'next' WHERE ctid IN (SELECT ctid FROM customers ORDER BY customer_id DESC LIMIT 30 FOR UPDATE SKIP LOCKED) RETURNING *;
SELECT count(*) FROM customers WHERE name = 'next';
ROLLBACK;

-- case: a-write-by-tableoid-or-ctid-may-refuse
CREATE TABLE oided (k int, n int);
SELECT create_distributed_table('oided', 'k');
INSERT INTO oided SELECT n % 12 + 1, n FROM generate_series(1, 24) n;
UPDATE oided SET n = n WHERE (tableoid, n) IN (SELECT tableoid, n FROM oided ORDER BY n LIMIT 12) RETURNING n;
UPDATE oided SET n = n FROM pg_class c WHERE oided.tableoid = c.oid AND relname = 'oided' RETURNING n;
UPDATE oided SET n = n WHERE ctid IN (SELECT DISTINCT ON (1) ctid FROM oided) RETURNING n;
UPDATE oided SET n = n WHERE ctid IN (SELECT min(ctid) FROM oided GROUP BY n) RETURNING n;
UPDATE oided SET n = n WHERE ctid = ANY (ARRAY(SELECT ctid FROM oided ORDER BY n LIMIT 3)) RETURNING n;
DROP TABLE oided;

-- case: a-write-by-the-tableoid-of-a-view-or-a-joined-table-may-refuse
CREATE TABLE layered (k int, n int) PARTITION BY RANGE (n);
CREATE TABLE layered_low PARTITION OF layered FOR VALUES FROM (0) TO (13);
CREATE TABLE layered_high PARTITION OF layered DEFAULT;
SELECT create_distributed_table('layered', 'k');
CREATE VIEW layers AS SELECT tableoid AS layer, * FROM layered;
INSERT INTO layered SELECT n % 12 + 1, n FROM generate_series(1, 24) n;
UPDATE layers SET n = n WHERE (layer, n) IN (SELECT layer, n FROM layers ORDER BY n LIMIT 12) RETURNING n;
UPDATE layers SET n = n WHERE layer = (SELECT oid FROM pg_class WHERE relname = 'layered_low') RETURNING n;
UPDATE layered a SET n = a.n FROM layered b WHERE b.tableoid = a.tableoid AND b.n = a.n + 1 RETURNING a.n;
UPDATE layered a SET n = a.n FROM layered b WHERE b.xmin::text <> '' AND b.n = a.n + 1 RETURNING a.n;
UPDATE layered SET n = n WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM layered ORDER BY tableoid, n LIMIT 5) RETURNING n;
UPDATE layered_low SET n = n WHERE ctid IN (SELECT ctid FROM layered_low ORDER BY 1 LIMIT 5) RETURNING n;
DROP TABLE layered CASCADE;

-- case: a-write-takes-a-partitions-name-from-a-subquery
CREATE TABLE labelled (k int, n int, note text);
SELECT create_distributed_table('labelled', 'k');
INSERT INTO labelled SELECT n % 12 + 1, n FROM generate_series(1, 24) n;
UPDATE labelled a SET note = part FROM (SELECT n, tableoid::regclass::text AS part FROM labelled) b WHERE b.n = a.n + 1 RETURNING a.*;
DROP TABLE labelled;

-- case: catalogs-show-a-table-as-it-was-written
CREATE TABLE heads (id int PRIMARY KEY, k int NOT NULL);
CREATE TABLE tails (k int NOT NULL, head int REFERENCES heads);
SELECT create_distributed_table('heads', 'k');
SELECT create_distributed_table('tails', 'k', colocate_with => 'heads');
SELECT conname FROM pg_constraint WHERE conrelid = 'tails'::regclass AND contype = 'f';
SELECT count(*) FROM pg_trigger t, pg_class c JOIN pg_index ON indrelid = c.oid WHERE tgrelid = c.oid AND relname = 'heads' AND NOT tgisinternal;
SELECT count(*) > 0 FROM pg_policy, (SELECT LIMIT 0) none CROSS JOIN pg_class;
SELECT relname FROM pg_class WHERE oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = 'heads'::regclass);
SELECT a FROM pg_class c (o, a) WHERE a = 'heads';
-- expect-error: 42703
SELECT nothing FROM pg_class;
BEGIN;
DECLARE listed CURSOR FOR SELECT indexname FROM pg_indexes WHERE tablename = 'heads';
FETCH ALL listed;
COMMIT;
DROP TABLE tails, heads;

-- case: widened-ids-go-beyond-their-old-type
CREATE TABLE widened (id serial PRIMARY KEY, other int GENERATED BY DEFAULT AS IDENTITY, k int);
SELECT create_distributed_table('widened', 'k');
INSERT INTO widened (k) SELECT generate_series(1, 12);
ALTER TABLE widened ALTER id TYPE bigint, ALTER other TYPE bigint;
ALTER SEQUENCE widened_id_seq AS bigint;
SELECT setval('widened_id_seq', 5000000000), setval('widened_other_seq', 6000000000);
INSERT INTO widened (k) SELECT generate_series(1, 12);
SELECT count(DISTINCT id), count(DISTINCT other) FROM widened WHERE id > 5000000000 AND other > 6000000000;
DROP TABLE widened;
