-- Takes from the roles in the staged image what the current role has no right to give, and leaves them for copy-roles.sql.
SELECT count(set_config('drover.home_roles', ((image -> 'roles')::jsonb || jsonb_build_object('roles', ARRAY(
    SELECT role || CASE WHEN rolsuper THEN '{}' ELSE jsonb_build_object('rolsuper', false,
        'rolcreatedb', (role -> 'rolcreatedb')::boolean AND rolcreatedb,
        'rolreplication', (role -> 'rolreplication')::boolean AND rolreplication,
        'rolbypassrls', (role -> 'rolbypassrls')::boolean AND rolbypassrls) END
    FROM jsonb_array_elements((image -> 'roles' -> 'roles')::jsonb) role)))::text, true))
FROM pg_temp.staged, pg_roles WHERE rolname = current_user
