CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, tenant bigint NOT NULL, user_id bigint REFERENCES users);
SELECT create_distributed_table('orders', 'tenant', colocate_with => 'users');
CREATE VIEW dear AS SELECT tenant, id FROM items WHERE price > 10;
CREATE MATERIALIZED VIEW totals AS SELECT kind, sum(price) FROM items GROUP BY kind;
CREATE FUNCTION untouched() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER own BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION untouched();
ALTER TABLE kinds ENABLE ROW LEVEL SECURITY;
COMMENT ON TABLE items IS 'for sale';
\d
\d items
\d+ users
\d orders
\d kinds
\d+ dear
\di
\dT+
\dD
\df psql.*
\dp
\dy
\dRp
\sf untouched
SELECT table_name, constraint_name FROM information_schema.table_constraints
WHERE table_schema = current_schema AND constraint_type <> 'CHECK' ORDER BY 1, 2;
SELECT table_name, constraint_name, column_name FROM information_schema.key_column_usage
WHERE table_schema = current_schema ORDER BY 1, 2, 3;
SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = current_schema;
SELECT indexname FROM pg_indexes WHERE schemaname = current_schema ORDER BY 1;
SELECT c.conname, count(*) FROM pg_constraint c, unnest(conkey) WHERE conrelid = 'orders'::regclass GROUP BY c.oid ORDER BY 1;
\copy items (tenant, id, name, feelings) from stdin csv header
tenant,id,name,feelings
1,100,"a, b","{sad,glad}"
2,100,é,
42,100,"",{}
\.
\copy (SELECT * FROM items WHERE id > 28 ORDER BY tenant, id) to stdout csv header
SELECT * FROM items \gdesc
SELECT count(*) FROM items WHERE id > $$0$$ \gset
\echo :count
\set FETCH_COUNT 4
SELECT id FROM items WHERE id < 10 ORDER BY id;
