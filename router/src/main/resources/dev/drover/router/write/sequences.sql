-- Divides the values of the sequences that spread tables draw on, so that each shard can draw without asking another.
-- The functions that return JSON return orders for drover.confine_sequences, to be run in the same transaction.

-- The bounds are those that an undivided sequence would have. Each range is made of whole blocks, which are counted from base.
CREATE TABLE drover.divided_sequence (
    sequence  regclass PRIMARY KEY,
    min_value bigint NOT NULL,
    max_value bigint NOT NULL,
    base      bigint NOT NULL,
    block     bigint NOT NULL,
    type_max  bigint NOT NULL
);

-- Ranges are only ever added, each above the others, so a value has one shard for good, even one that has been removed.
CREATE TABLE drover.sequence_range (
    sequence    regclass REFERENCES drover.divided_sequence ON DELETE CASCADE,
    shard_id    int NOT NULL,
    first_value bigint,
    last_value  bigint NOT NULL,
    PRIMARY KEY (sequence, first_value)
);
GRANT SELECT ON drover.divided_sequence, drover.sequence_range TO PUBLIC;

CREATE FUNCTION drover.type_max(type oid) RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT (2::numeric ^ (8 * typlen - 1) - 1)::bigint FROM pg_type WHERE oid = type);

-- As in PostgreSQL, a bound that was its type's limit follows a change of type, such as ALTER SEQUENCE ... AS bigint.
CREATE FUNCTION drover.follow_sequence_types(relations oid[]) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    UPDATE drover.divided_sequence
    SET max_value = CASE max_value WHEN type_max THEN new_max ELSE least(max_value, new_max) END, type_max = new_max
    FROM pg_sequence, drover.type_max(seqtypid) new_max
    WHERE seqrelid = sequence AND sequence = ANY (relations) AND type_max <> new_max;
END;

CREATE FUNCTION drover.forget_dropped_sequences() RETURNS void LANGUAGE sql
BEGIN ATOMIC
    DELETE FROM drover.divided_sequence WHERE sequence IN (
        SELECT sequence FROM drover.divided_sequence
        WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = sequence) FOR UPDATE SKIP LOCKED);
END;
REVOKE EXECUTE ON FUNCTION drover.forget_dropped_sequences FROM PUBLIC;

CREATE FUNCTION drover.require_sequence_owner(owned regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_has_role(drover.caller(), (SELECT relowner FROM pg_class WHERE oid = owned), 'USAGE') IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of sequence %s', owned);
    END IF;
END $$;

CREATE FUNCTION drover.sequence_order(sequence regclass, shard_id int, action text, low bigint, high bigint, used bigint)
RETURNS json LANGUAGE sql STABLE
RETURN (
    SELECT json_build_object('schema', nspname, 'name', relname, 'shard_id', shard_id, 'action', action,
        'low', low, 'high', high, 'used', used, 'ranges', (
            SELECT range_agg(numrange(first_value, last_value, '[]')) FROM drover.sequence_range r
            WHERE r.sequence = sequence_order.sequence AND r.shard_id = sequence_order.shard_id))
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = sequence);

-- Ranges end below 2^53 while they can, so that JavaScript holds their values exactly.
CREATE FUNCTION drover.id_ceiling(max_value bigint, used bigint) RETURNS numeric LANGUAGE sql IMMUTABLE
RETURN least(max_value, CASE WHEN used < 1::int8 << 52 THEN (1::int8 << 53) - 1 END);

-- Gives each of these shards a new range, with room above used. At least half of what is left stays in reserve.
CREATE FUNCTION drover.add_ranges(divided regclass, shard_ids int[], used bigint) RETURNS SETOF drover.sequence_range
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    s pg_sequence := (SELECT pg_sequence FROM pg_sequence WHERE seqrelid = divided);
    first_block numeric := least(1000000000000, div(drover.id_ceiling(s.seqmax, used) - used, 256) + 1);
    whole drover.divided_sequence;
    taken numeric;
    start numeric;
    width numeric;
BEGIN
    PERFORM drover.require_sequence_owner(divided);
    -- An update, so that of two transactions that add ranges one sees the other's or fails.
    INSERT INTO drover.divided_sequence AS d
    VALUES (divided, s.seqmin, s.seqmax, CASE WHEN used < first_block / 2 THEN 0 ELSE used END, first_block,
        drover.type_max(s.seqtypid))
    ON CONFLICT (sequence) DO UPDATE SET block = d.block RETURNING * INTO whole;
    SELECT max(last_value)::numeric + s.seqincrement - 1 INTO taken FROM drover.sequence_range WHERE sequence = divided;
    start := whole.base + whole.block * ceil((greatest(taken, used - whole.block / 2, whole.base) - whole.base) / whole.block);
    width := whole.block * least(div(1000000000000, whole.block), div(drover.id_ceiling(whole.max_value, used) - start,
        2::numeric * whole.block * greatest((SELECT count(*) FROM drover.shard), cardinality(shard_ids))));
    IF s.seqcycle OR s.seqincrement < 0 OR width < 4 * s.seqincrement::numeric THEN
        PERFORM drover.refuse(format('give each shard a range of sequence %s', divided),
            'It cycles, counts down, or has too few values left.', 'Use an ascending bigint sequence with NO CYCLE.');
    END IF;
    -- A pooled id generator also uses the values next to the one that it drew, so ranges stay a step apart.
    RETURN QUERY INSERT INTO drover.sequence_range
    SELECT divided, id,
           CASE id WHEN 0 THEN coalesce(taken + s.seqincrement, s.seqmin) ELSE start + (place - 1) * width + s.seqincrement END,
           start + place * width - s.seqincrement + 1
    FROM (SELECT id, row_number() OVER (ORDER BY id) AS place FROM unnest(shard_ids) id) owners
    RETURNING *;
END $$;

-- Divides the sequences that these tables draw on, unless they are divided already.
CREATE FUNCTION drover.divide_sequences(relations oid[]) RETURNS json[] LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT drover.sequence_order(r.sequence, r.shard_id, 'divide', first_value, last_value, NULL)
    FROM unnest(ARRAY(
            SELECT DISTINCT seqrelid FROM drover.table_sequence
            WHERE relation = ANY (relations) AND NOT EXISTS (SELECT FROM drover.divided_sequence WHERE sequence = seqrelid)
            ORDER BY seqrelid)) fresh,
        drover.add_ranges(fresh, ARRAY(SELECT id FROM drover.shards), drover.hold_sequence(fresh)) r);

-- After DDL on these relations.
CREATE FUNCTION drover.describe_sequences(relations oid[]) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    checks json[] := ARRAY(
        SELECT drover.sequence_order(sequence, id, 'check', NULL, NULL, NULL) FROM drover.divided_sequence, drover.shards
        WHERE sequence = ANY (relations));
BEGIN
    PERFORM drover.follow_sequence_types(relations);
    RETURN to_json(checks || drover.divide_sequences(ARRAY(
        SELECT relation::oid FROM drover.table_placement WHERE relation = ANY (relations) AND kind = 'distributed' AND spread)));
END $$;

-- Before a shard first gets rows: divides the sequences of all distributed tables, and gives each shard that has no
-- range of a divided sequence one from the reserve. The orders are for all shards. A second call changes nothing.
CREATE FUNCTION drover.complete_sequence_ranges() RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    additions json[] := ARRAY(
        SELECT drover.sequence_order(r.sequence, r.shard_id, 'bound', first_value, last_value, NULL)
        FROM (SELECT sequence, array_agg(id) AS lacking FROM drover.divided_sequence d, drover.shards
              WHERE EXISTS (SELECT FROM pg_class WHERE oid = sequence)
                AND NOT EXISTS (SELECT FROM drover.sequence_range WHERE sequence = d.sequence AND shard_id = id)
              GROUP BY sequence) missing,
            drover.add_ranges(missing.sequence, lacking, 0) r);
BEGIN
    RETURN to_json(additions || drover.divide_sequences(ARRAY(
        SELECT relation::oid FROM drover.placed_table WHERE keyspace_id IS NOT NULL)));
END $$;

CREATE FUNCTION drover.forget_ranges(divided regclass) RETURNS drover.divided_sequence
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT drover.require_sequence_owner(divided);
    DELETE FROM drover.divided_sequence WHERE sequence = divided RETURNING divided_sequence;
END;

-- Once the rows of these tables are all on the home shard: gives their sequences the bounds that they had, unless
-- another distributed table draws on them. NULL means every sequence. They go on after the highest id in the rows.
CREATE FUNCTION drover.restore_sequences(relations oid[] DEFAULT NULL) RETURNS json
LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN to_json(ARRAY(
    SELECT drover.sequence_order(d.sequence, id, 'bound', d.min_value, d.max_value, CASE id WHEN 0 THEN used END)
    FROM unnest(ARRAY(
            SELECT sequence FROM drover.divided_sequence JOIN pg_class c ON c.oid = sequence
            WHERE relations IS NULL OR (
                SELECT bool_or(s.relation = ANY (relations)) AND bool_and(s.relation = ANY (relations) OR kind <> 'distributed')
                FROM drover.table_sequence s JOIN drover.table_placement p USING (relation) WHERE seqrelid = sequence))) restored,
        drover.forget_ranges(restored) d,
        greatest(drover.hold_sequence(restored), drover.highest_id(restored, d.min_value, d.max_value)) used,
        drover.shards));

-- A new range for a shard that has nearly spent its own.
CREATE FUNCTION drover.next_range(divided regclass, shard int) RETURNS json LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN to_json(ARRAY(
    SELECT drover.sequence_order(divided, shard, 'bound', first_value, last_value, NULL)
    FROM (SELECT max(last_value) AS highest FROM drover.sequence_range WHERE sequence = divided HAVING count(*) > 0) taken,
        drover.add_ranges(divided, ARRAY[shard], highest)));

-- What a router calls in place of setval. A value that concerns other shards is noted for drover.sequence_requests.
CREATE FUNCTION drover.setval(target regclass, value bigint, is_called boolean DEFAULT true) RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    s pg_sequence := (SELECT pg_sequence FROM pg_sequence WHERE seqrelid = target);
    original drover.divided_sequence := (SELECT d FROM drover.divided_sequence d WHERE sequence = target);
    requests jsonb := nullif(current_setting('drover.sequence_requests', true), '');
BEGIN
    IF original IS NULL OR requests IS NULL OR value NOT BETWEEN original.min_value AND original.max_value
        OR NOT has_sequence_privilege(target, 'UPDATE') OR current_setting('transaction_read_only')::boolean
        OR (s.seqmin = original.min_value AND drover.has_room(s.seqmin, s.seqmax, value))
    THEN
        RETURN setval(target, value, is_called);
    ELSIF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = target), 'USAGE') THEN
        PERFORM drover.refuse(format('set sequence %s to %s for this role', target, value),
            'The shards need other ranges of it, and only its owner may change its bounds.', 'Call setval as its owner.');
    END IF;
    PERFORM set_config('drover.sequence_requests', (
        requests || jsonb_build_object(target::oid, value - CASE WHEN is_called THEN 0 ELSE s.seqincrement END))::text, true);
    RETURN value;
END $$;

-- Takes what drover.setval has noted. Each shard answers a request with drover.survey_sequence.
CREATE FUNCTION drover.sequence_requests() RETURNS json LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    requests jsonb := nullif(current_setting('drover.sequence_requests', true), '');
BEGIN
    PERFORM set_config('drover.sequence_requests', '', true);
    RETURN to_json(ARRAY(
        SELECT json_build_object('oid', c.oid, 'schema', nspname, 'name', relname, 'value', value, 'ranges', ARRAY(
            SELECT json_build_object('low', first_value, 'high', last_value) FROM drover.sequence_range WHERE sequence = c.oid))
        FROM jsonb_each(requests) JOIN pg_class c ON c.oid = key::oid JOIN pg_namespace n ON n.oid = relnamespace
        ORDER BY c.oid));
END $$;

-- Every shard goes on above a value that the sequence hasn't given yet. One that it has given is what max(id) finds in
-- a cluster in use: to leave all lower ranges each time would soon spend an integer, so each shard only skips the ids
-- that the tables hold in its range.
CREATE FUNCTION drover.grant_sequence_request(request json, surveys json) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target regclass := (request->>'oid')::oid;
    value bigint := request->>'value';
    step bigint := (SELECT seqincrement FROM pg_sequence WHERE seqrelid = target);
    given boolean := EXISTS (
        SELECT FROM json_to_recordset(surveys) s (low bigint, used bigint) WHERE used >= low AND value BETWEEN low AND used + step);
    ids bigint[] := ARRAY(SELECT id FROM json_to_recordset(surveys) s (ids bigint[]), unnest(s.ids) id);
    orders json[];
    spent int[];
BEGIN
    SELECT array_agg(drover.sequence_order(target, shard_id, 'bound', low, high, used)) FILTER (WHERE roomy),
           array_agg(shard_id) FILTER (WHERE NOT roomy)
    INTO orders, spent
    FROM (
        -- The home shard goes where it is told, also back, if the value is in a range of its own.
        SELECT s.shard_id, coalesce(own.first_value, s.low) AS low, coalesce(own.last_value, s.high) AS high,
               CASE WHEN own.shard_id = 0 THEN value
                    WHEN given THEN greatest(s.used, (SELECT max(id) FROM unnest(ids) id WHERE id BETWEEN s.low AND s.high))
                    ELSE greatest(s.used, value) END AS used
        FROM json_to_recordset(surveys) s (shard_id int, low bigint, high bigint, used bigint)
        LEFT JOIN drover.sequence_range own ON s.shard_id = 0 AND own.shard_id = 0 AND own.sequence = target
            AND value BETWEEN own.first_value::numeric - step AND own.last_value) positions,
        drover.has_room(low, high, used) roomy;
    RETURN to_json(orders || ARRAY(
        SELECT drover.sequence_order(target, shard_id, 'bound', first_value, last_value, value)
        FROM drover.add_ranges(target, spent, value) WHERE spent IS NOT NULL));
END $$;
