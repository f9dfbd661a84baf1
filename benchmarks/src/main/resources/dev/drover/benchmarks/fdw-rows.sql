INSERT INTO pgbench_branches SELECT n, 0 FROM generate_series(1, 10) n;
INSERT INTO pgbench_tellers SELECT n, (n - 1) / 10 + 1, 0 FROM generate_series(1, 100) n;
INSERT INTO pgbench_accounts SELECT n, (n - 1) / 100000 + 1, 0, '' FROM generate_series(1, 1000000) n;
INSERT INTO teams SELECT n, n * 7 % 100 FROM generate_series(1, 100) n;
INSERT INTO players SELECT n, n * 7919 % 100003 FROM generate_series(1, 100000) n;
ANALYZE pgbench_accounts, pgbench_branches, pgbench_tellers, teams, players;
