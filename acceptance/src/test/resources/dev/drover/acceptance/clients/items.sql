CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE spot AS (x int, feeling mood);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE kinds (kind text PRIMARY KEY, usual mood);
CREATE TABLE items (
    tenant bigint, id int, name text, kind text REFERENCES kinds, feeling mood, feelings mood[], tags text[], place spot,
    count positive, price numeric(10, 2), doc jsonb, raw bytea, at timestamptz, token uuid, PRIMARY KEY (tenant, id));
CREATE TABLE users (id bigserial PRIMARY KEY, tenant bigint NOT NULL, email text UNIQUE, feeling mood);
CREATE TABLE devices (token uuid PRIMARY KEY, name text);
CREATE TABLE words (word varchar(40) PRIMARY KEY, uses int);
SELECT create_reference_table('kinds');
SELECT create_distributed_table('items', 'tenant', colocate_with => 'none');
SELECT create_distributed_table('users', 'tenant', colocate_with => 'items');
SELECT create_distributed_table('devices', 'token');
SELECT create_distributed_table('words', 'word');
INSERT INTO kinds VALUES ('tool', 'fine'), ('toy', 'glad');
INSERT INTO items
SELECT n % 10, n, 'item ' || n, (ARRAY['tool', 'toy'])[n % 2 + 1], feeling, ARRAY[feeling, NULL, 'sad'], ARRAY['a b', 'é"' || n],
       (n, feeling)::spot, n, n * 1.25, jsonb_build_object('n', n), int4send(n), '2024-01-01 UTC'::timestamptz + n * interval '1 h',
       md5(n::text)::uuid
FROM generate_series(1, 30) n, LATERAL (SELECT (enum_range(NULL::mood))[n % 3 + 1]) chosen (feeling);
