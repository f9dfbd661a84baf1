-- Changes the query of a materialized view, which PostgreSQL can't alter, to and from the form that refresh.sql needs.

-- What a view has besides its query, rows and indexes, as statements.
CREATE FUNCTION drover.view_trappings(view regclass) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(column_name) || ')', view,
        coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM (SELECT NULL::name, relacl FROM pg_class WHERE oid = view
          UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = view) granted (column_name, acl), aclexplode(acl)
    UNION ALL
    SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext WHERE stxrelid = view
    UNION ALL
    SELECT format('ALTER MATERIALIZED VIEW %s ALTER %I SET STATISTICS %s', view, attname, attstattarget)
    FROM pg_attribute WHERE attrelid = view AND attnum > 0 AND attstattarget >= 0
    UNION ALL
    SELECT format('ALTER MATERIALIZED VIEW %s CLUSTER ON %I', view, relname)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = view AND indisclustered
    UNION ALL
    SELECT format('COMMENT ON %s %s IS %L', CASE WHEN objsubid > 0 THEN 'COLUMN' ELSE o.type END, o.identity, description)
    FROM pg_description, pg_identify_object(classoid, objoid, objsubid) o
    WHERE classoid = 'pg_class'::regclass AND (objoid = view OR objoid IN (SELECT indexrelid FROM pg_index WHERE indrelid = view));
END;

-- Statements that make the views and functions that use a view look it up by its name again.
CREATE FUNCTION drover.view_users(view regclass) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement FROM (
        SELECT relkind = 'm', CASE relkind
            WHEN 'm' THEN format('SELECT drover.remake_view(%L, %L)', c.oid::regclass, pg_get_viewdef(c.oid))
            ELSE format('CREATE OR REPLACE VIEW %s %s AS %s', c.oid::regclass,
                'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid)) END
        FROM pg_depend d JOIN pg_rewrite r ON (r.tableoid, r.oid) = (classid, objid) JOIN pg_class c ON c.oid = ev_class
        WHERE (refclassid, refobjid) = ('pg_class'::regclass, view) AND c.oid <> view AND relkind IN ('v', 'm')
        UNION
        SELECT false, pg_get_functiondef(objid) FROM pg_depend
        WHERE (classid, refclassid, refobjid) = ('pg_proc'::regclass, 'pg_class'::regclass, view)
    ) users (is_filled, statement) ORDER BY is_filled
$$;

CREATE FUNCTION drover.is_gathering(view regclass) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
    WHERE ev_class = view AND (refclassid, refobjid) = ('pg_class'::regclass, 'drover.gathered_rows'::regclass));

-- Has the next refresh of a gathering view with the same columns yield this view's rows.
CREATE FUNCTION drover.gather_own_rows(view regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET array_nulls = on SET xmloption = content AS $$
DECLARE
    own_role text := current_setting('role');
BEGIN
    PERFORM set_config('role', pg_get_userbyid(relowner), true) FROM pg_class WHERE oid = view;
    PERFORM drover.gather_rows(NULL);
    EXECUTE format(
        'SELECT count(drover.gather_rows(batch)) FROM (SELECT jsonb_agg(cells) AS batch FROM '
        '(SELECT ARRAY[%s]::text[] AS cells, row_number() OVER () / 1000 AS part FROM %s) numbered GROUP BY part ORDER BY part) batches',
        (SELECT string_agg(format('drover.exact_text(%I)', attname), ', ' ORDER BY attnum) FROM pg_attribute
         WHERE attrelid = view AND attnum > 0), view);
    PERFORM set_config('role', own_role, true);
END $$;

-- The new view is filled and indexed under another name, so readers wait only for the exchange.
CREATE FUNCTION drover.remake_view(view regclass, query text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    old pg_class := (SELECT c FROM pg_class c WHERE oid = view);
    fresh text := format('%s.drover_new_%s', old.relnamespace::regnamespace, old.oid);
    users text[] := ARRAY(SELECT drover.view_users(view));
    afterwards text[] := ARRAY(SELECT drover.view_trappings(view));
    item record;
    statement text;
BEGIN
    EXECUTE format('CREATE MATERIALIZED VIEW %s (%s) %s %s AS %s WITH NO DATA', fresh,
        (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = view AND attnum > 0),
        'WITH (' || array_to_string(old.reloptions, ', ') || ')',
        (SELECT format('TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = old.reltablespace), rtrim(query, ';'));
    EXECUTE format('ALTER MATERIALIZED VIEW %s OWNER TO %s', fresh, old.relowner::regrole);
    FOR item IN SELECT DISTINCT grantee FROM pg_class, aclexplode(relacl) WHERE oid = fresh::regclass AND grantee <> relowner LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', fresh, coalesce(nullif(item.grantee, 0)::regrole::text, 'PUBLIC'));
    END LOOP;
    IF old.relispopulated THEN
        IF drover.is_gathering(fresh::regclass) THEN
            PERFORM drover.gather_own_rows(view);
        END IF;
        EXECUTE format('REFRESH MATERIALIZED VIEW %s', fresh);
        PERFORM drover.forget_gathered_rows();
    END IF;
    FOR item IN
        SELECT indexrelid::oid AS id, relname, indisunique, pg_get_indexdef(indexrelid) AS definition
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = view ORDER BY indexrelid
    LOOP
        EXECUTE format('CREATE %s INDEX drover_new_%s ON %s %s', CASE WHEN item.indisunique THEN 'UNIQUE' END, item.id, fresh,
            substr(item.definition, strpos(item.definition, format(' ON %s USING ', view)) + length(format(' ON %s ', view))));
        afterwards := format('ALTER INDEX %s.drover_new_%s RENAME TO %I', old.relnamespace::regnamespace, item.id, item.relname)
            || afterwards;
    END LOOP;
    EXECUTE format('ALTER MATERIALIZED VIEW %s RENAME TO drover_old_%s', view, old.oid);
    EXECUTE format('ALTER MATERIALIZED VIEW %s RENAME TO %I', fresh, old.relname);
    FOREACH statement IN ARRAY users || format('DROP MATERIALIZED VIEW %s', view) || afterwards LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- For a view that is older than the distribution of its tables. It keeps its rows.
CREATE FUNCTION drover.make_gathering(schema name, name name) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.remake_view(view, drover.gathering_definition(view)) FROM drover.owned_relation(schema, name) view
    WHERE view IS NOT NULL AND NOT drover.is_gathering(view);
END;

-- The query of a materialized view without the branch that refresh.sql adds. Renamed columns show in the outer query.
CREATE FUNCTION drover.users_query(definition text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN coalesce((
    SELECT CASE WHEN strpos(part[1], ' AS ') > 0 THEN format(E'%s\n   FROM (%s) drover_definition;', part[1], part[2])
        ELSE part[2] || ';' END
    FROM (SELECT ARRAY[left(definition, head - 1), substr(definition, head + 10, tail - head - 10)]
          FROM strpos(definition, E'\n   FROM (') head, strpos(definition, E') drover_definition\n  WHERE (NOT (EXISTS') tail
          WHERE tail > head) parts (part)), definition);

-- Gives every view its user's query back, which refreshes those that have rows.
CREATE FUNCTION drover.end_gathering() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    view regclass;
BEGIN
    LOOP
        view := (SELECT min(oid) FROM pg_class WHERE relkind = 'm' AND drover.is_gathering(oid));
        EXIT WHEN view IS NULL;
        PERFORM drover.remake_view(view, drover.users_query(pg_get_viewdef(view)));
    END LOOP;
END $$;
