-- Flyway runs this outside a transaction.
CREATE INDEX CONCURRENTLY entry_by_time ON entry (booked_at, id);
