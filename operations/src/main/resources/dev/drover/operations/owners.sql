-- One row for each role that owns users' relations here, and whose rights the current role lacks.
SELECT json_build_object('required', ?::boolean, 'restart', false,
    'problem', format('Role %I lacks the rights of role %I, which owns %s.', current_user, rolname,
        min(c.oid::regclass::text)),
    'fix', CASE WHEN rolsuper THEN format('ALTER TABLE %s OWNER TO %I;  -- and so for that superuser''s other objects',
                                       min(c.oid::regclass::text), current_user)
                ELSE format('GRANT %I TO %I;', rolname, current_user) END)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_roles r ON r.oid = relowner
WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'm', 'S') AND nspname !~ '^pg_' AND NOT pg_has_role(relowner, 'USAGE')
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
GROUP BY rolname, rolsuper ORDER BY rolname
