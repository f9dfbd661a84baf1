CREATE EXTENSION postgres_fdw;
ALTER DATABASE federated SET enable_partitionwise_aggregate = on;
CREATE TABLE pgbench_accounts (aid int, bid int, abalance int, filler char(84)) PARTITION BY HASH (aid);
CREATE TABLE pgbench_history (tid int, bid int, aid int, delta int, mtime timestamp, filler char(22)) PARTITION BY HASH (aid);
CREATE TABLE pgbench_branches (bid int, bbalance int, filler char(88)) PARTITION BY HASH (bid);
CREATE TABLE pgbench_tellers (tid int, bid int, tbalance int, filler char(84)) PARTITION BY HASH (tid);
CREATE TABLE teams (id int, points int) PARTITION BY HASH (id);
CREATE TABLE players (id int, points int) PARTITION BY HASH (id);
