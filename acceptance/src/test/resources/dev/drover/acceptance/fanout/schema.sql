CREATE TYPE size AS ENUM ('small', 'medium', 'large');
CREATE TYPE reading AS (at timestamptz, value float8, size size);
CREATE TYPE floats AS RANGE (subtype = float8);
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE DOMAIN path_of_ints AS int[];
CREATE DOMAIN word AS text COLLATE "en-x-icu";

CREATE TABLE odd (
    id int PRIMARY KEY, size size, sizes size[], reading reading, readings reading[], floats floats,
    span tstzrange, positive positive, steps path_of_ints, word word, name text COLLATE "sv-x-icu", padded char(5),
    bits bit(3), amount numeric(9, 3), real float8, reals float4[], grid int[], period interval, periods interval[],
    raw bytea, doc json, spot point, address inet, relation regclass, acl aclitem, letter "char", price money);
CREATE TABLE big (id int PRIMARY KEY, other int, label text);
CREATE TABLE note (id int PRIMARY KEY, body text);
SELECT create_distributed_table('odd', 'id');
SELECT create_distributed_table('big', 'id');
SELECT create_distributed_table('note', 'id');

INSERT INTO odd
SELECT n, s, ARRAY[s, NULL], r, ARRAY[r, NULL, ROW(NULL, NULL, NULL)::reading], floats(n / 7.0, n / 3.0),
       tstzrange(t, NULL), n, ARRAY[n, 1], w, w, w, n::bit(3), n / 7.0, n / 7.0::float8, ARRAY[n / 3.0],
       format('[2:3][0:0]={{%s},{NULL}}', n)::int[], p, ARRAY[p], int4send(n), format('{"b": %s,  "a": 1}', n)::json,
       point(n / 3.0, 1), inet '10.0.0.0' + n, 'odd', '=r/pg_monitor', chr(64 + n), n
FROM generate_series(1, 24) n,
     LATERAL (SELECT (enum_range(NULL::size))[n % 4] AS s, (ARRAY['z', 'Å', 'a', 'B', 'ä', '', 'NULL'])[n % 8] AS w,
                     timestamptz '2024-10-27 00:00+00' + n * interval '17 min' AS t,
                     make_interval(days => -n, secs => n / 4.0) AS p) parts,
     LATERAL (SELECT ROW(t, n / 7.0::float8, s)::reading AS r) whole;
INSERT INTO big SELECT n, n * 7919 % 30011, md5(n::text) FROM generate_series(1, 30000) n;
