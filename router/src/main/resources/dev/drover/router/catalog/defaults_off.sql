-- The admin's default privileges are meant for the application's objects. They would hand its roles Drover's secrets, or
-- take Drover's functions from them, so they are set aside until defaults_on.sql.
DO $$
DECLARE
    change record;
    restore text := '';
BEGIN
    FOR change IN
        WITH entry AS (
            SELECT CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'FUNCTIONS'
                       ELSE 'SCHEMAS' END AS objects, defaclacl
            FROM pg_default_acl
            WHERE defaclrole = quote_ident(current_user)::regrole AND defaclnamespace = 0 AND defaclobjtype IN ('r', 'S', 'f', 'n'))
        SELECT format('REVOKE %s ON %s FROM %s', privilege_type, objects, role) AS now,
               format('GRANT %s ON %s TO %s%s', privilege_type, objects, role,
                   CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) AS later
        FROM entry, aclexplode(defaclacl), coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') role
        WHERE grantee <> grantor AND (objects, grantee) <> ('FUNCTIONS', 0)
        UNION ALL
        SELECT 'GRANT EXECUTE ON FUNCTIONS TO PUBLIC', 'REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC' FROM entry
        WHERE objects = 'FUNCTIONS' AND NOT EXISTS (SELECT FROM aclexplode(defaclacl) WHERE grantee = 0)
    LOOP
        EXECUTE 'ALTER DEFAULT PRIVILEGES ' || change.now;
        restore := restore || 'ALTER DEFAULT PRIVILEGES ' || change.later || ';';
    END LOOP;
    PERFORM set_config('drover.restore_defaults', restore, true);
END $$;
