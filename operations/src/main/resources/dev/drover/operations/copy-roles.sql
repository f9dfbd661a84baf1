-- On a new shard: brings over what describe-roles.sql found, which is in the setting drover.home_roles.
DO $$
DECLARE
    home json := current_setting('drover.home_roles');
    versioned boolean := current_setting('server_version_num')::int >= 160000;
    created name[] := '{}';
    r record;
BEGIN
    FOR r IN
        SELECT h.*, mine.oid IS NOT NULL AS present,
               (h.rolsuper, h.rolcreaterole, h.rolcreatedb, h.rolreplication, h.rolbypassrls, h.rolcanlogin)
               <> (mine.rolsuper, mine.rolcreaterole, mine.rolcreatedb, mine.rolreplication, mine.rolbypassrls, mine.rolcanlogin)
               AS differs
        FROM json_to_recordset((home ->> 'roles')::json) h (
            rolname name, rolsuper boolean, rolinherit boolean, rolcreaterole boolean, rolcreatedb boolean, rolcanlogin boolean,
            rolreplication boolean, rolbypassrls boolean, rolconnlimit int, rolvaliduntil text, logs_in boolean)
        LEFT JOIN pg_roles mine USING (rolname)
        WHERE rolname <> current_user
    LOOP
        IF NOT r.present THEN
            EXECUTE concat_ws(' ', format('CREATE ROLE %I CONNECTION LIMIT %s', r.rolname, r.rolconnlimit),
                CASE WHEN r.rolsuper THEN 'SUPERUSER' END, CASE WHEN NOT r.rolinherit THEN 'NOINHERIT' END,
                CASE WHEN r.rolcreaterole THEN 'CREATEROLE' END, CASE WHEN r.rolcreatedb THEN 'CREATEDB' END,
                CASE WHEN r.rolcanlogin THEN 'LOGIN' END, CASE WHEN r.rolreplication THEN 'REPLICATION' END,
                CASE WHEN r.rolbypassrls THEN 'BYPASSRLS' END, 'VALID UNTIL ' || quote_literal(r.rolvaliduntil));
            created := created || r.rolname;
        ELSIF r.differs AND r.logs_in THEN
            PERFORM drover.refuse(format('add a shard whose role %I has other attributes than on the home shard', r.rolname),
                'Whoever logs in as that role would have different rights on the two.',
                'Compare the roles with \du, and make them equal or drop the one on the new shard.');
        END IF;
    END LOOP;

    FOR r IN
        SELECT m.* FROM json_to_recordset((home ->> 'memberships')::json)
            m (role name, member name, admins boolean, inherits boolean, sets boolean)
        WHERE m.role IN (SELECT rolname FROM pg_roles) AND (m.role = ANY (created) OR m.member <> current_user AND NOT EXISTS (
            SELECT FROM pg_auth_members WHERE (pg_get_userbyid(roleid), pg_get_userbyid(member)) = (m.role, m.member)))
    LOOP
        -- From 16 on, the admin got ADMIN on each role by creating it, and can't grant itself that again.
        EXECUTE format('GRANT %I TO %I %s', r.role, r.member, CASE
            WHEN versioned AND r.sets IS NOT NULL THEN format('WITH ADMIN %s, INHERIT %s, SET %s',
                (r.admins AND r.member <> current_user)::text, r.inherits::text, r.sets::text)
            WHEN r.admins AND NOT (versioned AND r.member = current_user) THEN 'WITH ADMIN OPTION' END);
    END LOOP;

    FOR r IN
        SELECT s.* FROM json_to_recordset((home ->> 'settings')::json) s (role name, here boolean, name text, value text)
        WHERE s.here OR s.role = ANY (created) OR s.role = current_user
    LOOP
        EXECUTE format('ALTER %s SET %s = %s',
            CASE WHEN r.role IS NULL THEN format('DATABASE %I', current_database())
                 WHEN r.here THEN format('ROLE %I IN DATABASE %I', r.role, current_database())
                 ELSE format('ROLE %I', r.role) END,
            (SELECT string_agg(quote_ident(part), '.') FROM string_to_table(r.name, '.') part),
            -- One literal would turn a list of names into a single name.
            CASE WHEN r.name IN ('search_path', 'temp_tablespaces', 'session_preload_libraries', 'local_preload_libraries')
                THEN (SELECT string_agg(quote_literal(coalesce(replace(item[1], '""', '"'), item[2])), ', ')
                      FROM regexp_matches(r.value, '"((?:[^"]|"")*)"|([^,\s]+)', 'g') item)
                ELSE quote_literal(r.value) END);
    END LOOP;

    -- The database's owner may create tables in schema public without any grant.
    IF home ->> 'owner' NOT IN (SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = current_database())
        AND home ->> 'owner' <> current_user AND pg_has_role(home ->> 'owner', 'USAGE')
    THEN
        BEGIN
            EXECUTE format('ALTER DATABASE %I OWNER TO %I', current_database(), home ->> 'owner');
        EXCEPTION WHEN insufficient_privilege THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('could not give the new database to role %I, which owns the home shard''s', home ->> 'owner'),
                HINT = format('Let role %I own the new database and have CREATEDB there.', current_user);
        END;
    END IF;

    IF json_typeof(home -> 'grants') = 'array' THEN
        EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', current_database());
        FOR r IN
            SELECT g.* FROM json_to_recordset(home -> 'grants') g (role name, privilege text, grantable boolean)
            WHERE g.role IS NULL OR g.role IN (SELECT rolname FROM pg_roles)
        LOOP
            EXECUTE format('GRANT %s ON DATABASE %I TO %s %s', r.privilege, current_database(),
                coalesce(quote_ident(r.role), 'PUBLIC'), CASE WHEN r.grantable THEN 'WITH GRANT OPTION' END);
        END LOOP;
    END IF;
END $$
