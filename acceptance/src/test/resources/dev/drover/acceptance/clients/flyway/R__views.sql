CREATE OR REPLACE VIEW owned AS SELECT items.tenant, email, feeling, feelings, raw FROM items LEFT JOIN users ON users.id = user_id;
CREATE MATERIALIZED VIEW IF NOT EXISTS counted AS SELECT count(*) FROM items;
