-- One time for a transaction, and ids that stay unique. Keys 1 to 12 reach all three shards.

-- case: time-is-one-in-a-statement
CREATE TABLE stamps (k int PRIMARY KEY, made timestamptz DEFAULT now(), utc timestamp DEFAULT (now() AT TIME ZONE 'utc'), seen timestamptz);
SELECT create_distributed_table('stamps', 'k');
INSERT INTO stamps VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12);
SELECT count(DISTINCT made), count(DISTINCT utc), bool_and(made AT TIME ZONE 'utc' = utc) FROM stamps;
UPDATE stamps SET seen = CURRENT_TIMESTAMP, made = DEFAULT;
SELECT count(DISTINCT seen), bool_and(seen = made) FROM stamps;
UPDATE stamps SET seen = statement_timestamp();
SELECT count(DISTINCT seen) FROM stamps;
SELECT count(*) FROM (SELECT DISTINCT now() + k * interval '0 s', LOCALTIME, CURRENT_TIME(6) FROM stamps) t;
SELECT k, now(), now()::date, pg_catalog.transaction_timestamp(), CURRENT_DATE, CURRENT_TIME, LOCALTIME(2), LOCALTIMESTAMP, CURRENT_TIMESTAMP(3) FROM stamps WHERE k < 0;
INSERT INTO stamps (k, seen) SELECT n, NULL FROM generate_series(21, 40) n;
INSERT INTO stamps (SELECT 41 UNION SELECT generate_series(42, 60));
INSERT INTO stamps (k) SELECT k FROM stamps ON CONFLICT (k) DO UPDATE SET seen = excluded.made;
SELECT count(DISTINCT made), count(DISTINCT seen) FROM stamps;
MERGE INTO stamps USING generate_series(61, 80) n ON k = n WHEN NOT MATCHED THEN INSERT (k) VALUES (n);
SELECT count(DISTINCT made) FROM stamps;
DROP TABLE stamps;

-- case: time-is-one-in-a-transaction
CREATE TABLE stamps (k int PRIMARY KEY DEFAULT 12, made timestamptz DEFAULT CURRENT_TIMESTAMP, seen timestamptz);
SELECT create_distributed_table('stamps', 'k');
BEGIN;
INSERT INTO stamps VALUES (1);
SELECT pg_sleep(0.002);
INSERT INTO stamps (k) VALUES (2) RETURNING made = now();
SAVEPOINT s;
INSERT INTO stamps (seen, k) VALUES (now(), 3), (DEFAULT, 4), (now(), 5), (now(), 6);
INSERT INTO stamps VALUES (7, DEFAULT), (8, DEFAULT), (9, DEFAULT);
INSERT INTO stamps DEFAULT VALUES;
SELECT k, made = now(), seen = transaction_timestamp(), made::date = CURRENT_DATE, made::timestamp(1) = LOCALTIMESTAMP(1) FROM stamps ORDER BY k;
SELECT now(), CURRENT_DATE, LOCALTIME(2), t FROM stamps, now() t WHERE k = 2 AND made <> now();
SELECT now(), CURRENT_DATE, LOCALTIME(2), t FROM stamps, now() t WHERE k = 3 AND made <> now();
SELECT now(), CURRENT_DATE, LOCALTIME(2), t FROM stamps, now() t WHERE k = 4 AND made <> now();
DECLARE c CURSOR FOR SELECT count(*) FROM stamps WHERE made = now();
FETCH c;
COMMIT;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT now() > '2020-01-01';
UPDATE stamps SET seen = now() WHERE k = 2;
UPDATE stamps SET seen = now() WHERE k <> 2;
SELECT count(DISTINCT seen), count(DISTINCT made), bool_and(seen = now() AND made < seen) FROM stamps;
COMMIT;
DROP TABLE stamps;

-- case: ids-currval-after-several-shards
CREATE TABLE tickets (k int, id serial, place int);
SELECT create_distributed_table('tickets', 'k');
BEGIN;
INSERT INTO tickets (k, place) VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (1, 6);
SELECT place FROM tickets WHERE id = currval('tickets_id_seq');
INSERT INTO tickets (k, place) VALUES (1, 7), (4, 8), (3, 9), (0 + 2, 10);
SELECT place FROM tickets WHERE id = lastval();
INSERT INTO tickets (k, place) SELECT n % 7, n FROM generate_series(11, 31) n;
SELECT place FROM tickets WHERE id = currval(pg_get_serial_sequence('tickets', 'id'));
CREATE TEMP TABLE drawn ON COMMIT DROP AS SELECT nextval('tickets_id_seq') AS id FROM tickets;
SELECT count(DISTINCT id), max(id) = currval('tickets_id_seq') FROM drawn;
UPDATE tickets SET id = DEFAULT WHERE place = 1;
SELECT place FROM tickets WHERE id = currval('tickets_id_seq');
COMMIT;
DROP TABLE tickets;

-- case: ids-currval-of-two-sequences
CREATE TABLE tickets (k int, id serial, place int);
CREATE TABLE replies (k int, id serial, ticket int);
SELECT create_distributed_table('tickets', 'k'), create_distributed_table('replies', 'k');
BEGIN;
INSERT INTO tickets (k, place) VALUES (1, 1);
INSERT INTO tickets (k, place) VALUES (2, 2);
INSERT INTO tickets (k, place) VALUES (3, 3);
INSERT INTO tickets (k, place) VALUES (4, 4);
INSERT INTO replies (k, ticket) VALUES (1, currval('tickets_id_seq'));
INSERT INTO replies (k, ticket) VALUES (2, currval('tickets_id_seq')), (3, currval('tickets_id_seq')), (5, currval('tickets_id_seq'));
SELECT r.k, place FROM replies r JOIN tickets t ON t.id = ticket ORDER BY 1;
SELECT k FROM replies WHERE id = currval('replies_id_seq');
COMMIT;
DROP TABLE tickets, replies;

-- case: ids-setval-after-a-restore
CREATE TABLE tickets (k int, id serial, big bigserial);
SELECT create_distributed_table('tickets', 'k');
INSERT INTO tickets SELECT n, n * 100000000, n * 700000000000 FROM generate_series(1::bigint, 12) n;
SELECT setval('tickets_id_seq', max(id)), pg_catalog.setval('public.tickets_big_seq', max(big) + 1, false) FROM tickets;
SELECT nextval('tickets_id_seq'), nextval('tickets_big_seq');
INSERT INTO tickets (k) SELECT generate_series(1, 12);
SELECT count(*), count(DISTINCT id), count(DISTINCT big) FROM tickets WHERE id > 1200000000 AND big > 8400000000000;
SELECT setval(pg_get_serial_sequence('tickets', 'id'), (SELECT max(id) FROM tickets)) > 0;
INSERT INTO tickets (k) SELECT generate_series(1, 12);
SELECT count(*), count(DISTINCT id) FROM tickets;
TRUNCATE tickets;
SELECT setval('tickets_id_seq', 1, false);
SELECT nextval('tickets_id_seq');
-- expect-error: 22003
SELECT setval('tickets_id_seq', 3000000000);
DROP TABLE tickets;

-- case: ids-uuidv7
CREATE TABLE events (id uuid PRIMARY KEY, other uuid);
SELECT create_distributed_table('events', 'id');
-- plain: ALTER TABLE events ALTER id SET DEFAULT gen_random_uuid(), ALTER other SET DEFAULT gen_random_uuid();
ALTER TABLE events ALTER id SET DEFAULT drover.uuidv7(), ALTER other SET DEFAULT drover.uuidv7();
INSERT INTO events DEFAULT VALUES;
INSERT INTO events SELECT FROM generate_series(1, 30);
SELECT count(DISTINCT id), count(DISTINCT other) FROM events;
DROP TABLE events;

-- case: ddl-built-in-a-do-block
DO $$ BEGIN
    FOR i IN 1..2 LOOP
        EXECUTE format('CREATE TABLE %I (k int PRIMARY KEY)', 'built_' || i);
        PERFORM create_distributed_table(format('built_%s', i)::regclass, 'k');
    END LOOP;
END $$;
DO $$ DECLARE t record; statement text; BEGIN
    FOR t IN SELECT tablename FROM pg_tables WHERE tablename LIKE 'built\__' LOOP
        EXECUTE format('ALTER TABLE %I ADD note text DEFAULT %L', t.tablename, 'x');
        statement := format('CREATE INDEX ON %I (note)', t.tablename);
        EXECUTE statement;
        EXECUTE 'COMMENT ON TABLE ' || quote_ident(t.tablename) || ' IS ''built''';
    END LOOP;
END $$;
INSERT INTO built_2 SELECT generate_series(1, 12);
SELECT note, count(*) FROM built_2 GROUP BY note;
DROP TABLE built_1, built_2;

-- case: procedures-and-triggers-of-one-key
CREATE TABLE tallies (k int PRIMARY KEY, n int, touched int DEFAULT 0);
SELECT create_distributed_table('tallies', 'k');
INSERT INTO tallies SELECT n, 0 FROM generate_series(1, 12) n;
CREATE PROCEDURE bump(key int, INOUT result int) LANGUAGE plpgsql AS $$ BEGIN
    UPDATE tallies SET n = n + 1 WHERE k = key;
    COMMIT;
    UPDATE tallies SET n = n + 1 WHERE k = key RETURNING n INTO result;
END $$;
CALL bump(2, NULL);
CALL bump(3, NULL);
CREATE TABLE tally_log (id bigserial PRIMARY KEY, k int NOT NULL);
SELECT create_distributed_table('tally_log', 'k');
CREATE PROCEDURE log_twice(key int) LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO tally_log (k) VALUES (key);
    COMMIT;
    INSERT INTO tally_log (k) VALUES (key);
    ROLLBACK;
END $$;
CALL log_twice(1);
CALL log_twice(2);
CALL log_twice(3);
SELECT k FROM tally_log;
DROP TABLE tally_log;
CREATE FUNCTION note_check() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
CREATE TRIGGER checked BEFORE UPDATE OF touched ON tallies FOR EACH ROW EXECUTE FUNCTION note_check();
UPDATE tallies SET k = k + 100 WHERE k < 9;
SELECT k, n FROM tallies ORDER BY k;
DROP TABLE tallies;
DROP ROUTINE bump, log_twice, note_check;
