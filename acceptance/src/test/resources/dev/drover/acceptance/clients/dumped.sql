CREATE TABLE orders (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, tenant bigint NOT NULL, user_id bigint REFERENCES users ON DELETE CASCADE,
    reference uuid UNIQUE DEFAULT gen_random_uuid(), price int, doubled int GENERATED ALWAYS AS (price * 2) STORED);
CREATE TABLE events (tenant bigint, day date, user_id bigint REFERENCES users) PARTITION BY RANGE (day);
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE notes (id serial PRIMARY KEY, note text);
CREATE FUNCTION untouched() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER drover_named BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION untouched();
CREATE FUNCTION spent(who bigint) RETURNS bigint LANGUAGE sql AS 'SELECT sum(price) FROM public.orders WHERE tenant = who';
SELECT create_distributed_table('orders', 'tenant', colocate_with => 'users');
SELECT create_distributed_table('events', 'tenant', colocate_with => 'users');
SELECT create_distributed_function('spent(bigint)', 'who', colocate_with => 'users');
ALTER TABLE kinds ENABLE ROW LEVEL SECURITY;
CREATE POLICY everyone ON kinds USING (true);
GRANT SELECT ON items TO PUBLIC;
COMMENT ON TABLE items IS 'for sale';
CREATE VIEW dear AS SELECT tenant, id FROM items WHERE price > 10;
INSERT INTO users (tenant, email) SELECT n, n || '@example.com' FROM generate_series(0, 9) n;
INSERT INTO orders (tenant, user_id, price) SELECT tenant, id, tenant FROM users;
INSERT INTO events SELECT tenant, '2024-05-06', id FROM users;
INSERT INTO words SELECT email, 1 FROM users;
INSERT INTO notes (note) VALUES (E'two\nlines'), (NULL);
