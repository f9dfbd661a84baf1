-- After copy-roles.sql: the other roles that the staged image's objects name, the passwords, and the admin's memberships.
DO $$
DECLARE
    image json := (SELECT s.image FROM pg_temp.staged s);
    role name;
    verifier text;
BEGIN
    FOR role IN SELECT json_array_elements_text(image -> 'usedRoles') EXCEPT SELECT rolname FROM pg_roles LOOP
        EXECUTE format('CREATE ROLE %I', role);
    END LOOP;
    FOR role, verifier IN
        SELECT key, value FROM json_each_text(image -> 'roles' -> 'passwords') JOIN pg_roles ON rolname = key
        WHERE key <> current_user AND (NOT rolsuper OR (image -> 'roles' -> 'logins')::jsonb ? key)
    LOOP
        EXECUTE format('ALTER ROLE %I PASSWORD %L', role, verifier);
    END LOOP;
    PERFORM drover.admit_admin(rolname) FROM pg_roles WHERE rolname !~ '^pg_' AND rolname IN (
        SELECT json_array_elements_text(image -> 'roles' -> 'logins') UNION SELECT json_array_elements(image -> 'owners') ->> 'role');
EXCEPTION WHEN OTHERS THEN
    -- The first error's context quotes the statement.
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = concat(SQLERRM, ', for role ' || role);
END $$
