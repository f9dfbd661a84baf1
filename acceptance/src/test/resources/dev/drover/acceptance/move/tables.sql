-- Tables as applications have them, all in one keyspace. A blank line ends a statement.
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad')

CREATE TYPE place AS (city text, mood mood)

CREATE DOMAIN positive AS int CHECK (VALUE > 0)

CREATE TABLE plans (plan int PRIMARY KEY)

SELECT create_reference_table('plans')

INSERT INTO plans VALUES (1), (2), (3)

CREATE TABLE customers (
    customer_id bigint PRIMARY KEY, plan int REFERENCES plans ON DELETE CASCADE, mood mood, moods mood[], places place[],
    sizes positive[], ratio float8, seen timestamptz, gap interval, kind regclass, "odd ""name""?" json, edits int DEFAULT 0)

SELECT create_distributed_table('customers', 'customer_id')

CREATE FUNCTION count_edit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.edits := NEW.edits + 1; RETURN NEW; END'

CREATE TRIGGER count_edit BEFORE INSERT OR UPDATE ON customers FOR EACH ROW EXECUTE FUNCTION count_edit()

CREATE TABLE visits (
    customer_id bigint REFERENCES customers ON DELETE CASCADE, day int, moods mood[], places place[], PRIMARY KEY (customer_id, day)
) PARTITION BY RANGE (day)

CREATE TABLE early_visits PARTITION OF visits FOR VALUES FROM (0) TO (10)

CREATE TABLE late_visits PARTITION OF visits DEFAULT

SELECT create_distributed_table('visits', 'customer_id')

CREATE TABLE tickets (
    customer_id bigint, number bigint GENERATED ALWAYS AS IDENTITY, subject text, PRIMARY KEY (customer_id, number))

SELECT create_distributed_table('tickets', 'customer_id')

CREATE TABLE notes (id int PRIMARY KEY, customer_id bigint NOT NULL, body json, size int GENERATED ALWAYS AS (id * 2) STORED)

SELECT create_distributed_table('notes', 'customer_id')

CREATE TABLE ranks (customer_id bigint, rank int, name text, PRIMARY KEY (customer_id, rank) DEFERRABLE)

SELECT create_distributed_table('ranks', 'customer_id')

CREATE TABLE events (customer_id bigint, day int, v int) PARTITION BY LIST (day)

CREATE TABLE all_events PARTITION OF events DEFAULT

ALTER TABLE events REPLICA IDENTITY FULL

SELECT create_distributed_table('events', 'customer_id')

CREATE TABLE secrets (customer_id bigint PRIMARY KEY, v int)

SELECT create_distributed_table('secrets', 'customer_id')

CREATE ROLE keeper

ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, REPLICA IDENTITY NOTHING

INSERT INTO customers
SELECT n, 1 + n % 3, 'fine', '{sad,glad}', '{"(Oslo,sad)"}', '{1,2}', n / 7::float8, '2020-02-29 12:00:00.123456+05', '1 mon -1 day',
       'pg_class', '{"a":  1}'
FROM generate_series(1, 40) n

INSERT INTO visits SELECT customer_id, day, moods, places FROM customers, (VALUES (1), (2), (20)) v (day)

INSERT INTO tickets (customer_id, subject) SELECT customer_id, 'first' FROM customers

INSERT INTO notes SELECT customer_id + 100, customer_id, '[]' FROM customers

INSERT INTO ranks SELECT customer_id, rank, 'rank ' || rank FROM customers, generate_series(1, 2) rank

INSERT INTO events SELECT customer_id, 1, 0 FROM customers, generate_series(1, 2)

INSERT INTO secrets SELECT customer_id, 0 FROM customers
