-- Few rows and few distinct values, so that joins and filters match. In every table, id is unique and k is a number.
-- Equal values always print alike (one scale, no -0, no '24 hours'), so any of them can stand for its group.

CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE TYPE pair AS (x int, m mood);
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);

CREATE TABLE account (k bigint PRIMARY KEY, id int, n int, d numeric(8, 2), s text, b boolean, day date);
CREATE TABLE entry (id int, k bigint, n smallint, d numeric(8, 2), s varchar(9), tags int[], at timestamptz, PRIMARY KEY (k, id));
CREATE TABLE event (k bigint, id int, n int, m mood, day date) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF event FOR VALUES FROM (0) TO (8);
CREATE TABLE late PARTITION OF event DEFAULT;
CREATE TABLE sparse (k bigint, id int, n int, s text);
CREATE TABLE vacant (k bigint, id int, n int, d numeric(8, 2));
CREATE TABLE part (id int PRIMARY KEY, k bigint, n int, s text COLLATE "C", f float8);
CREATE TABLE label (s text PRIMARY KEY, id int, k bigint, u uuid, padded char(4));
CREATE TABLE token (
    u uuid, id int, k bigint, size positive, f float8, span interval, m mood, doc jsonb, raw bytea, host inet, p pair,
    r int4range, moods mood[], tags int[]
);
CREATE TABLE kind (k int PRIMARY KEY, id int, n int, s text, m mood);
CREATE TABLE memo (k bigint, id int, n int, s text, d numeric(8, 2));

SELECT create_distributed_table('account', 'k', colocate_with => 'none');
SELECT create_distributed_table('entry', 'k', colocate_with => 'account');
SELECT create_distributed_table('event', 'k', colocate_with => 'account');
SELECT create_distributed_table('sparse', 'k', colocate_with => 'account');
SELECT create_distributed_table('vacant', 'k', colocate_with => 'account');
SELECT create_distributed_table('part', 'id', colocate_with => 'none');
SELECT create_distributed_table('label', 's', colocate_with => 'none');
SELECT create_distributed_table('token', 'u', colocate_with => 'none');
SELECT create_reference_table('kind');

-- One of the values by turns, and NULL after the last.
CREATE FUNCTION turn(i int, choices anyarray) RETURNS anyelement LANGUAGE sql IMMUTABLE
AS 'SELECT choices[1 + i % (cardinality(choices) + 1)]';
CREATE FUNCTION word(i int) RETURNS text IMMUTABLE RETURN turn(i, ARRAY['a', 'B', 'é', '', 'it''s', 'NULL', '{"\,}']);
CREATE FUNCTION uuid_of(i int) RETURNS uuid IMMUTABLE RETURN lpad(i::text, 32, '0')::uuid;

INSERT INTO account
SELECT i, 13 - i, nullif(i * 3 % 5, 4), nullif(i % 4, 3) * 1.25, word(i), turn(i, '{t,f}'::boolean[]), date '2026-01-30' + nullif(i % 5, 4)
FROM generate_series(-1, 12) i;
INSERT INTO entry
SELECT i, i * i % 11, nullif(i % 7, 6), nullif(i % 5, 1) * 1.25, word(i * 3), turn(i, ARRAY['{}', '{1,2}', '{NULL,3}', '{{1},{2}}'])::int[],
       timestamptz '2026-01-30 23:30+00' + nullif(i % 6, 5) * interval '13 hours 0.000001 seconds'
FROM generate_series(1, 24) i;
INSERT INTO event SELECT i % 9, i, nullif(i % 4, 2), turn(i, enum_range(NULL::mood)), date '2026-01-30' + i % 3 FROM generate_series(1, 14) i;
INSERT INTO sparse SELECT 3, i, nullif(i / 2, 2), word(i / 2) FROM generate_series(1, 4) i;
INSERT INTO part
SELECT i, nullif(i * 5 % 9, 8), nullif(i % 3, 2), word(i), turn(i, '{0.1,1e300,NaN,-Infinity,0.30000000000000004}'::float8[])
FROM generate_series(0, 11) i;
INSERT INTO label SELECT word(i), i, nullif(i / 2, 3), uuid_of(i % 4), word(i % 3) FROM generate_series(0, 6) i;
INSERT INTO token
SELECT uuid_of(i % 7), i, nullif(i % 6, 5), 1 + i % 3, turn(i, '{0.1,NaN,2}'::float8[]), turn(i, '{1 mon,-3 days 01:00,0.5 s}'::interval[]),
       turn(i / 2, enum_range(NULL::mood)), turn(i, ARRAY['null', '{"n": 1, "s": "a"}', '[1, "\""]']::jsonb[]),
       turn(i, ARRAY['', '\x00ff']::bytea[]), turn(i, '{192.0.2.0/24,2001:db8::1}'::inet[]),
       turn(i, ARRAY['(1,sad)', '(,)', '(2,)'])::pair, turn(i, ARRAY['empty', '[1,4)', '[3,)']::int4range[]),
       turn(i, ARRAY['{}', '{glad,NULL}'])::mood[], turn(i, ARRAY['[0:1]={1,2}', '{3}'])::int[]
FROM generate_series(1, 10) i;
INSERT INTO kind SELECT i * 2 - 1, i, nullif(i % 3, 0), word(i), turn(i, enum_range(NULL::mood)) FROM generate_series(1, 7) i;
INSERT INTO memo SELECT nullif(i % 5, 0), i, nullif(i % 4, 3), word(i), i * 1.25 FROM generate_series(1, 7) i;
