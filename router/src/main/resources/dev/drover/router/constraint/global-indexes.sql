-- Which unique indexes need a global index, and what the shards must do to bring theirs into line with DDL.

CREATE SEQUENCE drover.global_index_id AS int;

-- Keyspaces whose constraints are kept as if their rows were spread, because a first move is about to spread them.
CREATE TABLE drover.prepared_keyspace (keyspace_id int PRIMARY KEY REFERENCES drover.keyspace ON DELETE CASCADE);
GRANT SELECT ON drover.prepared_keyspace TO PUBLIC;

CREATE FUNCTION drover.is_enforced(t drover.table_placement) RETURNS boolean LANGUAGE sql STABLE
RETURN (t).kind = 'distributed' AND ((t).spread OR (t).keyspace_id IN (TABLE drover.prepared_keyspace));

-- Whether rows that conflict in a unique or exclusion index have equal keys, and so are on one shard.
CREATE FUNCTION drover.compares_key(i pg_index, key_attnum int2) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM generate_series(0, (i).indnkeyatts - 1) place
    WHERE (i).indkey[place] = key_attnum
      AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = (i).indcollation[place] AND NOT collisdeterministic)
      AND CASE WHEN (i).indisexclusion
          THEN EXISTS (
              SELECT FROM pg_constraint x JOIN pg_operator o ON o.oid = x.conexclop[place + 1]
              WHERE x.conrelid = (i).indrelid AND x.conindid = (i).indexrelid AND o.oid < 16384 AND oprname = '=')
          ELSE EXISTS (SELECT FROM pg_opclass WHERE oid = (i).indclass[place] AND oid < 16384 AND opcname !~ '^bpchar') END);

CREATE FUNCTION drover.is_trusted(index oid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM drover.trusted_index
    WHERE coalesce(drover.index_named(relation, index_name), index_oid) IN (SELECT index UNION SELECT pg_partition_ancestors(index)));

-- A unique index of a partitioned table includes the partition key, so each partition can have a global index of its own.
CREATE FUNCTION drover.wanted_indexes(relations oid[]) RETURNS SETOF pg_index LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT i.* FROM pg_index i JOIN pg_class c ON c.oid = indrelid JOIN drover.table_placement t ON t.relation = indrelid
    WHERE indrelid = ANY (relations) AND indisunique AND NOT indisexclusion AND indisvalid AND relkind = 'r'
      AND CASE WHEN drover.is_enforced(t) THEN NOT drover.compares_key(i, key_attnum) AND NOT drover.is_trusted(indexrelid) END
    ORDER BY indexrelid;
END;

-- The local index that a global one goes with. One of the same name that this transaction has made may index other values.
CREATE FUNCTION drover.local_index(g drover.global_index) RETURNS regclass LANGUAGE sql STABLE
RETURN coalesce(
    (SELECT indexrelid FROM pg_index WHERE indexrelid = (g).index_oid AND indrelid = (g).relation),
    (SELECT attrelid FROM pg_attribute WHERE attrelid = drover.index_named((g).relation, (g).index_name) AND attnum = 1 AND age(xmin) > 0));

-- The sequence that fills the index's only column. One that isn't divided yet will most likely get these blocks.
CREATE FUNCTION drover.filling_sequence(index oid, OUT sequence regclass, OUT base bigint, OUT block bigint) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT seqrelid, coalesce(d.base, 0), coalesce(d.block, 1000000000000)
    FROM pg_index JOIN pg_attribute a ON attrelid = indrelid AND attnum = indkey[0]
    JOIN pg_attribute root ON root.attrelid = coalesce(pg_partition_root(indrelid), indrelid) AND root.attname = a.attname
    JOIN drover.table_sequence s ON (s.relation, s.attnum) = (root.attrelid, root.attnum)
    LEFT JOIN drover.divided_sequence d ON d.sequence = seqrelid
    WHERE indexrelid = index AND indnkeyatts = 1 AND NOT indnullsnotdistinct AND a.atttypid = ANY ('{int2,int4,int8}'::regtype[])
      AND (d.block IS NOT NULL OR seqmax > 1e15)
    LIMIT 1;
END;

-- The slots that hold the entries of the ids that each shard issues. Of a range of very many blocks, the first count.
CREATE FUNCTION drover.issued_slots(index oid, base bigint, width bigint) RETURNS TABLE (slot int, shard_id int) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT DISTINCT ON (1) drover.slot_of(number), r.shard_id
    FROM drover.filling_sequence(index) f JOIN drover.sequence_range r USING (sequence) JOIN drover.shards s ON s.id = r.shard_id,
        greatest(0, (first_value - issued_slots.base - 1) / width) first,
        generate_series(first, least(first + 255, (last_value - issued_slots.base - 1) / width)) number
    WHERE width IS NOT NULL ORDER BY 1, number - first;
END;

-- Where an index's slots are best kept: with the shard that issues their ids, whose inserts then need no other shard.
CREATE VIEW drover.slot_affinity AS
SELECT DISTINCT ON (1, 2) keyspace_id, slot, shard_id
FROM drover.global_index g, drover.issued_slots(drover.local_index(g), block_base, block_width) ORDER BY 1, 2, 3;

-- The slots of a spread table's index start out even over the shards that have its rows.
CREATE FUNCTION drover.new_index_keyspace(i pg_index, base bigint, width bigint) RETURNS int
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owners int[] := ARRAY(
        SELECT DISTINCT shard_id FROM drover.slot_range JOIN drover.placed_table USING (keyspace_id) WHERE relation = i.indrelid ORDER BY 1);
    made int;
BEGIN
    INSERT INTO drover.keyspace (name, key_type)
    SELECT relname, 'integer' FROM pg_class WHERE oid = coalesce(pg_partition_root(i.indexrelid), i.indexrelid) RETURNING id INTO made;
    INSERT INTO drover.slot_range (keyspace_id, first_slot, last_slot, shard_id)
    SELECT made, min(slot), max(slot), owner FROM (
        SELECT slot, owner, slot - row_number() OVER (PARTITION BY owner ORDER BY slot) AS run FROM (
            SELECT slot, CASE WHEN shard_id = ANY (owners) THEN shard_id ELSE owners[1 + slot * cardinality(owners) / 4096] END AS owner
            FROM generate_series(0, 4095) slot LEFT JOIN drover.issued_slots(i.indexrelid, base, width) USING (slot)) slots) runs
    GROUP BY owner, run;
    RETURN made;
END $$;

CREATE FUNCTION drover.describe_global_index(g drover.global_index) RETURNS json LANGUAGE sql STABLE
RETURN (
    SELECT json_build_object('id', (g).id, 'schema', nspname, 'table', relname, 'index', (g).index_name, 'keyspaceId', (g).keyspace_id,
        'blockBase', (g).block_base, 'blockWidth', (g).block_width, 'ready', (g).ready)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = (g).relation);

CREATE FUNCTION drover.seal_index_plan(kept json[], dropped int[]) RETURNS text LANGUAGE sql STABLE
RETURN drover.seal_json('plan for global indexes', json_build_object(
    'kept', kept, 'dropped', dropped, 'epoch', (SELECT epoch FROM drover.cluster),
    'keyspaces', ARRAY(SELECT drover.describe_keyspace(id) FROM (SELECT DISTINCT (unnest(kept) ->> 'keyspaceId')::int) used (id))));

-- For drover.keep_indexes on a shard that lacks them.
CREATE FUNCTION drover.describe_global_indexes() RETURNS json LANGUAGE sql STABLE
RETURN json_build_object('sealed', drover.seal_index_plan(
    ARRAY(SELECT drover.describe_global_index(g) FROM drover.global_index g ORDER BY id), '{}'));

-- Renaming one of these locks no table, and an index's functions spell their names out.
CREATE FUNCTION drover.may_have_renamed() RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM (
        SELECT xmin FROM pg_namespace WHERE nspname <> 'drover_index'
        UNION ALL SELECT xmin FROM pg_enum
        UNION ALL SELECT xmin FROM pg_collation WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_operator WHERE oid >= 16384
        UNION ALL SELECT xmin FROM pg_type WHERE oid >= 16384 AND typelem = 0 AND typrelid = 0
        UNION ALL SELECT xmin FROM pg_proc WHERE oid >= 16384 AND pronamespace::regnamespace::text !~ '^drover(_index)?$') changed (writer)
    WHERE age(writer) <= 0);

-- The indexes to make, renew and drop, if any, and the ids of the new ones. ready says whether this transaction will fill them.
CREATE FUNCTION drover.plan_indexes(relations oid[], ready boolean, renamed boolean DEFAULT true) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    i pg_index;
    g drover.global_index;
    matched int[] := '{}';
    kept json[] := '{}';
    fresh int[] := '{}';
    dropped int[];
    families jsonb := '{}';
    family text;
BEGIN
    -- Renaming an index doesn't lock its table.
    relations := relations || ARRAY(SELECT indrelid FROM unnest(drover.touched()) touched JOIN pg_index ON indexrelid = touched WHERE renamed);
    UPDATE drover.trusted_index SET index_name = relname FROM pg_class c
    WHERE relation = ANY (relations) AND c.oid = index_oid AND relname <> index_name;
    DELETE FROM drover.trusted_index
    WHERE drover.index_named(relation, index_name) IS NULL AND (relation = ANY (relations) OR pg_relation_size(relation) IS NULL);
    IF renamed AND EXISTS (SELECT FROM drover.global_index) AND drover.may_have_renamed() THEN
        relations := relations || ARRAY(SELECT relation::oid FROM drover.global_index);
    END IF;
    FOR i IN SELECT * FROM drover.wanted_indexes(relations) LOOP
        SELECT * INTO g FROM drover.global_index k WHERE relation = i.indrelid AND drover.local_index(k) = i.indexrelid;
        g.index_name := (SELECT relname FROM pg_class WHERE oid = i.indexrelid);
        IF g.id IS NOT NULL THEN
            matched := matched || g.id;
            IF g.digest <> drover.index_digest(g) OR g.index_oid <> i.indexrelid THEN
                kept := kept || drover.describe_global_index(g);
            END IF;
            CONTINUE;
        END IF;
        PERFORM drover.require_owner(i.indrelid);
        SELECT nextval('drover.global_index_id'), i.indrelid, plan_indexes.ready INTO g.id, g.relation, g.ready;
        SELECT base, block INTO g.block_base, g.block_width FROM drover.filling_sequence(i.indexrelid);
        -- The partitions of one index share a keyspace.
        family := coalesce(pg_partition_root(i.indexrelid)::oid, i.indexrelid);
        g.keyspace_id := coalesce((families ->> family)::int, (
            SELECT min(keyspace_id) FROM drover.global_index WHERE pg_partition_root(index_oid)::oid = family::oid));
        IF g.keyspace_id IS NULL THEN
            g.keyspace_id := drover.new_index_keyspace(i, g.block_base, g.block_width);
        END IF;
        families := families || jsonb_build_object(family, g.keyspace_id);
        kept := kept || drover.describe_global_index(g);
        fresh := fresh || g.id;
    END LOOP;
    dropped := ARRAY(
        SELECT id FROM drover.global_index k LEFT JOIN pg_class c ON c.oid = relation
        WHERE id <> ALL (matched) AND (relation = ANY (relations) OR c.oid IS NULL
            -- DROP INDEX CONCURRENTLY leaves no lock to tell of it.
            OR (drover.index_named(relation, index_name) IS NULL AND drover.local_index(k) IS NULL
                AND pg_has_role(drover.caller(), relowner, 'USAGE'))));
    RETURN json_build_object('fresh', fresh,
        'sealed', CASE WHEN cardinality(kept) + cardinality(dropped) > 0 THEN drover.seal_index_plan(kept, dropped) END);
END $$;

-- A table's unique indexes that aren't enforced over the shards yet, as after CREATE INDEX CONCURRENTLY.
CREATE FUNCTION drover.unfinished_indexes(indexed oid) RETURNS json LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN to_json(ARRAY(
    SELECT json_build_object('id', coalesce(g.id, 0), 'sql', indexrelid::regclass::text, 'tableOid', indexed::int4)
    FROM drover.wanted_indexes(ARRAY[indexed]) LEFT JOIN drover.global_index g ON relation = indexed AND drover.local_index(g) = indexrelid
    WHERE ready IS NOT TRUE));

-- What the planner's record of a global index is made from.
CREATE FUNCTION drover.describe_indexes_of(table_oid oid, with_sql boolean) RETURNS json[] LANGUAGE sql STABLE
RETURN ARRAY(
    SELECT json_build_object(
        'id', id, 'name', index_name, 'keyspaceId', keyspace_id, 'ready', ready AND with_sql,
        'inputs', drover.column_names(table_oid, drover.index_inputs(indexrelid)),
        'parts', ARRAY(SELECT json_build_object('sql', expression, 'typeSql', type_sql, 'keyType', upper(key_type), 'plain', plain)
                       FROM drover.index_parts(CASE WHEN with_sql THEN indexrelid END)),
        'predicateSql', CASE WHEN with_sql THEN pg_get_expr(indpred, indrelid) END, 'nullsEqual', indnullsnotdistinct,
        'blockBase', coalesce(block_base, 0), 'blockWidth', coalesce(block_width, 0))
    FROM drover.global_index g JOIN pg_index ON indexrelid = coalesce(drover.index_named(relation, index_name), index_oid)
    WHERE relation = table_oid ORDER BY id);

-- For users -----------------------------------------------------------------------------------------------------------

CREATE VIEW drover.global_indexes AS
SELECT relation AS table_name, drover.index_named(relation, index_name) AS index_name,
       CASE WHEN ready THEN 'ready' ELSE 'building' END AS state, entries, keyspace_id
FROM drover.global_index
UNION ALL
SELECT relation, drover.index_named(relation, index_name), 'trusted', NULL, NULL FROM drover.trusted_index;
GRANT SELECT ON drover.global_indexes, drover.slot_affinity TO PUBLIC;

CREATE FUNCTION drover.record_trust(index regclass, trusted boolean) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    indexed regclass := (SELECT indrelid FROM pg_index WHERE indexrelid = index AND indisunique AND NOT indisexclusion);
    its_name name := (SELECT relname FROM pg_class WHERE oid = index);
BEGIN
    IF indexed IS NULL THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a unique index', index);
    END IF;
    PERFORM drover.require_owner(indexed);
    DELETE FROM drover.trusted_index WHERE (relation, index_name) = (indexed, its_name);
    INSERT INTO drover.trusted_index SELECT indexed, its_name, index WHERE trusted;
END $$;

-- The lock has the router look at the table, and keeps writers out while an index is built.
CREATE FUNCTION drover.declare_trust(index regclass, trusted boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.record_trust(index, trusted);
    EXECUTE format('LOCK %s IN SHARE ROW EXCLUSIVE MODE', (SELECT indrelid::regclass FROM pg_index WHERE indexrelid = index));
END $$;

-- A query to run through a router, as the table's owner. It returns a row for each difference between index and table.
CREATE FUNCTION drover.index_check_query(index regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    g drover.global_index := (SELECT k FROM drover.global_index k WHERE drover.local_index(k) = index);
    s drover.index_sql := drover.index_sql(g);
BEGIN
    IF g.id IS NULL THEN
        RAISE wrong_object_type USING MESSAGE = format('%s has no global index', index), HINT = 'View drover.global_indexes lists them.';
    END IF;
    RETURN format($sql$SELECT CASE WHEN sum(side) > 0 THEN 'row without entry' ELSE 'entry without row' END AS problem, key, value FROM (
    SELECT 1, (%1$s)::bigint, key::text, concat(ROW(%2$s)) FROM (%3$s) drover_entry
    UNION ALL SELECT -1, locator, key::text, concat(ROW(%2$s)) FROM %4$s) sides (side, locator, key, value)
GROUP BY locator, key, value HAVING sum(side) <> 0$sql$, s.locator, s.names, drover.entry_query(g, s), g.entries);
END $$;
