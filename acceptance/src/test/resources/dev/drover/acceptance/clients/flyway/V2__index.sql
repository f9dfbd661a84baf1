CREATE INDEX CONCURRENTLY items_user ON items (user_id);
