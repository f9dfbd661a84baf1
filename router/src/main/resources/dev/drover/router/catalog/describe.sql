-- What a router reads to build its picture of the schema. The JSON's keys are those of the planner's records.
-- Routers call these as their own role, and as the client's to see a transaction's own DDL.

CREATE FUNCTION drover.row_version(place tid, writer xid) RETURNS bigint LANGUAGE sql STABLE
RETURN hashtidextended(place, writer::text::bigint);

-- A number for each object that changes whenever its definition does. It is one GROUP BY, so that a condition on the OID
-- reaches each catalog's index. Part 0 is the object's own row.
CREATE VIEW drover.object_version AS
SELECT kind, oid, hashint8extended(bit_xor(hashint8extended(drover.row_version(ctid, xmin) # names, part)), oid::int8) AS version
FROM (
    SELECT 'relation', c.oid, 0, c.ctid, c.xmin, hashtextextended(n.nspname || pg_get_userbyid(c.relowner), 0)
    FROM pg_class c JOIN drover.lasting_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
    UNION ALL SELECT 'relation', attrelid, 1, ctid, xmin, 0::int8 FROM pg_attribute WHERE attnum > 0
    UNION ALL SELECT 'relation', adrelid, 2, ctid, xmin, 0::int8 FROM pg_attrdef
    UNION ALL SELECT 'relation', conrelid, 3, ctid, xmin, 0::int8 FROM pg_constraint
    UNION ALL SELECT 'relation', indrelid, 4, ctid, xmin, 0::int8 FROM pg_index WHERE indisunique
    UNION ALL SELECT 'relation', tgrelid, 5, ctid, xmin, 0::int8 FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL SELECT 'relation', polrelid, 6, ctid, xmin, 0::int8 FROM pg_policy
    UNION ALL SELECT 'relation', ev_class, 7, ctid, xmin, 0::int8 FROM pg_rewrite
    UNION ALL SELECT 'relation', inhrelid, 8, ctid, xmin, 0::int8 FROM pg_inherits
    UNION ALL SELECT 'relation', relation::oid, 9, ctid, xmin, 0::int8 FROM drover.global_index
    UNION ALL SELECT 'relation', relation::oid, 10, ctid, xmin, 0::int8 FROM drover.trusted_index
    UNION ALL
    SELECT 'type', t.oid, 0, t.ctid, t.xmin, hashtextextended(n.nspname, 0)
    FROM pg_type t JOIN drover.lasting_namespace n ON n.oid = t.typnamespace
    UNION ALL SELECT 'type', enumtypid, 1, ctid, xmin, 0::int8 FROM pg_enum
    UNION ALL SELECT 'type', contypid, 2, ctid, xmin, 0::int8 FROM pg_constraint
    UNION ALL
    SELECT 'type', t.oid, 3, a.ctid, a.xmin, 0::int8
    FROM pg_type t JOIN pg_class c ON c.oid = t.typrelid JOIN pg_attribute a ON a.attrelid = c.oid WHERE c.relkind = 'c'
    UNION ALL
    SELECT 'routine', p.oid, 0, p.ctid, p.xmin, hashtextextended(n.nspname, 0)
    FROM pg_proc p JOIN drover.lasting_namespace n ON n.oid = p.pronamespace
    WHERE NOT (n.nspname = 'drover' AND p.proname ~ '^keyspace_\d') AND n.nspname <> 'drover_index'
    UNION ALL
    SELECT 'operator', o.oid, 0, o.ctid, o.xmin, hashtextextended(n.nspname, 0)
    FROM pg_operator o JOIN drover.lasting_namespace n ON n.oid = o.oprnamespace
    UNION ALL
    SELECT 'cast', c.oid, 0, c.ctid, c.xmin, hashtextextended(n.nspname, drover.row_version(p.ctid, p.xmin))
    FROM pg_cast c
    JOIN pg_proc p ON p.oid = c.castfunc
    JOIN pg_language l ON l.oid = p.prolang
    JOIN drover.lasting_namespace n ON n.oid = p.pronamespace
    WHERE l.lanname NOT IN ('c', 'internal')) parts (kind, oid, part, ctid, xmin, names)
WHERE oid >= 16384 GROUP BY kind, oid HAVING min(part) = 0;

CREATE VIEW drover.built_in AS
SELECT 'relation' AS kind, oid FROM pg_class WHERE oid < 16384 AND relkind IN ('r', 'v')
UNION ALL SELECT 'routine', oid FROM pg_proc WHERE oid < 16384
UNION ALL SELECT 'type', oid FROM pg_type WHERE oid < 16384;

GRANT SELECT ON drover.object_version, drover.built_in TO PUBLIC;

CREATE FUNCTION drover.qualified(namespace oid, object name) RETURNS json
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN json_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = namespace), 'name', object);
END $$;

CREATE FUNCTION drover.relation_name(relation oid) RETURNS json LANGUAGE sql STABLE
RETURN (SELECT drover.qualified(relnamespace, relname) FROM pg_class WHERE oid = relation);

CREATE FUNCTION drover.routine_name(routine oid) RETURNS json LANGUAGE sql STABLE
RETURN (SELECT drover.qualified(pronamespace, proname) FROM pg_proc WHERE oid = routine);

CREATE FUNCTION drover.column_names(relation oid, numbers int2[]) RETURNS name[] LANGUAGE sql STABLE
RETURN ARRAY(
    SELECT attname FROM unnest(numbers) WITH ORDINALITY k (number, place)
    JOIN pg_attribute ON attrelid = relation AND attnum = k.number ORDER BY k.place);

CREATE FUNCTION drover.describe_columns(relation oid, with_sql boolean) RETURNS json[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT json_build_object(
            'name', attname, 'typeOid', atttypid::int4, 'typeSql', format_type(atttypid, atttypmod),
            'typmod', atttypmod, 'notNull', attnotnull,
            'collationSql', (
                SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation
                WHERE oid = attcollation AND attcollation <> (SELECT typcollation FROM pg_type WHERE oid = atttypid)),
            'defaultSql', CASE WHEN atthasdef AND with_sql THEN (
                SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum) END,
            'generation', CASE attidentity::text || attgenerated::text
                WHEN 'a' THEN 'IDENTITY_ALWAYS' WHEN 'd' THEN 'IDENTITY_BY_DEFAULT'
                WHEN 's' THEN 'STORED' WHEN 'v' THEN 'VIRTUAL' ELSE 'NONE' END)
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
END $$;

CREATE FUNCTION drover.referential_action(code "char") RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE code WHEN 'a' THEN 'NO_ACTION' WHEN 'r' THEN 'RESTRICT' WHEN 'c' THEN 'CASCADE'
    WHEN 'n' THEN 'SET_NULL' ELSE 'SET_DEFAULT' END;

CREATE FUNCTION drover.describe_constraints(relation oid, with_sql boolean) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN json_build_object(
        'uniqueKeys', ARRAY(
            SELECT json_build_object(
                'name', (SELECT relname FROM pg_class WHERE oid = indexrelid),
                'columns', drover.column_names(relation, (indkey::int2[])[0:indnkeyatts - 1]),
                'primary', indisprimary, 'deferrable', NOT indimmediate,
                'partialOrExpression', indpred IS NOT NULL OR indexprs IS NOT NULL)
            FROM pg_index WHERE indrelid = relation AND indisunique AND indisvalid ORDER BY indexrelid),
        'foreignKeys', ARRAY(
            SELECT json_build_object(
                'name', conname, 'columns', drover.column_names(relation, conkey),
                'referenced', drover.relation_name(confrelid),
                'referencedColumns', drover.column_names(confrelid, confkey),
                'onUpdate', drover.referential_action(confupdtype), 'onDelete', drover.referential_action(confdeltype),
                'validated', convalidated)
            FROM pg_constraint WHERE conrelid = relation AND contype = 'f' ORDER BY conname),
        'deferrable', EXISTS (SELECT FROM pg_constraint WHERE conrelid = relation AND condeferrable),
        'globalIndexes', drover.describe_indexes_of(relation, with_sql),
        'checks', ARRAY(
            SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint
            WHERE conrelid = relation AND contype = 'c' AND with_sql ORDER BY conname));
END $$;

CREATE FUNCTION drover.describe_behavior(relation pg_class, with_sql boolean) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN json_build_object(
        'triggers', ARRAY(
            SELECT json_build_object(
                'name', tgname, 'function', drover.routine_name(tgfoid), 'forEachRow', tgtype & 1 <> 0,
                'deferrable', (SELECT t.tgdeferrable FROM pg_trigger t WHERE (t.tgrelid, t.tgname) = (u.tgrelid, u.tgname)),
                'timing', CASE WHEN tgtype & 2 <> 0 THEN 'BEFORE' WHEN tgtype & 64 <> 0 THEN 'INSTEAD_OF' ELSE 'AFTER' END,
                'operations', ARRAY(
                    SELECT name FROM (VALUES (4, 'INSERT'), (8, 'DELETE'), (16, 'UPDATE'), (32, 'TRUNCATE')) o (flag, name)
                    WHERE tgtype & flag <> 0),
                'updateColumns', drover.column_names(tgrelid, tgattr::int2[]),
                'transitionTables', array_remove(ARRAY[tgoldtable, tgnewtable], NULL))
            FROM drover.user_trigger u WHERE tgrelid = relation.oid AND tgenabled <> 'D' ORDER BY tgname),
        'rowSecurity', relation.relrowsecurity,
        'policies', ARRAY(
            SELECT json_build_object(
                'name', polname, 'usingSql', pg_get_expr(polqual, polrelid), 'checkSql', pg_get_expr(polwithcheck, polrelid),
                'operations', ARRAY(
                    SELECT name FROM (VALUES ('r', 'SELECT'), ('a', 'INSERT'), ('w', 'UPDATE'), ('d', 'DELETE')) o (code, name)
                    WHERE polcmd::text IN (code, '*')))
            FROM pg_policy WHERE polrelid = relation.oid AND relation.relrowsecurity AND with_sql ORDER BY polname),
        'rules', ARRAY(
            SELECT json_build_object(
                'name', rulename, 'definition', pg_get_ruledef(oid),
                'operation', (ARRAY['SELECT', 'UPDATE', 'INSERT', 'DELETE'])[ev_type::text::int])
            FROM pg_rewrite WHERE ev_class = relation.oid AND ev_type <> '1' AND ev_enabled <> 'D' AND with_sql
            ORDER BY rulename));
END $$;

-- The catalogs' own views are described as tables: nothing in them depends on placement.
CREATE FUNCTION drover.describe_relation(relation oid, with_sql boolean) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
            'oid', c.oid::int4, 'name', drover.qualified(relnamespace, relname),
            'kind', CASE WHEN c.oid < 16384 THEN 'TABLE' ELSE CASE relkind
                WHEN 'r' THEN 'TABLE' WHEN 'p' THEN 'PARTITIONED_TABLE' WHEN 'v' THEN 'VIEW'
                WHEN 'm' THEN 'MATERIALIZED_VIEW' WHEN 'f' THEN 'FOREIGN_TABLE' ELSE 'SEQUENCE' END END,
            'columns', drover.describe_columns(c.oid, with_sql),
            'parent', (SELECT drover.relation_name(inhparent) FROM pg_inherits WHERE inhrelid = c.oid AND inhseqno = 1),
            'view', CASE WHEN relkind IN ('v', 'm') AND c.oid >= 16384 THEN (
                SELECT json_build_object(
                    'definition', coalesce(CASE WHEN with_sql THEN pg_get_viewdef(c.oid) END, ''),
                    'owner', pg_get_userbyid(relowner),
                    'securityInvoker', count(*) FILTER (
                        WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::boolean END) > 0,
                    'securityBarrier', count(*) FILTER (
                        WHERE CASE WHEN option_name = 'security_barrier' THEN option_value::boolean END) > 0)
                FROM pg_options_to_table(reloptions)) END,
            'constraints', drover.describe_constraints(c.oid, with_sql),
            'behavior', drover.describe_behavior(c, with_sql AND c.oid >= 16384))
        FROM pg_class c WHERE c.oid = relation);
END $$;

CREATE FUNCTION drover.describe_parameters(routine pg_proc, modes "char"[]) RETURNS json[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT json_build_object(
            'name', coalesce(name, ''), 'typeOid', type::int4, 'typeSql', format_type(type, -1),
            'variadic', mode IS NOT DISTINCT FROM 'v',
            'hasDefault', 'i' = ANY (modes)
                AND row_number() OVER (ORDER BY place) > routine.pronargs - routine.pronargdefaults)
        FROM unnest(coalesce(routine.proallargtypes, routine.proargtypes::oid[]), routine.proargmodes, routine.proargnames)
            WITH ORDINALITY p (type, mode, name, place)
        WHERE coalesce(mode, 'i') = ANY (modes) ORDER BY place);
END $$;

CREATE FUNCTION drover.describe_routine(routine oid, with_sql boolean) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
            'oid', p.oid::int4, 'name', drover.qualified(pronamespace, proname),
            'kind', CASE prokind WHEN 'a' THEN 'AGGREGATE' WHEN 'w' THEN 'WINDOW' WHEN 'p' THEN 'PROCEDURE' ELSE 'FUNCTION' END,
            'volatility', CASE provolatile WHEN 'i' THEN 'IMMUTABLE' WHEN 's' THEN 'STABLE' ELSE 'VOLATILE' END,
            'parameters', drover.describe_parameters(p, '{i,b,v}'),
            'result', json_build_object(
                'typeOid', prorettype::int4, 'typeSql', format_type(prorettype, -1), 'set', proretset,
                'columns', CASE WHEN proargmodes IS NULL THEN '{}' ELSE drover.describe_parameters(p, '{o,b,t}') END),
            'code', CASE WHEN p.oid >= 16384 THEN json_build_object(
                'language', CASE WHEN with_sql THEN (SELECT lanname FROM pg_language WHERE oid = prolang) ELSE 'unread' END,
                'body', coalesce(CASE WHEN with_sql THEN pg_get_function_sqlbody(p.oid) END, prosrc),
                'standardBody', prosqlbody IS NOT NULL, 'securityDefiner', prosecdef, 'strict', proisstrict,
                'settings', (
                    SELECT coalesce(json_object_agg(option_name, option_value), '{}') FROM pg_options_to_table(proconfig)),
                'extension', (
                    SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
                    WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e'),
                'parameterDefaults', CASE WHEN with_sql THEN pg_get_expr(proargdefaults, 0) END,
                'supportFunctions', ARRAY(
                    SELECT drover.routine_name(support)
                    FROM pg_aggregate,
                        unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn]::oid[]) support
                    WHERE aggfnoid = p.oid AND support <> 0)) END)
        FROM pg_proc p WHERE p.oid = routine);
END $$;

CREATE FUNCTION drover.describe_type(type oid, with_sql boolean) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
            'oid', t.oid::int4, 'name', drover.qualified(typnamespace, typname),
            'kind', CASE WHEN typtype = 'b' AND is_array THEN 'ARRAY' ELSE CASE typtype
                WHEN 'b' THEN 'BASE' WHEN 'e' THEN 'ENUM' WHEN 'c' THEN 'COMPOSITE' WHEN 'd' THEN 'DOMAIN'
                WHEN 'r' THEN 'RANGE' WHEN 'm' THEN 'MULTIRANGE' ELSE 'PSEUDO' END END,
            'arrayOid', typarray::int4, 'elementOid', CASE WHEN is_array THEN typelem::int4 ELSE 0 END,
            'baseOid', CASE typtype
                WHEN 'r' THEN (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
                WHEN 'm' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid)
                ELSE typbasetype END::int4,
            'relationOid', CASE WHEN standalone THEN 0 ELSE typrelid::int4 END,
            'fields', CASE WHEN standalone THEN drover.describe_columns(typrelid, false) ELSE '{}' END,
            'checks', ARRAY(
                SELECT pg_get_expr(conbin, 0) FROM pg_constraint
                WHERE contypid = t.oid AND contype = 'c' AND with_sql ORDER BY conname))
        FROM pg_type t, LATERAL (
            SELECT typsubscript = 'array_subscript_handler'::regproc AND typelem <> 0 AS is_array,
                   EXISTS (SELECT FROM pg_class WHERE oid = typrelid AND relkind = 'c') AS standalone) facts
        WHERE t.oid = type);
END $$;

CREATE FUNCTION drover.describe_object(kind text, object oid, with_sql boolean) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE kind
        WHEN 'relation' THEN drover.describe_relation(object, with_sql)
        WHEN 'routine' THEN drover.describe_routine(object, with_sql)
        WHEN 'type' THEN drover.describe_type(object, with_sql)
        WHEN 'cast' THEN (
            SELECT json_build_object(
                'sourceOid', castsource::int4, 'targetOid', casttarget::int4, 'automatic', castcontext <> 'e',
                'function', drover.routine_name(castfunc), 'functionOid', castfunc::int4)
            FROM pg_cast WHERE oid = object)
        ELSE (
            SELECT json_build_object(
                'name', drover.qualified(oprnamespace, oprname), 'leftTypeOid', oprleft::int4,
                'rightTypeOid', oprright::int4, 'function', drover.routine_name(oprcode))
            FROM pg_operator WHERE oid = object AND oprcode <> 0) END;
END $$;

-- Printing an expression locks its tables. Rather than wait behind someone's DDL, leave the object's SQL out and
-- say that it is incomplete. Plans that were made while the catalogs were small must not scan them once they are large.
CREATE FUNCTION drover.describe(kind text, objects int4[]) RETURNS json
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '5ms' SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 SET standard_conforming_strings = on
SET quote_all_identifiers = off AS $$
DECLARE
    object int4;
    definition json;
    complete boolean;
    described json[] := '{}';
BEGIN
    FOREACH object IN ARRAY objects LOOP
        BEGIN
            definition := drover.describe_object(kind, object::oid, true);
            complete := true;
        EXCEPTION WHEN lock_not_available OR deadlock_detected OR internal_error OR undefined_table THEN
            definition := drover.describe_object(kind, object::oid, false);
            complete := false;
        END;
        IF definition IS NOT NULL THEN
            described := described || json_build_object('oid', object, 'complete', complete, 'definition', definition);
        END IF;
    END LOOP;
    RETURN to_json(described);
END $$;

CREATE FUNCTION drover.describe_versions() RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN (
        SELECT json_object_agg(kind, versions)
        FROM (SELECT kind, json_object_agg(oid::int4, version) AS versions FROM drover.object_version GROUP BY kind) kinds);
END $$;

CREATE FUNCTION drover.describe_versions(objects oid[]) RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off AS $$
BEGIN
    RETURN (
        SELECT coalesce(json_object_agg(kind, versions), '{}') FROM (
            SELECT kind, json_object_agg(oid::int4, version) AS versions FROM drover.object_version
            WHERE kind IN ('relation', 'type') AND oid = ANY (objects) GROUP BY kind) kinds);
END $$;

CREATE FUNCTION drover.schema_version() RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN (SELECT bit_xor(version) FROM drover.object_version);
END $$;

-- It lists only the tables among the objects, unless that is NULL. A partition made outside a router has no row yet, so the
-- root's is used. A mapping can be large, so one whose stamp is known comes without its description.
CREATE FUNCTION drover.describe_placement(objects oid[], known_mappings bigint[]) RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    objects := coalesce(objects, ARRAY(SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND oid >= 16384));
    RETURN json_build_object(
        'keyspaces', ARRAY(
            SELECT json_build_object('id', id, 'name', name, 'keyType', upper(key_type), 'ranged', ranged, 'split', split_since > 0)
            FROM drover.keyspace ORDER BY id),
        'mappings', (
            SELECT coalesce(json_object_agg(id, json_build_object('stamp', stamp, 'description',
                CASE WHEN stamp <> ALL (known_mappings) THEN drover.describe_mapping(id) - 'keyType' - 'slotCount' END)), '{}')
            FROM drover.keyspace k, hashint8extended(drover.row_version(k.ctid, k.xmin), version) stamp WHERE version > 0),
        'ranges', ARRAY(
            SELECT json_build_object('keyspaceId', keyspace_id, 'first', first_slot, 'last', last_slot, 'shardId', shard_id)
            FROM drover.slot_range ORDER BY keyspace_id, first_slot),
        'transits', drover.describe_transits(),
        'tables', ARRAY(
            SELECT json_build_object('oid', c.oid::int4, 'keyspaceId', keyspace_id, 'keyColumn', CASE
                WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = p.relation AND attname = key_column) THEN key_column
                ELSE coalesce(drover.guarded_column(p.relation), key_column) END,
                'splitColumn', CASE WHEN split_column IS NULL THEN NULL
                    WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = p.relation AND attname = split_column) THEN split_column
                    ELSE drover.split_column(p.relation) END)
            FROM pg_class c, LATERAL (
                SELECT * FROM drover.placed_table
                WHERE relation = CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid ELSE c.oid END LIMIT 1) p
            WHERE c.oid = ANY (objects) AND c.relkind IN ('r', 'p')),
        'routines', ARRAY(
            SELECT json_build_object('oid', routine::int4, 'keyspaceId', keyspace_id, 'parameter', parameter)
            FROM drover.declared_routine JOIN pg_proc p ON p.oid = routine AND proname = name ORDER BY routine));
END $$;
