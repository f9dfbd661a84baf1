-- Whose code may run with the admin's rights. PostgreSQL runs a table's checks, index expressions and triggers as whoever
-- writes to it, and SET ROLE is no barrier, since that code can reset it. So the admin leaves such tables alone.

-- The right to call it marks a role as trusted.
CREATE FUNCTION drover.trusted() RETURNS boolean LANGUAGE sql RETURN true;
REVOKE EXECUTE ON FUNCTION drover.trusted FROM PUBLIC;

CREATE FUNCTION drover.may_run_as_admin(role oid) RETURNS boolean LANGUAGE sql STABLE
RETURN (
    SELECT has_function_privilege(role, oid, 'EXECUTE') OR pg_has_role(role, proowner, 'MEMBER')
    FROM pg_proc WHERE oid = 'drover.trusted'::regproc);

-- Whether a trusted role's function does the same whoever calls it, and can't be pointed at other code or tables.
CREATE FUNCTION drover.is_harmless(f pg_proc) RETURNS boolean LANGUAGE sql STABLE
RETURN f.provolatile = 'i' OR f.prorettype = 'trigger'::regtype
    OR f.proname ~ '^(nextval|clock_timestamp|current_query|random|gen_random_uuid|uuid(_generate_)?v\d|concat(_ws)?|format)$'
    OR (f.provolatile = 's' AND f.proname !~ '^pg_|xml' AND NOT EXISTS (
        SELECT FROM pg_type WHERE oid = ANY (f.proargtypes::oid[] || f.prorettype)
        AND (typtype = 'p' OR typname IN ('oid', 'regclass'))));

-- The expressions that are evaluated for a table's rows, and who wrote each. With firing, also those of an ordinary write.
CREATE FUNCTION drover.table_expressions(t regclass, firing boolean) RETURNS TABLE (tree text, author oid)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT tree, relowner FROM pg_class, (
        SELECT conbin::text FROM pg_constraint WHERE conrelid = t
        UNION ALL SELECT concat(indexprs, indpred) FROM pg_index WHERE indrelid = t
        UNION ALL SELECT stxexprs::text FROM pg_statistic_ext WHERE stxrelid = t
        UNION ALL SELECT partexprs::text FROM pg_partitioned_table WHERE partrelid IN (SELECT pg_partition_ancestors(t)::oid)
        UNION ALL SELECT adbin::text FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                  WHERE adrelid = t AND (firing OR attgenerated <> '')
        UNION ALL SELECT tgqual::text FROM pg_trigger WHERE firing AND tgrelid = t) e (tree)
    WHERE oid = t AND tree <> '';
$$;

-- What could give another role the admin's rights if the admin wrote to the table: a line each, with the way out.
CREATE FUNCTION drover.untrusted_code(t regclass, firing boolean DEFAULT false) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH types AS MATERIALIZED (
        SELECT oid, typowner, typdefaultbin FROM drover.types_within(t) WHERE oid >= 16384
    ), direct AS (
        SELECT * FROM drover.table_expressions(t, firing)
        UNION ALL SELECT conbin::text, typowner FROM pg_constraint JOIN types ON types.oid = contypid
        UNION ALL SELECT typdefaultbin::text, typowner FROM types WHERE firing
    ), trees AS (
        TABLE direct
        -- A cast to some other type could reach the checks of any domain.
        UNION ALL SELECT conbin::text, typowner FROM pg_constraint JOIN pg_type d ON d.oid = contypid
        WHERE EXISTS (
            SELECT FROM direct, regexp_matches(tree, ':resulttype (\d+)', 'g') type
            WHERE type[1]::oid >= 16384 AND type[1]::oid NOT IN (SELECT oid FROM types))
    ), calls (function, author) AS (
        SELECT id[1]::oid, author FROM trees, regexp_matches(tree, ':(?:op)?funcid (\d+)', 'g') id
        UNION SELECT rngsubdiff, typowner FROM pg_range JOIN types ON types.oid = rngtypid
        UNION SELECT tgfoid, relowner FROM drover.user_trigger JOIN pg_class c ON c.oid = tgrelid WHERE firing AND tgrelid = t
    ), code (what, role) AS (
        SELECT 'function ' || f.oid::regprocedure, CASE WHEN drover.may_run_as_admin(proowner) THEN author ELSE proowner END
        FROM calls JOIN pg_proc f ON f.oid = function
        WHERE NOT (drover.may_run_as_admin(proowner) AND drover.is_harmless(f) AND has_function_privilege(author, f.oid, 'EXECUTE'))
        UNION SELECT format('rule %I', rulename), relowner FROM pg_rewrite JOIN pg_class c ON c.oid = ev_class
        WHERE firing AND ev_class = t)
    SELECT format('Table %1$s would run %2$s with the admin''s rights, which role %3$s could use to take them. If that role may, '
        'run GRANT EXECUTE ON FUNCTION drover.trusted TO %3$s through a router.', t, what, role::regrole)
    FROM code WHERE NOT drover.may_run_as_admin(role) ORDER BY 1;
END $$;

CREATE FUNCTION drover.require_trusted_code(action text, tables regclass[], firing boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reasons text := (SELECT string_agg(line, E'\n') FROM unnest(tables) t, drover.untrusted_code(t, firing) line);
BEGIN
    IF reasons IS NOT NULL THEN
        PERFORM drover.refuse(action, reasons, 'Trust the role, or else make the admin the owner of that code and of the table.');
    END IF;
END $$;

-- Before a read or a delete: the planner calls the functions of indexes and statistics whose arguments are constant.
CREATE FUNCTION drover.require_safe_planning(action text, t regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_index WHERE indrelid = t AND (indexprs IS NOT NULL OR indpred IS NOT NULL))
        OR EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = t AND stxexprs IS NOT NULL)
    THEN
        PERFORM drover.require_trusted_code(action, ARRAY[t]);
    END IF;
END $$;
