-- What a check asks of each shard.

-- The slots whose rows this shard's guard accepts, or will once a closed gate reopens.
CREATE FUNCTION drover.claimed_slots(keyspace int) RETURNS int4multirange LANGUAGE sql STABLE
RETURN coalesce((
    SELECT k.owned + coalesce(range_agg(slots) FILTER (WHERE state <> 'away'), '{}')
                   - coalesce(range_agg(slots) FILTER (WHERE state = 'away'), '{}')
    FROM drover.guarded_keyspace k LEFT JOIN drover.moving_slots m ON m.keyspace_id = k.id AND armed LEFT JOIN drover.gate g ON g.id = m.id
    WHERE k.id = keyspace GROUP BY k.id), '{}');

CREATE FUNCTION drover.slots_in_use(mapping jsonb) RETURNS int4multirange LANGUAGE sql STABLE
RETURN (
    SELECT range_agg(int4range(slot, slot + width)) FROM (
        SELECT 0, 4096 WHERE mapping -> 'ranges' = '[]'
        UNION ALL SELECT (range ->> 'slot')::int, 1 FROM jsonb_array_elements(mapping -> 'ranges') range
        UNION ALL SELECT slot, parts FROM drover.own_keys(mapping)) runs (slot, width));

-- A shard may go on with an older mapping than the catalog's until a move needs it. These are its claims by the later one,
-- in which the catalog gives it these slots. Those that it hasn't heard of can't have moved to it or from it.
CREATE FUNCTION drover.claims_under(keyspace int, later jsonb, given int4multirange) RETURNS int4multirange LANGUAGE sql STABLE
RETURN coalesce((
    SELECT drover.claimed_slots(keyspace) * drover.slots_in_use(later) + given * int4multirange(int4range((mapping ->> 'slotCount')::int, NULL))
    FROM drover.guarded_keyspace WHERE id = keyspace AND mapping -> 'version' < later -> 'version'), drover.claimed_slots(keyspace));

-- As drover.rows_in, by another mapping than this shard's.
CREATE FUNCTION drover.rows_under(relation regclass, mapping jsonb, slots int4multirange) RETURNS text LANGUAGE sql STABLE
RETURN drover.mapped_rows_sql(mapping, slots, quote_ident(drover.guarded_column(relation)),
    drover.bucket_sql(relation, drover.split_column(relation), ''));

-- The slots of which a move may keep rows here.
CREATE FUNCTION drover.slots_on_the_move(keyspace int) RETURNS int4multirange LANGUAGE sql STABLE
RETURN (SELECT coalesce(range_agg(slots), '{}') FROM drover.moving_slots WHERE keyspace_id = keyspace);

CREATE FUNCTION drover.is_guarded(leaf regclass, kind text, keyspace int) RETURNS boolean LANGUAGE sql STABLE
RETURN (CASE kind
        WHEN 'distributed' THEN '{drover_guard_insert,drover_guard_update,drover_guard_delete}'
        WHEN 'reference' THEN CASE WHEN drover.is_home() THEN '{drover_reference_record}' ELSE '{drover_reference_guard}' END
        ELSE CASE WHEN drover.is_home() THEN '{}' ELSE '{drover_guard_home}' END END::name[]
    <@ ARRAY(SELECT tgname FROM pg_trigger WHERE tgrelid = leaf AND tgenabled IN ('O', 'A')))
    AND keyspace IS NOT DISTINCT FROM (SELECT keyspace_id FROM drover.guarded_table WHERE relation = leaf);

-- SQL for the two sides of a global index on this shard: "wanted" is the text of the entry that a row of the table should
-- have, or NULL, and "present" is that of a stored entry. An owner's code in the index runs with that owner's rights, in a
-- temporary function.
CREATE FUNCTION drover.index_sides(index_id int) RETURNS json LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    g drover.global_index := (SELECT k FROM drover.global_index k WHERE id = index_id);
    s drover.index_sql := drover.index_sql(g);
    image text := 'concat(ROW(%s, key, ' || s.names || CASE WHEN s.nulls_equal THEN ', NULL' ELSE '' END || '))';
    head text := format('SELECT %s FROM (SELECT %I, %s FROM (SELECT ', format(image, s.locator), s.key_column, s.expressions);
    tail text := format('.*) drover_row WHERE %s) drover_entry (key, %s) WHERE %s', s.predicate, s.names, s.entered);
    wanted text := '(' || head || g.relation || tail || ')';
BEGIN
    IF s.names IS NULL THEN
        RETURN NULL;
    ELSIF EXISTS (
        SELECT FROM pg_depend WHERE (classid, objid) = ('pg_class'::regclass, drover.index_named(g.relation, g.index_name)::oid)
        AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass, 'pg_type'::regclass))
    THEN
        EXECUTE format('CREATE OR REPLACE FUNCTION pg_temp.entry_%s(%s) RETURNS text LANGUAGE sql STABLE SECURITY DEFINER AS %L',
            g.id, g.relation, head || '($1)' || tail);
        EXECUTE format('ALTER FUNCTION pg_temp.entry_%s(%s) OWNER TO %s',
            g.id, g.relation, (SELECT relowner::regrole FROM pg_class WHERE oid = g.relation));
        wanted := format('pg_temp.entry_%s(%s.*)', g.id, g.relation);
    END IF;
    RETURN json_build_object('wanted', wanted, 'present', format(image, 'locator'), 'keyColumn', quote_ident(s.key_column));
END $$;

-- The foreign keys to or from these tables that some row here breaks.
CREATE FUNCTION drover.broken_foreign_keys(tables regclass[]) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key record;
    broken boolean;
BEGIN
    FOR key IN
        SELECT conname, conrelid::regclass AS child, confrelid::regclass AS parent,
               string_agg(format('c.%I', c.attname), ', ') AS columns,
               string_agg(format('p.%I OPERATOR(%s.%s) c.%I', p.attname, oprnamespace::regnamespace, oprname, c.attname), ' AND ') AS same
        FROM pg_constraint k, unnest(conkey, confkey, conpfeqop) part (child_column, parent_column, equals)
        JOIN pg_operator o ON o.oid = equals, pg_attribute c, pg_attribute p
        WHERE contype = 'f' AND convalidated AND conparentid = 0
          AND ARRAY[conrelid, confrelid] && ARRAY(SELECT coalesce(pg_partition_root(t), t)::oid FROM unnest(tables) t)
          AND (c.attrelid, c.attnum) = (conrelid, child_column) AND (p.attrelid, p.attnum) = (confrelid, parent_column)
        GROUP BY conname, conrelid, confrelid
    LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s c WHERE num_nulls(%s) = 0 AND NOT EXISTS (SELECT FROM %s p WHERE %s))',
            key.child, key.columns, key.parent, key.same) INTO broken;
        IF broken THEN
            RETURN NEXT format('%I of table %s', key.conname, key.child);
        END IF;
    END LOOP;
END $$;

REVOKE EXECUTE ON FUNCTION drover.index_sides, drover.broken_foreign_keys FROM PUBLIC;
