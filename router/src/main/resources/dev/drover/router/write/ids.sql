-- Ids on one shard: its part of each divided sequence, and UUIDs, which need no division.

-- RFC 9562: milliseconds, the version, then the fraction of the millisecond, so that a session's values ascend.
CREATE FUNCTION drover.uuidv7() RETURNS uuid
LANGUAGE plpgsql PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    micros bigint := extract(epoch FROM clock_timestamp()) * 1000000;
BEGIN
    RETURN encode(overlay(uuid_send(gen_random_uuid())
        PLACING int8send((micros / 1000) << 16 | x'7000'::int | (micros % 1000 * 4096 / 1000)) FROM 1), 'hex');
END $$;

-- The sequences that columns' defaults and identities draw on.
CREATE VIEW drover.table_sequence AS
SELECT a.adrelid AS relation, a.adnum::int AS attnum, s.* FROM pg_attrdef a
JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = a.oid AND d.refclassid = 'pg_class'::regclass
JOIN pg_sequence s ON s.seqrelid = d.refobjid
UNION ALL
SELECT d.refobjid, d.refobjsubid, s.* FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass AND d.deptype = 'i';
GRANT SELECT ON drover.table_sequence TO PUBLIC;

-- The last value that a sequence has given or skipped. Others' nextval waits from now on, so it stays the last.
CREATE FUNCTION drover.hold_sequence(held regclass) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    used bigint;
BEGIN
    EXECUTE format('ALTER SEQUENCE %s CACHE %s', held, (SELECT seqcache FROM pg_sequence WHERE seqrelid = held));
    EXECUTE format('SELECT greatest(last_value::numeric - (NOT is_called)::int, 0) FROM %s', held) INTO used;
    RETURN used;
END $$;

-- A range that has less than a tenth left is not worth going on with.
CREATE FUNCTION drover.has_room(low bigint, high bigint, used bigint) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN used <= high - least((high::numeric - low) / 10, 100000000000);

-- Those of these sequences that need a new range here, and that the caller may change.
CREATE FUNCTION drover.nearly_spent(names text[]) RETURNS SETOF text
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms'
BEGIN ATOMIC
    WITH named AS MATERIALIZED (
        SELECT name, s.* FROM pg_sequence s JOIN pg_class c ON c.oid = seqrelid JOIN unnest(names) name ON name = seqrelid::regclass::text
        WHERE pg_has_role(relowner, 'USAGE'))
    SELECT name FROM named WHERE NOT drover.has_room(seqmin, seqmax, pg_sequence_last_value(seqrelid));
END;

-- The highest number between two values that this shard holds in a column that draws on the sequence.
CREATE FUNCTION drover.highest_id(source regclass, low bigint, high bigint) RETURNS bigint
LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN (
    SELECT max(drover.over_all_rows(relation, format(
        'SELECT max(%1$I)::int8 FROM %2$s WHERE %1$I BETWEEN %3$s AND %4$s', attname, relation::regclass, low, high))::bigint)
    FROM drover.table_sequence s JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = s.attnum
    WHERE seqrelid = source AND atttypid = ANY ('{int2,int4,int8,numeric}'::regtype[]));

-- Makes a sequence give only the values from low to high, and among them those above used.
CREATE FUNCTION drover.bound_sequence(bounded regclass, low bigint, high bigint, used bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    s pg_sequence := (SELECT pg_sequence FROM pg_sequence WHERE seqrelid = bounded);
    start bigint := CASE WHEN s.seqstart BETWEEN low AND high THEN s.seqstart ELSE low END;
    next numeric := CASE WHEN used >= low THEN used::numeric + s.seqincrement ELSE start END;
BEGIN
    EXECUTE format('ALTER SEQUENCE %s MINVALUE %s MAXVALUE %s START %s RESTART %s', bounded, low, high, start, least(next, high));
    IF used >= low THEN
        PERFORM setval(bounded, least(used, high));
    END IF;
END $$;

-- Carries out this shard's orders, which functions on the home shard make. The actions are:
--   check   DDL has touched the sequence, whose bounds must still be within one of the ranges
--   divide  take a first range
--   bound   take these bounds, and go on after used
CREATE FUNCTION drover.confine_sequences(orders json) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    s record;
    called boolean;
BEGIN
    FOR s IN
        SELECT o.*, q.*, q.seqrelid::regclass AS sequence
        FROM json_to_recordset(orders)
            o (schema name, name name, shard_id int, action text, low bigint, high bigint, used bigint, ranges nummultirange)
        JOIN drover.this_shard USING (shard_id)
        JOIN pg_sequence q ON q.seqrelid = drover.owned_relation(o.schema, o.name)
    LOOP
        IF s.action = 'check' THEN
            IF s.seqcycle OR s.seqincrement < 0 OR NOT s.ranges @> numrange(s.seqmin, s.seqmax, '[]') THEN
                PERFORM drover.refuse(format('change the bounds or the direction of sequence %s', s.sequence),
                    'A distributed table takes values from it, so each shard keeps to a range of its own.',
                    'Leave MINVALUE, MAXVALUE and CYCLE as they are, and use setval() to skip values.');
            END IF;
        ELSIF s.action = 'divide' AND s.shard_id = 0 THEN
            EXECUTE format('ALTER SEQUENCE %s MAXVALUE %s', s.sequence, s.high);
        ELSE
            EXECUTE format('SELECT is_called FROM %s', s.sequence) INTO called;
            IF called AND s.action = 'divide' THEN
                PERFORM drover.refuse(format('fill existing rows from sequence %s', s.sequence),
                    'Each shard would give its rows the same values.',
                    'Add the column without a default, set the default to nextval(...), then fill it with UPDATE ... SET column = DEFAULT.');
            END IF;
            PERFORM drover.bound_sequence(s.sequence, s.low, s.high, s.used);
        END IF;
    END LOOP;
END $$;

-- How far this shard has got in a sequence, and the highest id that it holds in each of the sequence's ranges.
-- request is an element of what drover.sequence_requests gives.
CREATE FUNCTION drover.survey_sequence(request json) RETURNS json LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN (
    SELECT json_build_object('shard_id', shard_id, 'low', seqmin, 'high', seqmax, 'used', drover.hold_sequence(seqrelid),
        'ids', ARRAY(
            SELECT drover.highest_id(seqrelid, low, high) FROM json_to_recordset(request->'ranges') r (low bigint, high bigint)))
    FROM drover.this_shard, pg_sequence
    WHERE seqrelid = drover.owned_relation((request->>'schema')::name, (request->>'name')::name));

-- The sequences of these names, and those that the tables of these names draw on. Names are read as the caller would.
CREATE FUNCTION drover.sequences_behind(names text[]) RETURNS SETOF regclass LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT seqrelid::regclass FROM unnest(names) name JOIN drover.table_sequence ON relation = to_regclass(name)
    UNION SELECT seqrelid::regclass FROM unnest(names) name JOIN pg_sequence ON seqrelid = to_regclass(name);
END;

CREATE FUNCTION drover.qualified_name(relation regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp RETURN relation::text;

-- currval, or with NULL lastval. NULL if this session has none, or may not see it.
CREATE FUNCTION drover.drawn_value(source regclass) RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN source IS NULL THEN lastval() ELSE currval(source) END;
EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege THEN
    RETURN NULL;
END $$;

-- What this session last drew here, by the sequence's name; lastval has an empty name.
CREATE FUNCTION drover.drawn_values(names text[], except_names text[]) RETURNS jsonb LANGUAGE sql
RETURN (
    SELECT jsonb_strip_nulls(jsonb_object_agg(coalesce(drover.qualified_name(source), ''), drover.drawn_value(source)))
    FROM (SELECT drover.sequences_behind(names) EXCEPT SELECT drover.sequences_behind(except_names) UNION ALL SELECT NULL) s (source));

-- What a router calls in place of currval and lastval, with what the shards have drawn.
CREATE FUNCTION drover.currval(source regclass, drawn jsonb) RETURNS bigint LANGUAGE sql
RETURN coalesce((drawn ->> drover.qualified_name(source))::bigint, currval(source));
CREATE FUNCTION drover.lastval(drawn jsonb) RETURNS bigint LANGUAGE sql RETURN coalesce((drawn ->> '')::bigint, lastval());
