-- Unique indexes and foreign keys that lack the shard key.

-- case: unique-through-every-write
CREATE TABLE u_users (id bigserial PRIMARY KEY, tenant int NOT NULL, email text UNIQUE, age int);
SELECT create_distributed_table('u_users', 'tenant');
INSERT INTO u_users (tenant, email) SELECT n, 'u' || n FROM generate_series(1, 30) n;
INSERT INTO u_users (tenant, email) VALUES (1, NULL), (2, NULL), (3, NULL);
-- expect-error: 23505
INSERT INTO u_users (tenant, email) VALUES (31, 'u1');
-- expect-error: 23505
INSERT INTO u_users (tenant, email) VALUES (32, 'u2');
-- expect-error: 23505
INSERT INTO u_users (id, tenant) SELECT id, tenant + 100 FROM u_users WHERE email = 'u5';
-- expect-error: 23505
UPDATE u_users SET email = 'u7' WHERE tenant = 8;
-- expect-error: 23505
UPDATE u_users SET email = 'same' WHERE tenant BETWEEN 10 AND 11;
UPDATE u_users SET email = upper(email) WHERE tenant < 10;
INSERT INTO u_users (tenant, email) VALUES (33, 'u3');
DELETE FROM u_users WHERE tenant > 20;
INSERT INTO u_users (tenant, email) SELECT n + 1, 'u' || n FROM generate_series(21, 30) n;
UPDATE u_users SET tenant = tenant + 50 WHERE tenant > 9;
-- expect-error: 23505
INSERT INTO u_users (tenant, email) VALUES (1, 'u15');
BEGIN;
SAVEPOINT a;
INSERT INTO u_users (tenant, email) VALUES (1, 'kept'), (2, 'lost');
-- expect-error: 23505
INSERT INTO u_users (tenant, email) VALUES (3, 'kept');
ROLLBACK TO a;
INSERT INTO u_users (tenant, email) VALUES (4, 'kept');
COMMIT;
INSERT INTO u_users (tenant, email) VALUES (5, 'lost');
-- stdin: 1,c1
-- stdin: 2,c2
-- stdin: 3,c3
COPY u_users (tenant, email) FROM STDIN (FORMAT csv);
-- expect-error: 23505
-- stdin: 4,c4
-- stdin: 5,c2
COPY u_users (tenant, email) FROM STDIN (FORMAT csv);
SELECT tenant, email FROM u_users;
TRUNCATE u_users;
INSERT INTO u_users (tenant, email) SELECT n + 2, 'u' || n FROM generate_series(1, 30) n;
SELECT count(*) FROM u_users;
DROP TABLE u_users;

-- case: unique-by-the-index-s-own-equality
CREATE TYPE u_mood AS ENUM ('calm', 'wild');
CREATE COLLATION u_caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE u_kinds (tenant int NOT NULL, price numeric UNIQUE, name text COLLATE u_caseless UNIQUE, email varchar(30), live boolean,
    a int, b text, mood u_mood UNIQUE, span interval UNIQUE, at timestamptz UNIQUE, tags int[] UNIQUE, code char(4) UNIQUE, "loop%" float8 UNIQUE);
CREATE UNIQUE INDEX ON u_kinds (lower(email)) WHERE live;
CREATE UNIQUE INDEX ON u_kinds (a, b) NULLS NOT DISTINCT WHERE a > 0;
SELECT create_distributed_table('u_kinds', 'tenant');
INSERT INTO u_kinds VALUES (1, 1.0, 'Ann', 'A@x', true, 1, NULL, 'calm', '1 day', '2020-01-01 00:00+00', '{1,NULL}', 'a', 0);
-- expect-error: 23505
INSERT INTO u_kinds (tenant, price) VALUES (2, 1.000);
-- expect-error: 23505
INSERT INTO u_kinds (tenant, name) VALUES (2, 'aNN');
-- expect-error: 23505
INSERT INTO u_kinds (tenant, email, live) VALUES (2, 'a@X', true);
-- expect-error: 23505
INSERT INTO u_kinds (tenant, a) VALUES (2, 1);
-- expect-error: 23505
INSERT INTO u_kinds (tenant, mood) VALUES (2, 'calm');
-- expect-error: 23505
INSERT INTO u_kinds (tenant, span) VALUES (2, '24 hours');
-- expect-error: 23505
INSERT INTO u_kinds (tenant, at) VALUES (2, '2020-01-01 01:00+01');
-- expect-error: 23505
INSERT INTO u_kinds (tenant, tags) VALUES (2, '{1,NULL}');
-- expect-error: 23505
INSERT INTO u_kinds (tenant, code) VALUES (2, 'a  ');
-- expect-error: 23505
INSERT INTO u_kinds (tenant, "loop%") VALUES (2, '-0');
INSERT INTO u_kinds (tenant, email, live, a, b) VALUES (2, 'a@X', false, 1, '');
-- expect-error: 23505
UPDATE u_kinds SET live = true WHERE tenant = 2;
UPDATE u_kinds SET price = 1.00, live = false WHERE tenant = 1;
UPDATE u_kinds SET live = true WHERE tenant = 2;
DELETE FROM u_kinds WHERE tenant = 1;
INSERT INTO u_kinds VALUES (3, 1, 'ANN', NULL, true, 1, NULL, 'calm', '1 day', '2020-01-01 00:00+00', '{1,NULL}', 'a', 0);
SELECT tenant, price, name FROM u_kinds;
DROP TABLE u_kinds;
DROP TYPE u_mood;
DROP COLLATION u_caseless;

-- case: unique-through-ddl
CREATE TABLE u_changing (tenant int NOT NULL, code int, note text);
SELECT create_distributed_table('u_changing', 'tenant');
INSERT INTO u_changing SELECT n, n, 'n' || n % 2 FROM generate_series(1, 20) n;
ALTER TABLE u_changing ADD CONSTRAINT u_code UNIQUE (code);
DELETE FROM u_changing WHERE tenant > 2;
UPDATE u_changing SET note = 'same';
-- expect-error: 23505
CREATE UNIQUE INDEX ON u_changing (note);
ALTER TABLE u_changing RENAME code TO number;
ALTER TABLE u_changing RENAME tenant TO owner;
ALTER TABLE u_changing RENAME CONSTRAINT u_code TO u_number;
ALTER TABLE u_changing RENAME TO u_changed;
-- expect-error: 23505
INSERT INTO u_changed VALUES (2, 1);
ALTER TABLE u_changed ALTER number TYPE bigint USING number * 10;
INSERT INTO u_changed VALUES (2, 1);
-- expect-error: 23505
INSERT INTO u_changed VALUES (2, 10);
ALTER TABLE u_changed DROP CONSTRAINT u_number;
INSERT INTO u_changed VALUES (2, 10);
BEGIN;
ALTER TABLE u_changed ADD serial_number text UNIQUE;
INSERT INTO u_changed VALUES (1, 0, '', 's');
-- expect-error: 23505
INSERT INTO u_changed VALUES (2, 0, '', 's');
ROLLBACK;
ALTER TABLE u_changed ADD serial_number text UNIQUE;
ALTER TABLE u_changed DROP serial_number;
INSERT INTO u_changed VALUES (3, 0, '');
SELECT * FROM u_changed;
DROP TABLE u_changed;

-- case: unique-in-partitions
CREATE TABLE u_events (id int, year int, tenant int NOT NULL, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
CREATE TABLE u_events_1 PARTITION OF u_events FOR VALUES IN (1);
SELECT create_distributed_table('u_events', 'tenant');
CREATE TABLE u_events_2 PARTITION OF u_events FOR VALUES IN (2);
INSERT INTO u_events VALUES (1, 1, 1), (1, 2, 2), (2, 1, 3);
-- expect-error: 23505
INSERT INTO u_events VALUES (1, 2, 1);
-- expect-error: 23505
UPDATE u_events SET year = 2 WHERE tenant = 1;
TRUNCATE u_events_2;
UPDATE u_events SET year = 2 WHERE tenant = 1;
INSERT INTO u_events VALUES (1, 1, 2);
DROP TABLE u_events_2;
SELECT * FROM u_events;
DROP TABLE u_events;

-- case: foreign-key-on-the-id-alone
CREATE TABLE f_orders (id bigint PRIMARY KEY, shop int NOT NULL);
CREATE TABLE f_items (id bigint PRIMARY KEY, shop int NOT NULL, order_id bigint REFERENCES f_orders ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE f_notes (id bigint PRIMARY KEY, shop int NOT NULL, item_id bigint REFERENCES f_items ON DELETE SET NULL, order_id bigint REFERENCES f_orders);
SELECT create_distributed_table('f_items', 'shop');
SELECT create_distributed_table('f_notes', 'shop');
SELECT create_distributed_table('f_orders', 'shop');
INSERT INTO f_orders SELECT n, n % 7 FROM generate_series(1, 20) n;
INSERT INTO f_items SELECT n, n % 20 % 7, nullif(n % 20, 0) FROM generate_series(1, 60) n;
INSERT INTO f_notes VALUES (1, 1, 1, NULL), (2, 2, 2, 2);
-- expect-error: 23503
INSERT INTO f_items VALUES (100, 1, 99);
-- expect-error: 23503
DELETE FROM f_orders WHERE id = 2;
UPDATE f_orders SET id = 103 WHERE id = 3;
DELETE FROM f_orders WHERE id = 1;
INSERT INTO f_items VALUES (21, 5, 5);
SELECT * FROM f_notes;
SELECT o.id, count(*) FROM f_orders o JOIN f_items i ON i.order_id = o.id GROUP BY o.id;
SELECT i.id FROM f_orders o LEFT JOIN f_items i ON i.order_id = o.id WHERE o.id = 103;
SELECT i.id, o.id FROM f_items i LEFT JOIN f_orders o ON i.order_id = o.id WHERE i.shop = 0;
DELETE FROM f_items i USING f_orders o WHERE o.id = i.order_id AND o.id > 15;
ALTER TABLE f_items DROP CONSTRAINT f_items_order_id_fkey;
INSERT INTO f_items VALUES (100, 1, 99), (101, 1, 4);
SELECT o.id, i.id FROM f_orders o JOIN f_items i ON i.order_id = o.id;
DROP TABLE f_notes, f_orders;
DROP TABLE f_items;

-- case: upsert-on-a-global-index
CREATE TABLE c_users (id int PRIMARY KEY, tenant int NOT NULL, email text UNIQUE, visits int DEFAULT 0 CHECK (visits < 50));
SELECT create_distributed_table('c_users', 'tenant');
INSERT INTO c_users SELECT n, n, 'u' || n FROM generate_series(1, 9) n ON CONFLICT DO NOTHING;
INSERT INTO c_users VALUES (10, 1, 'u2') ON CONFLICT DO NOTHING RETURNING *;
INSERT INTO c_users VALUES (10, 1, 'u10') ON CONFLICT (email) DO NOTHING RETURNING *;
INSERT INTO c_users VALUES (11, 1, 'u2') ON CONFLICT (email) DO UPDATE SET visits = c_users.visits + 1 RETURNING *;
INSERT INTO c_users VALUES (11, 2, 'u3') ON CONFLICT ON CONSTRAINT c_users_email_key DO UPDATE SET visits = excluded.id RETURNING *;
INSERT INTO c_users VALUES (11, 2, 'u1') ON CONFLICT (email) DO UPDATE SET visits = 7 WHERE false RETURNING *;
INSERT INTO c_users VALUES (4, 1, 'u2') ON CONFLICT (email) DO NOTHING;
INSERT INTO c_users VALUES (1, 1, 'u2') ON CONFLICT (email) DO UPDATE SET visits = 9 RETURNING *;
-- expect-error: 23505
INSERT INTO c_users VALUES (2, 1, 'new') ON CONFLICT (email) DO NOTHING;
-- expect-error: 23505
INSERT INTO c_users VALUES (2, 1, 'u3') ON CONFLICT (id) DO UPDATE SET email = excluded.email;
-- expect-error: 23514
INSERT INTO c_users VALUES (2, 1, 'x') ON CONFLICT (id) DO UPDATE SET visits = 99;
INSERT INTO c_users VALUES (5, 5, 'five'), (6, 6, 'six'), (20, 7, 'u20') ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant, email = excluded.email RETURNING *;
BEGIN;
INSERT INTO c_users VALUES (30, 1, 'a'), (31, 2, 'a'), (32, 3, 'a'), (33, 1, 'u2'), (2, 3, 'b'), (34, 2, 'b') ON CONFLICT DO NOTHING RETURNING *;
INSERT INTO c_users VALUES (35, 2, 'u5') ON CONFLICT DO NOTHING;
COMMIT;
SELECT * FROM c_users;
DROP TABLE c_users;

-- case: upsert-of-several-rows-on-a-global-index
CREATE TABLE m_users (tenant int NOT NULL, email text UNIQUE, visits numeric DEFAULT 0 CHECK (visits < 50), tags text[], doc json);
CREATE TABLE m_arrivals (n int, email text);
SELECT create_distributed_table('m_users', 'tenant'), create_distributed_table('m_arrivals', 'n');
INSERT INTO m_users SELECT n, 'u' || n FROM generate_series(1, 9) n;
INSERT INTO m_arrivals SELECT n, 'u' || (21 - n) FROM generate_series(1, 20) n;
INSERT INTO m_users VALUES (1, 'u2', 1), (1, 'new', 2), (2, 'u3', DEFAULT), (3, 'u3b', 4), (4, 'u1', 5) ON CONFLICT (email) DO UPDATE SET visits = excluded.visits + 1 RETURNING tenant, email, visits;
-- expect-error: 21000
INSERT INTO m_users VALUES (1, 'u2'), (1, 'u4'), (3, 'u2') ON CONFLICT (email) DO UPDATE SET visits = 9;
-- expect-error: 21000
INSERT INTO m_users VALUES (1, 'twice'), (2, 'twice'), (3, 'twice') ON CONFLICT (email) DO UPDATE SET visits = 9 WHERE false;
-- expect-error: 21000
INSERT INTO m_users VALUES (1, 'u2'), (1, 'u3'), (1, 'u2x') ON CONFLICT (email) DO UPDATE SET email = m_users.email || 'x';
INSERT INTO m_users VALUES (1, 'u7'), (7, 'u7'), (2, 'u8'), (8, 'u8'), (3, 'u9'), (9, 'u9') ON CONFLICT (email) DO UPDATE SET email = m_users.email || ' before' RETURNING tenant, email;
INSERT INTO m_users AS u VALUES (1, 'u2', 0), (3, 'u2', 30), (1, 'u3', 0) ON CONFLICT (email) DO UPDATE SET visits = excluded.visits WHERE excluded.visits > u.visits RETURNING email;
-- expect-error: 23514
INSERT INTO m_users VALUES (1, 'lost'), (1, 'u3'), (1, 'u2') ON CONFLICT (email) DO UPDATE SET visits = m_users.visits + 25;
BEGIN;
UPDATE m_users SET visits = 3 WHERE tenant < 4;
SAVEPOINT s;
INSERT INTO m_users VALUES (5, 'mine'), (6, 'ours');
INSERT INTO m_users VALUES (1, 'mine'), (1, 'ours'), (1, 'u2'), (1, 'u3') ON CONFLICT (email) DO UPDATE SET visits = m_users.visits + 1;
INSERT INTO m_users VALUES (2, 'mine'), (2, 'ours'), (2, 'u1'), (2, 'u3') ON CONFLICT (email) DO UPDATE SET visits = m_users.visits + 1;
COMMIT;
INSERT INTO m_users SELECT n, email, 1, '{a,b}', '{"n": 1}' FROM m_arrivals ORDER BY n ON CONFLICT (email) DO UPDATE SET tags = excluded.tags, doc = excluded.doc RETURNING tenant, email, tags, doc;
WITH a AS (SELECT n, email FROM m_arrivals WHERE n > 14) INSERT INTO m_users (tenant, email) SELECT * FROM a ON CONFLICT (email) DO UPDATE SET visits = (SELECT max(n) FROM a);
INSERT INTO m_users (email, tenant) SELECT email, n FROM m_arrivals WHERE n > 16 ON CONFLICT (email) DO UPDATE SET visits = excluded.tenant + 1;
INSERT INTO m_users (email, tenant) SELECT * FROM unnest('{u1,u2,fresh,fresh}'::text[], '{2,3,4,5}'::int[]) ON CONFLICT DO NOTHING RETURNING tenant, email;
INSERT INTO m_users (email, tenant) VALUES ('u1', (SELECT max(n) FROM m_arrivals)), ('u2', 1), ('u3', 1) ON CONFLICT (email) DO UPDATE SET visits = excluded.tenant;
-- expect-error: 21000
INSERT INTO m_users SELECT n, 'u' || (n % 19 + 1) FROM generate_series(1, 20) n ON CONFLICT (email) DO UPDATE SET visits = 0;
SELECT tenant, email, visits, tags, doc::text FROM m_users;
DROP TABLE m_users, m_arrivals;

-- case: look-up-by-a-global-index
CREATE TABLE l_users (id int PRIMARY KEY, tenant int NOT NULL, email varchar(20), gone date, born date UNIQUE, a int, b text, UNIQUE (a, b));
CREATE UNIQUE INDEX ON l_users (lower(email)) WHERE gone IS NULL;
SELECT create_distributed_table('l_users', 'tenant');
INSERT INTO l_users SELECT n, n, 'U' || n % 10, CASE WHEN n > 10 THEN date '2020-01-01' END, date '2000-01-01' + n, n % 2, n FROM generate_series(1, 30) n;
SELECT tenant FROM l_users WHERE id = 7;
SELECT tenant FROM l_users WHERE id = 99;
SELECT tenant FROM l_users WHERE id = 9999999999;
SELECT tenant FROM l_users WHERE id = 7 AND a = 0;
SELECT count(*) FROM l_users WHERE id = 8;
SELECT (SELECT max(u.a)) FROM l_users u WHERE id = 8;
SELECT id, (SELECT count(*) FROM l_users) FROM l_users WHERE id = 8;
SELECT id FROM l_users WHERE lower(email) = 'u3';
SELECT id FROM l_users WHERE lower(email) = lower('U3') AND gone IS NULL;
SELECT id FROM l_users WHERE born = '2000-01-05';
SELECT id FROM l_users WHERE a = 1 AND b = '5';
SELECT id FROM l_users WHERE a = 1;
SELECT u.id, v.id FROM l_users u JOIN l_users v ON v.a = u.a WHERE u.id = 4;
UPDATE l_users SET email = 'changed' WHERE id = 2 RETURNING tenant;
UPDATE l_users SET id = 102 WHERE id = 2;
UPDATE l_users SET tenant = 1 WHERE id = 102;
SELECT tenant FROM l_users WHERE id = 102;
UPDATE l_users SET a = 5 WHERE id = 2;
BEGIN;
DELETE FROM l_users WHERE id = 3;
INSERT INTO l_users VALUES (3, 77);
SELECT tenant FROM l_users WHERE id = 3 FOR UPDATE;
COMMIT;
SELECT * FROM l_users;
DROP TABLE l_users;

-- case: constraints-through-cascades-and-merges
CREATE TABLE k_teams (id int PRIMARY KEY, org int NOT NULL, name text);
CREATE UNIQUE INDEX ON k_teams (name) NULLS NOT DISTINCT;
CREATE TABLE k_seats (id int PRIMARY KEY, org int NOT NULL, team int UNIQUE REFERENCES k_teams ON UPDATE CASCADE ON DELETE CASCADE DEFERRABLE, badge text UNIQUE);
SELECT create_distributed_table('k_teams', 'org');
SELECT create_distributed_table('k_seats', 'org');
INSERT INTO k_teams SELECT n, n, nullif('t' || n, 't1') FROM generate_series(1, 12) n;
INSERT INTO k_seats SELECT n, n, n, 'b' || n FROM generate_series(1, 12) n;
-- expect-error: 23505
INSERT INTO k_teams VALUES (20, 2, NULL);
-- expect-error: 23505
UPDATE k_teams SET name = NULL WHERE org = 3;
UPDATE k_teams SET id = id + 100 WHERE id > 6;
SELECT id FROM k_seats WHERE team = 107;
SELECT id FROM k_seats WHERE team = 7;
DELETE FROM k_teams WHERE id IN (1, 2, 108);
INSERT INTO k_teams VALUES (2, 5, NULL);
INSERT INTO k_seats VALUES (8, 5, 2, 'b1');
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO k_seats VALUES (30, 9, 30, 'b2');
INSERT INTO k_teams VALUES (30, 9, 't2');
COMMIT;
BEGIN;
SET CONSTRAINTS k_seats_team_fkey DEFERRED;
INSERT INTO k_seats VALUES (31, 10, 31, 'b31');
INSERT INTO k_teams VALUES (31, 10, 't31');
COMMIT;
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO k_seats VALUES (32, 11, 32, 'b32');
-- expect-error: 23503
COMMIT;
BEGIN;
DELETE FROM k_teams WHERE id = 3;
SAVEPOINT a;
INSERT INTO k_seats VALUES (33, 12, NULL, 'b3');
ROLLBACK TO a;
SET CONSTRAINTS ALL IMMEDIATE;
INSERT INTO k_seats VALUES (33, 1, NULL, 'b3');
COMMIT;
-- expect-error: 23505
MERGE INTO k_seats s USING (VALUES (40, 1, 'b4')) v (id, org, badge) ON s.org = v.org AND s.id = v.id WHEN NOT MATCHED THEN INSERT (id, org, badge) VALUES (v.id, v.org, v.badge);
MERGE INTO k_seats s USING k_teams t ON s.org = t.org AND s.team = t.id WHEN MATCHED AND t.id = 4 THEN DELETE WHEN MATCHED THEN UPDATE SET badge = 'm' || s.id;
WITH gone AS (DELETE FROM k_seats WHERE id = 5 RETURNING badge) INSERT INTO k_seats SELECT 5, 77, NULL, badge FROM gone;
-- expect-error: 23505
WITH one AS (INSERT INTO k_seats VALUES (50, 1, NULL, 'twice')) INSERT INTO k_seats VALUES (51, 2, NULL, 'twice');
SELECT * FROM k_seats;
SELECT * FROM k_teams;
DROP TABLE k_seats, k_teams;

-- case: constraints-on-computed-and-extension-values
CREATE EXTENSION citext;
CREATE TABLE x_logins (tenant int NOT NULL, email citext UNIQUE, doc jsonb, handle text GENERATED ALWAYS AS (doc ->> 'handle') STORED UNIQUE, seen int DEFAULT 0);
CREATE UNIQUE INDEX ON x_logins ((doc -> 'rank')) INCLUDE (seen) WHERE doc ? 'live';
SELECT create_distributed_table('x_logins', 'tenant');
INSERT INTO x_logins SELECT n, 'Ann' || n || '@x', jsonb_build_object('handle', 'h' || n, 'rank', n, 'live', 1) FROM generate_series(1, 9) n;
-- expect-error: 23505
INSERT INTO x_logins VALUES (2, 'aNN1@X');
-- expect-error: 23505
INSERT INTO x_logins VALUES (2, NULL, '{"handle": "h1"}');
-- expect-error: 23505
INSERT INTO x_logins VALUES (2, NULL, '{"rank": 1.00, "live": 0}');
SELECT tenant FROM x_logins WHERE email = 'ANN3@X';
SELECT tenant FROM x_logins WHERE email = 'ANN3@X'::text;
SELECT tenant FROM x_logins WHERE handle = 'h4';
UPDATE x_logins SET email = upper(email);
INSERT INTO x_logins VALUES (2, 'ann1@x') ON CONFLICT (email) DO UPDATE SET seen = x_logins.seen + 1 RETURNING tenant, seen;
INSERT INTO x_logins VALUES (2, NULL, '{"rank": 1, "live": 0}') ON CONFLICT ((doc -> 'rank')) WHERE doc ? 'live' DO NOTHING;
UPDATE x_logins SET doc = '{}' WHERE tenant = 1;
INSERT INTO x_logins VALUES (2, NULL, '{"handle": "h1", "rank": 1, "live": 0}');
SELECT tenant, email::text, handle FROM x_logins;
DROP TABLE x_logins;
DROP EXTENSION citext;
