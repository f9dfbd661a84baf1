SELECT create_distributed_table('pgbench_accounts', 'aid');
SELECT create_distributed_table('pgbench_history', 'aid');
SELECT create_distributed_table('pgbench_branches', 'bid');
SELECT create_distributed_table('pgbench_tellers', 'tid');
SELECT create_distributed_table('teams', 'id');
SELECT create_distributed_table('players', 'id');
SELECT create_distributed_table('users', 'tenant_id');
SELECT create_distributed_table('purchases', 'tenant_id');
