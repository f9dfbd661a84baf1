CREATE OR REPLACE VIEW owned AS SELECT email, feeling FROM items JOIN users ON users.id = user_id;
CREATE MATERIALIZED VIEW IF NOT EXISTS counted AS SELECT count(*) FROM items;
