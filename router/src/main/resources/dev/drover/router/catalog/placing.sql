-- Declaring tables and functions: who may, which keys will do, and which keyspace they join.

-- Why a column can't be the key of such a keyspace; null if it can.
CREATE FUNCTION drover.unfit_key(key pg_attribute, ranged boolean) RETURNS text LANGUAGE sql STABLE
RETURN CASE
    WHEN drover.key_type_of((key).atttypid) IS NULL THEN format('Its type is %s.', format_type((key).atttypid, (key).atttypmod))
    WHEN (key).attgenerated <> '' THEN 'It is a generated column.'
    WHEN (key).attcollation >= 16384 THEN 'Its collation is user-defined or not deterministic.'
    WHEN NOT ranged AND NOT drover.is_hashable(drover.key_type_of((key).atttypid)) THEN
        format('Its type is %s, which only a range keyspace takes.', format_type((key).atttypid, (key).atttypmod))
    WHEN NOT drover.is_hashable(drover.key_type_of((key).atttypid)) AND (key).atttypmod BETWEEN 0 AND 5 THEN
        'It rounds its values to fewer than six digits.'
    WHEN ranged AND (key).attcollation NOT IN (0, '"C"'::regcollation, '"POSIX"'::regcollation) THEN
        'Ranges of text are in the order of COLLATE "C", which it lacks.' END;

CREATE FUNCTION drover.require_placeable(relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    c pg_class;
    what text := format('distribute %s', relation);
BEGIN
    SELECT * INTO c FROM pg_class WHERE oid = relation;
    IF NOT FOUND THEN
        RAISE undefined_table USING MESSAGE = format('relation %s does not exist', relation);
    ELSIF NOT pg_has_role(drover.caller(), c.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', c.relname);
    ELSIF c.relkind NOT IN ('r', 'p') THEN
        RAISE wrong_object_type USING MESSAGE = format('"%s" is not a table', c.relname);
    ELSIF EXISTS (SELECT FROM drover.placed_table p WHERE p.relation = c.oid) THEN
        RAISE invalid_table_definition USING MESSAGE = format('table "%s" is already distributed', c.relname);
    ELSIF NOT EXISTS (SELECT FROM drover.outline WHERE oid = c.oid) THEN
        PERFORM drover.refuse(what, 'It is temporary, or belongs to PostgreSQL, an extension or Drover.',
            'Distribute an ordinary table.');
    ELSIF c.relispartition THEN
        PERFORM drover.refuse(what, 'It is a partition.', format('Distribute %s.', pg_partition_root(relation)));
    END IF;
    PERFORM nextval('drover.schema_changes');
END $$;

CREATE FUNCTION drover.keyspace_of(partner regclass, wanted_type text) RETURNS drover.keyspace
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keyspace drover.keyspace;
BEGIN
    SELECT k.* INTO keyspace FROM drover.keyspace k JOIN drover.placed_table p ON p.keyspace_id = k.id
    WHERE p.relation = partner;
    IF NOT FOUND THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table %s is not distributed', partner),
            HINT = 'Give colocate_with a distributed table.';
    ELSIF keyspace.key_type <> wanted_type THEN
        RAISE datatype_mismatch USING MESSAGE = format('a key of type %s cannot be co-located with %s, whose key is of type %s',
            wanted_type, partner, keyspace.key_type);
    END IF;
    RETURN keyspace;
END $$;

-- A foreign key on the key decides, then a chain of them; failing that, a key of the same name and type.
CREATE FUNCTION drover.default_partner(key pg_attribute, only_ranged boolean) RETURNS regclass LANGUAGE sql STABLE
RETURN (
    -- pg_constraint has no index on the table that is referred to.
    WITH tied AS MATERIALIZED (
        SELECT FROM pg_depend
        WHERE refclassid = 'pg_class'::regclass AND refobjid = (key).attrelid AND classid = 'pg_constraint'::regclass
          AND (SELECT contype FROM pg_constraint WHERE oid = objid) = 'f')
    SELECT relation FROM (
        SELECT 1, p.relation, p.keyspace_id
        FROM pg_constraint f, unnest(f.conkey, f.confkey) pair (referring, referenced), drover.table_placement p
        WHERE EXISTS (TABLE tied) AND f.contype = 'f' AND (
            ((f.conrelid, referring) = ((key).attrelid, (key).attnum) AND (f.confrelid, referenced) = (p.relation, p.key_attnum))
            OR ((f.confrelid, referenced) = ((key).attrelid, (key).attnum) AND (f.conrelid, referring) = (p.relation, p.key_attnum)))
          AND (key).attrelid IN (f.conrelid, f.confrelid) AND p.relation IN (f.conrelid, f.confrelid)
        UNION ALL
        SELECT 2, p.relation, p.keyspace_id
        FROM drover.key_kin((key).attrelid, (key).attnum) kin
        JOIN drover.table_placement p ON (p.relation::oid, p.key_attnum) = (kin.relation, kin.attnum)
        WHERE EXISTS (TABLE tied)
        UNION ALL
        (SELECT 3, p.relation, p.keyspace_id FROM drover.placed_table p
         WHERE p.key_column = (key).attname AND p.key_column <> 'id'
           AND (SELECT atttypid FROM pg_attribute WHERE attrelid = p.relation AND attname = p.key_column) = (key).atttypid
           AND p.relation NOT IN (SELECT entries FROM drover.global_index)
           AND (NOT only_ranged OR p.keyspace_id IN (SELECT id FROM drover.keyspace WHERE ranged))
         ORDER BY p.keyspace_id, p.relation LIMIT 1)
    ) candidate (rank, relation, keyspace_id)
    WHERE NOT only_ranged OR keyspace_id IN (SELECT id FROM drover.keyspace WHERE ranged)
    ORDER BY rank, keyspace_id, relation LIMIT 1);

CREATE FUNCTION drover.declare_distributed(
    relation regclass, key_name text, partner regclass, alone boolean, ranged boolean DEFAULT false, split_at text[] DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    table_name name := (SELECT relname FROM pg_class WHERE oid = relation);
    key pg_attribute;
    unfit text;
    keyspace drover.keyspace;
BEGIN
    PERFORM drover.require_placeable(relation);
    SELECT * INTO key FROM pg_attribute WHERE attrelid = relation AND attname = key_name AND attnum > 0;
    IF NOT FOUND THEN
        RAISE undefined_column USING MESSAGE = format('column "%s" of relation "%s" does not exist', key_name, table_name);
    END IF;
    IF partner IS NULL AND NOT alone AND split_at IS NULL THEN
        partner := drover.default_partner(key, ranged);
    END IF;
    IF partner IS NOT NULL THEN
        keyspace := drover.keyspace_of(partner, drover.key_type_of(key.atttypid));
        IF split_at IS NOT NULL OR (ranged AND NOT keyspace.ranged) THEN
            RAISE invalid_parameter_value USING MESSAGE = format('table "%s" cannot have ranges of its own and be co-located with %s', table_name, partner);
        END IF;
    END IF;
    unfit := drover.unfit_key(key, coalesce(keyspace.ranged, ranged));
    IF unfit IS NOT NULL THEN
        PERFORM drover.refuse(format('use column "%s" as the key of table "%s"', key_name, table_name), unfit,
            'Choose a plain column of type smallint, integer, bigint, uuid, text or varchar, in a built-in collation. '
            'With distribution_type => ''range'', a date or a timestamp will do too, and text needs COLLATE "C".');
    ELSIF partner IS NULL THEN
        INSERT INTO drover.keyspace (name, key_type, ranged) VALUES (table_name, drover.key_type_of(key.atttypid), ranged)
        RETURNING * INTO keyspace;
        PERFORM drover.start_ranges(keyspace, split_at) WHERE ranged;
    END IF;
    RAISE NOTICE 'table "%" % keyspace "%"', table_name, CASE WHEN partner IS NULL THEN 'starts' ELSE 'joins' END, keyspace.name;
    INSERT INTO drover.placed_table VALUES (relation, keyspace.id, key.attname);
END $$;

CREATE FUNCTION drover.declare_reference(relation regclass) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.require_placeable(relation);
    INSERT INTO drover.placed_table VALUES (relation);
END $$;

-- The keyspaces that fit a parameter best: by its name first, then by its exact type.
CREATE FUNCTION drover.likely_keyspaces(parameter_name text, type oid) RETURNS int[] LANGUAGE sql STABLE
RETURN (
    SELECT array_agg(DISTINCT keyspace_id) FROM (
        SELECT p.keyspace_id
        FROM drover.placed_table p JOIN pg_attribute a ON a.attrelid = p.relation AND a.attname = p.key_column
        WHERE drover.key_type_of(a.atttypid) = drover.key_type_of(type) AND p.relation NOT IN (SELECT entries FROM drover.global_index)
        ORDER BY starts_with(reverse('_' || parameter_name), reverse('_' || p.key_column))::int * length(p.key_column) DESC,
            a.atttypid = type DESC
        FETCH FIRST ROW WITH TIES) best);

CREATE FUNCTION drover.declare_routine(function regprocedure, parameter_name text, partner regclass) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    p pg_proc := (SELECT pg_proc FROM pg_proc WHERE oid = function);
    parameter record;
    place int := -1;
    keyspaces int[];
BEGIN
    IF pg_has_role(drover.caller(), p.proowner, 'USAGE') IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of function %s', function);
    END IF;
    IF parameter_name IS NOT NULL THEN
        SELECT number, value->>'name' AS name, (value->>'typeOid')::int4::oid AS type INTO parameter
        FROM unnest(drover.describe_parameters(p, '{i,b,v}')) WITH ORDINALITY t (value, number)
        WHERE parameter_name IN ('$' || number, value->>'name');
        IF NOT FOUND THEN
            RAISE invalid_parameter_value USING MESSAGE = format('function %s has no parameter %s', function, parameter_name);
        ELSIF drover.key_type_of(parameter.type) IS NULL THEN
            RAISE datatype_mismatch USING MESSAGE = format('a key cannot be of type %s', parameter.type::regtype);
        END IF;
        place := parameter.number - 1;
        keyspaces := CASE WHEN partner IS NULL THEN drover.likely_keyspaces(parameter.name, parameter.type)
            ELSE ARRAY[(drover.keyspace_of(partner, drover.key_type_of(parameter.type))).id] END;
        IF cardinality(keyspaces) IS DISTINCT FROM 1 THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('%s keyspaces fit parameter %s of %s', coalesce(cardinality(keyspaces), 0), parameter_name, function),
                HINT = 'Name one of its tables with colocate_with.';
        END IF;
        RAISE NOTICE 'function "%" follows keyspace "%"', p.proname, (SELECT name FROM drover.keyspace WHERE id = keyspaces[1]);
    ELSIF partner IS NOT NULL THEN
        keyspaces := ARRAY[(drover.keyspace_of(partner, NULL)).id];
    END IF;
    DELETE FROM drover.declared_routine WHERE routine = p.oid;
    INSERT INTO drover.declared_routine VALUES (p.oid, p.proname, keyspaces[1], place);
END $$;

CREATE FUNCTION drover.declared_tables() RETURNS regclass[] LANGUAGE sql STABLE
RETURN ARRAY(SELECT relation FROM drover.placed_table WHERE NOT settled ORDER BY relation);

-- The new keyspaces that start out on the shards that aren't drained. One that has rows stays where they are,
-- unless that is a drained home shard or its table is listed.
CREATE FUNCTION drover.keyspaces_to_spread(with_rows int4[]) RETURNS int[] LANGUAGE sql
RETURN ARRAY(
    SELECT keyspace_id FROM drover.placed_table p
    WHERE NOT settled AND keyspace_id IS NOT NULL
      AND NOT EXISTS (SELECT FROM drover.slot_range r WHERE r.keyspace_id = p.keyspace_id)
      AND EXISTS (SELECT FROM drover.shards WHERE id <> 0 AND id NOT IN (TABLE drover.drained_shard))
    GROUP BY keyspace_id HAVING 0 IN (TABLE drover.drained_shard) OR bool_or(relation::oid::int4 = ANY (with_rows))
        OR NOT bool_or(drover.has_rows(relation) OR drover.has_kin_with_rows(relation)));

-- Does what is slow before anything is locked, and waits for a gap in the traffic. Returns the new keyspaces to spread,
-- and the newly declared tables whose rows won't all stay on the home shard.
CREATE FUNCTION drover.survey_declared(were_spread int4[]) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    spread_keyspaces int[];
    leaving regclass[];
BEGIN
    IF drover.declared_tables() = '{}' THEN
        RETURN '{"any": false, "spread": [], "leaving": []}';
    END IF;
    PERFORM drover.lock_out_vacuum(drover.declared_tables());
    -- Looking past forced row security alters the table.
    PERFORM drover.lock_gently(ARRAY(SELECT t FROM unnest(drover.declared_tables()) t WHERE row_security_active(t)), 'ACCESS EXCLUSIVE');
    PERFORM drover.require_keys(relation, key_column) FROM drover.placed_table WHERE NOT settled AND keyspace_id IS NOT NULL;
    spread_keyspaces := drover.keyspaces_to_spread(were_spread);
    leaving := ARRAY(
        SELECT relation FROM drover.table_placement
        WHERE relation = ANY (drover.declared_tables()) AND (spread OR keyspace_id = ANY (spread_keyspaces)) ORDER BY relation);
    PERFORM drover.lock_gently(leaving, 'ACCESS EXCLUSIVE', keep => false);
    RETURN json_build_object('any', true, 'spread', spread_keyspaces, 'leaving', leaving::oid[]::int4[]);
END $$;

CREATE FUNCTION drover.require_keys(relation regclass, key_column name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT (SELECT attnotnull FROM pg_attribute WHERE attrelid = relation AND attname = key_column) THEN
        IF drover.has_rows(relation, format('%I IS NULL', key_column)) THEN
            RAISE not_null_violation USING
                MESSAGE = format('column "%s" of table %s contains null values, so it cannot be its shard key', key_column, relation);
        END IF;
    END IF;
END $$;

-- A table that stays on the home shard only gets triggers, so its readers go on.
CREATE FUNCTION drover.lock_declared(leaving int4[]) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.lock_gently(leaving::oid[]::regclass[], 'ACCESS EXCLUSIVE');
    SELECT drover.lock_gently(drover.declared_tables(), 'SHARE ROW EXCLUSIVE');
END;

-- Gives owners to the slots of new keyspaces, and returns those keyspaces.
CREATE FUNCTION drover.assign_slots(spread int[]) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    new_keyspaces int[] := ARRAY(
        SELECT id FROM drover.keyspace WHERE NOT EXISTS (SELECT FROM drover.slot_range WHERE keyspace_id = id));
BEGIN
    INSERT INTO drover.slot_range
    SELECT k.id, first, last, owners.id
    FROM drover.keyspace k, LATERAL (
        SELECT id, row_number() OVER (ORDER BY id) AS place, count(*) OVER () AS shards FROM drover.shard
        WHERE CASE WHEN k.id = ANY (spread) THEN id NOT IN (TABLE drover.drained_shard) ELSE id = 0 END) owners, LATERAL (
        SELECT (4096 * (place - 1) + shards - 1) / shards, (4096 * place + shards - 1) / shards - 1 WHERE NOT k.ranged
        UNION ALL
        SELECT slot, slot FROM generate_series(place - 1, k.slot_count - 1, shards) slot WHERE k.ranged) runs (first, last)
    WHERE k.id = ANY (new_keyspaces);
    RETURN to_json(ARRAY(SELECT drover.describe_keyspace(id) FROM unnest(new_keyspaces) id));
END $$;
