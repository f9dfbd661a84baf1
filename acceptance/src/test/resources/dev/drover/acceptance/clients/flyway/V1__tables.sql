CREATE TYPE feeling AS ENUM ('sad', 'glad');
CREATE TABLE users (id bigserial PRIMARY KEY, tenant bigint NOT NULL, email text UNIQUE);
CREATE TABLE items (
    id serial PRIMARY KEY, tenant bigint NOT NULL, user_id bigint REFERENCES users, feeling feeling, feelings feeling[],
    raw bytea);
SELECT create_distributed_table('users', 'tenant', colocate_with => 'none');
SELECT create_distributed_table('items', 'tenant', colocate_with => 'users');
INSERT INTO users (tenant, email) SELECT n, n || '@example.com' FROM generate_series(0, 9) n;
INSERT INTO items (tenant, user_id) SELECT tenant, id FROM users;
COPY users (tenant, email) FROM stdin;
42	42@example.com
\.
