\set server part :part
CREATE SERVER :server FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
    host :'HOST', port :'port', dbname :'DBNAME', batch_size '1000', async_capable 'true', parallel_commit 'true');
CREATE USER MAPPING FOR CURRENT_USER SERVER :server OPTIONS (user :'USER', password :'password');
SELECT format('CREATE FOREIGN TABLE %s_%s PARTITION OF %1$s FOR VALUES WITH (MODULUS %3$s, REMAINDER %2$s) '
    'SERVER part%2$s OPTIONS (table_name %1$L)', relname, :part, :parts)
FROM pg_class WHERE relkind = 'p' \gexec
