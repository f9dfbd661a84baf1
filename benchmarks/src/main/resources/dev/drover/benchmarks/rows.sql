INSERT INTO teams SELECT n, n * 7 % 100 FROM generate_series(1, 100) n;
INSERT INTO players SELECT n, n * 7919 % 100003 FROM generate_series(1, 100000) n;
INSERT INTO users SELECT n, n % 1000, n || '@example.com' FROM generate_series(1, 10000) n;
VACUUM ANALYZE teams, players, users;
CHECKPOINT;
