-- On the home shard: the roles that every shard needs, with what belongs to them rather than to the schema.
-- A role that the admin can't create, and that this database doesn't use, is the server's own and is left out.
WITH here AS (
    SELECT * FROM pg_database WHERE datname = current_database()
), shared AS (
    SELECT r.*, r.oid IN (SELECT role FROM drover.login) AS logs_in
    FROM pg_roles r, pg_roles me
    WHERE me.rolname = current_user AND r.rolname !~ '^pg_' AND (
        me.rolsuper
        OR NOT r.rolsuper AND r.rolreplication <= me.rolreplication AND r.rolbypassrls <= me.rolbypassrls
        OR r.oid IN (SELECT role FROM drover.login)
        OR r.oid IN (SELECT refobjid FROM pg_shdepend WHERE dbid = (SELECT oid FROM here)))
)
SELECT json_build_object(
    'owner', (SELECT rolname FROM shared, here WHERE shared.oid = datdba AND pg_has_role(datdba, 'USAGE')),
    'roles', (SELECT json_agg(shared) FROM shared),
    'memberships', (
        SELECT json_agg(m) FROM (
            SELECT pg_get_userbyid(roleid) AS role, pg_get_userbyid(member) AS member, bool_or(admin_option) AS admins,
                   bool_or((to_jsonb(m) -> 'inherit_option')::boolean) AS inherits,
                   bool_or((to_jsonb(m) -> 'set_option')::boolean) AS sets
            FROM pg_auth_members m WHERE member IN (SELECT oid FROM shared) GROUP BY roleid, member) m),
    'settings', (
        SELECT json_agg(json_build_object(
            'role', rolname, 'here', setdatabase <> 0,
            'name', split_part(setting, '=', 1), 'value', substr(setting, strpos(setting, '=') + 1)))
        FROM pg_db_role_setting LEFT JOIN shared ON shared.oid = setrole, unnest(setconfig) setting
        WHERE setdatabase = (SELECT oid FROM here) AND (setrole = 0 OR rolname IS NOT NULL)
           OR setdatabase = 0 AND rolname IS NOT NULL),
    'grants', (
        SELECT json_agg(json_build_object(
            'role', (SELECT rolname FROM pg_roles WHERE oid = grantee), 'privilege', privilege_type, 'grantable', is_grantable))
        FROM here, aclexplode(datacl)))
