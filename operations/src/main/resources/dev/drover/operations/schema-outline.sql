-- One line for each of the users' objects in this database, for comparing two shards.
-- A line is "ambient" if even a database that nobody has used may have it.
WITH own_schema AS (
    SELECT * FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('drover', 'drover_index', 'information_schema')
), excluded AS (
    SELECT classid, objid FROM pg_depend WHERE deptype = 'e'
    UNION ALL
    SELECT 'pg_proc'::regclass, oid FROM drover.unqualified_call
), relation AS (
    SELECT oid::regclass AS name, * FROM pg_class
    WHERE relnamespace IN (SELECT oid FROM own_schema) AND ('pg_class'::regclass, oid) NOT IN (TABLE excluded)
), object (ambient, line, owner, acl) AS (
    SELECT nspname = 'public', format('schema %I', nspname), nspowner, nullif(nspacl, acldefault('n', nspowner))
    FROM own_schema
    UNION ALL
    SELECT true, format('extension %I %s in %s', extname, extversion, extnamespace::regnamespace), NULL, NULL
    FROM pg_extension
    UNION ALL
    SELECT true, pg_describe_object(tableoid, oid, 0), defaclrole, defaclacl FROM pg_default_acl
    UNION ALL
    SELECT false, concat_ws(' ', pg_describe_object('pg_class'::regclass, oid, 0), pg_get_partkeydef(oid),
               pg_get_expr(relpartbound, oid), CASE WHEN relkind IN ('v', 'm') THEN 'AS' || pg_get_viewdef(oid, true) END,
               CASE WHEN relkind = 'v' THEN reloptions END, CASE WHEN relrowsecurity THEN 'with row security' END,
               CASE WHEN relforcerowsecurity THEN 'forced' END),
           relowner, nullif(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner))
    FROM relation WHERE relkind NOT IN ('i', 'I')
    UNION ALL
    SELECT false, concat_ws(' ', format('column %s.%I', name, attname), format_type(atttypid, atttypmod),
               'COLLATE ' || nullif(nullif(attcollation, 0), 100)::regcollation, CASE WHEN attnotnull THEN 'NOT NULL' END,
               'DEFAULT ' || pg_get_expr(adbin, adrelid, true), CASE WHEN attidentity <> '' THEN 'IDENTITY' END),
           NULL, attacl
    FROM relation r JOIN pg_attribute ON attrelid = r.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE relkind NOT IN ('i', 'I', 'S') AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT false, pg_get_indexdef(oid, 0, true), NULL, NULL FROM relation JOIN pg_index ON indexrelid = oid
    WHERE (indisvalid OR relkind = 'I') AND relname !~ '^drover_identity_'
    UNION ALL
    SELECT false, format('%s %s', pg_describe_object(tableoid, oid, 0), pg_get_constraintdef(oid, true)), NULL, NULL
    FROM pg_constraint
    WHERE contype NOT IN ('n', 't') AND (conrelid IN (SELECT oid FROM relation) OR conrelid = 0 AND connamespace IN (SELECT oid FROM own_schema))
    UNION ALL
    SELECT false, pg_get_triggerdef(oid, true), NULL, NULL FROM pg_trigger
    WHERE tgrelid IN (SELECT oid FROM relation) AND NOT tgisinternal AND tgname !~ '^(zzz_)?[Dd]rover_'
    UNION ALL
    SELECT false, pg_get_ruledef(oid, true), NULL, NULL FROM pg_rewrite
    WHERE ev_class IN (SELECT oid FROM relation) AND rulename <> '_RETURN'
    UNION ALL
    SELECT false, concat_ws(' ', format('policy %I on %s', policyname, r.name), permissive, cmd, roles,
               'USING ' || pg_get_expr(polqual, polrelid, true), 'WITH CHECK ' || pg_get_expr(polwithcheck, polrelid, true)), NULL, NULL
    FROM relation r JOIN pg_policy ON polrelid = r.oid JOIN own_schema n ON n.oid = relnamespace
    JOIN pg_policies ON (schemaname, tablename, policyname) = (nspname, relname, polname) WHERE policyname !~ '^drover_'
    UNION ALL
    SELECT false, concat_ws(' ', pg_describe_object(tableoid, oid, 0),
               CASE WHEN prokind <> 'a' THEN 'with checksum ' || left(encode(sha256(convert_to(pg_get_functiondef(oid), 'UTF8')), 'hex'), 12) END),
           proowner, CASE WHEN NOT (proacl @> acldefault('f', proowner) AND proacl <@ acldefault('f', proowner)) THEN proacl END
    FROM pg_proc WHERE pronamespace IN (SELECT oid FROM own_schema) AND (tableoid, oid) NOT IN (TABLE excluded)
    UNION ALL
    SELECT false, concat_ws(' ', pg_describe_object(tableoid, oid, 0), format_type(nullif(typbasetype, 0), typtypmod),
               (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)),
           typowner, typacl
    FROM pg_type t
    WHERE typtype IN ('d', 'e', 'r') AND typnamespace IN (SELECT oid FROM own_schema) AND (tableoid, oid) NOT IN (TABLE excluded)
)
-- A definition that has been dumped and restored is printed with these casts and column names in other places.
SELECT concat_ws(', ', regexp_replace(line, '(?<=::character varying)::text\M|(?<=\])::text\[\]|(?<=::text) AS text\M| AS "\?column\?"', '', 'g'),
       'owner ' || owner::regrole, 'grants ' || (
           SELECT string_agg(item::text, ' ' ORDER BY item::text COLLATE "C") FROM unnest(acl) item))
FROM object
WHERE ? OR NOT ambient
ORDER BY 1
