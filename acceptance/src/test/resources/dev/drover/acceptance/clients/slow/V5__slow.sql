ALTER TABLE items ADD note text;
DELETE FROM items WHERE feeling = 'glad';
SET LOCAL statement_timeout = '200ms';
UPDATE items SET note = pg_sleep(600)::text;
