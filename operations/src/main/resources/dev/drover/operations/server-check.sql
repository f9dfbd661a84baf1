-- What the current role and database lack to be a shard: one row for each thing to change.
WITH me AS (
    SELECT quote_ident(rolname) AS role, quote_ident(current_database()) AS db, rolsuper, rolcreaterole,
           rolreplication, rolbypassrls, current_setting('server_version_num')::int / 10000 AS major
    FROM pg_roles
    WHERE rolname = current_user
), inherited AS (
    SELECT rolname FROM pg_roles WHERE pg_has_role(oid, 'USAGE')
)
SELECT json_build_object('required', required, 'problem', problem, 'fix', fix, 'restart', restart)
FROM me, LATERAL (VALUES
    (pg_is_in_recovery(), true, false,
     'The server is a standby.',
     'Give the URL of the primary.'),
    (current_setting('server_encoding') <> 'UTF8', true, false,
     format('The database''s encoding is %s, and Drover needs UTF8.', current_setting('server_encoding')),
     'Dump it, and restore it into a database made with CREATE DATABASE ... TEMPLATE template0 ENCODING ''UTF8''.'),
    (current_setting('max_prepared_transactions')::int = 0, true, true,
     'max_prepared_transactions is 0, so no transaction could commit on several shards.',
     format('ALTER SYSTEM SET max_prepared_transactions = %s;', current_setting('max_connections'))),
    (NOT has_database_privilege(current_database(), 'CREATE'), true, false,
     format('Role %s can''t create the schema drover.', role),
     format('GRANT CREATE ON DATABASE %s TO %s;', db, role)),
    (NOT EXISTS (SELECT FROM pg_namespace WHERE nspname IN ('public', 'pg_catalog') AND has_schema_privilege(oid, 'CREATE')),
     true, false,
     format('Role %s can''t put create_distributed_table and its kin in schema public.', role),
     CASE WHEN to_regnamespace('public') IS NULL THEN format('CREATE SCHEMA public AUTHORIZATION %s;', role)
          ELSE format('GRANT USAGE, CREATE ON SCHEMA public TO %s;', role) END),
    (NOT (rolsuper OR rolcreaterole), true, false,
     format('Role %s can''t create roles or set their passwords.', role),
     format('ALTER ROLE %s CREATEROLE;', role)),
    ('pg_signal_backend' NOT IN (TABLE inherited), true, false,
     format('Role %s can''t end deadlocks or the connections of a stalled router.', role),
     format('GRANT pg_signal_backend TO %s;', role)),
    ('pg_read_all_stats' NOT IN (TABLE inherited), true, false,
     format('Role %s can''t see the sessions of other roles.', role),
     format('GRANT pg_read_all_stats TO %s;', role)),
    (current_setting('wal_level') <> 'logical', false, true,
     format('wal_level is %s, and logical replication needs logical.', current_setting('wal_level')),
     'ALTER SYSTEM SET wal_level = logical;'),
    (major = 15 AND rolreplication AND NOT rolsuper, true, false,
     format('On PostgreSQL 15, role %s can''t set its own password while it has REPLICATION.', role),
     format('ALTER ROLE %s NOREPLICATION;', role)),
    (major >= 16 AND NOT (rolsuper OR rolreplication), false, false,
     format('Role %s can''t create replication slots.', role),
     format('ALTER ROLE %s REPLICATION;', role)),
    (NOT (rolsuper OR rolbypassrls), false, false,
     format('Row security would hide rows from role %s.', role),
     format('ALTER ROLE %s BYPASSRLS;', role)),
    (NOT has_parameter_privilege('session_replication_role', 'SET'), false, false,
     format('Role %s can''t copy rows without firing their triggers.', role),
     format('GRANT SET ON PARAMETER session_replication_role TO %s;', role)),
    (major >= 16 AND 'pg_create_subscription' NOT IN (TABLE inherited), false, false,
     format('Role %s can''t create subscriptions.', role),
     format('GRANT pg_create_subscription TO %s;', role)),
    (major = 15 AND NOT rolsuper, false, false,
     'On PostgreSQL 15 only a superuser can create subscriptions.',
     format('ALTER ROLE %s SUPERUSER;', role))
) AS checks (found, required, restart, problem, fix)
WHERE found
