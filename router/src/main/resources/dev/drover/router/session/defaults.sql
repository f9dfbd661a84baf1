-- The role's identity. Then the settings that change answers (true), and those of ALTER ROLE and ALTER DATABASE,
-- weakest first (false).
SELECT NULL, NULL, pg_catalog.concat(oid, rolsuper), -1 FROM pg_catalog.pg_roles WHERE rolname = session_user
UNION ALL
SELECT true, name, pg_catalog.current_setting(name), 0
FROM pg_catalog.unnest(ARRAY[
    'array_nulls', 'bytea_output', 'datestyle', 'default_transaction_isolation', 'extra_float_digits', 'intervalstyle',
    'lock_timeout', 'search_path', 'standard_conforming_strings', 'statement_timeout', 'timezone',
    'transform_null_equals', 'xmlbinary', 'xmloption', 'idle_in_transaction_session_timeout']) name
UNION ALL
SELECT false, pg_catalog.lower(pg_catalog.split_part(entry, '=', 1)),
       pg_catalog.substr(entry, pg_catalog.strpos(entry, '=') + 1),
       1 + (s.setdatabase <> 0)::int + 2 * (s.setrole <> 0)::int
FROM pg_catalog.pg_db_role_setting s, pg_catalog.unnest(s.setconfig) entry
WHERE s.setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))
  AND s.setrole IN (0, (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = session_user))
ORDER BY 4
