-- The way from a row to its slot, written as SQL. The planner's Mapping is the same in Java.
--
-- A keyspace's mapping is a document, which drover.describe_mapping makes and every shard keeps:
--   keyType    integer, uuid, text, date, timestamp or timestamptz
--   ranges     [{from, slot}] in order, the first from null; empty if keys are hashed
--   keys       {tag: slot} for the keys that have slots of their own
--   parts      {tag: n} for those that have n slots; the hash of a row's split column, its bucket, picks one
--   version    counts changes; splitSince is the one that chose the split columns, or 0
--   slotCount  how many numbers have been given to slots. None is used twice.
-- Every role can read a mapping, and the SQL made from it. So a key's tag is its spelling only where a hash would hide
-- nothing (an integer) or can't serve (among ranges). Otherwise it is the key's whole hash, of which a slot takes 12 bits.
-- In the functions below, key and bucket are SQL. A null bucket is for a table without a split column.

CREATE FUNCTION drover.widest_type(key_type text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'pg_catalog.' || CASE key_type WHEN 'integer' THEN 'int8' ELSE key_type END;

CREATE FUNCTION drover.is_hashable(key_type text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN key_type IN ('integer', 'uuid', 'text');

CREATE FUNCTION drover.key_type_of(type oid) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN type IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) THEN 'integer'
    WHEN type IN ('text'::regtype, 'varchar'::regtype) THEN 'text' WHEN type = 'uuid'::regtype THEN 'uuid'
    WHEN type = 'date'::regtype THEN 'date' WHEN type = 'timestamp'::regtype THEN 'timestamp'
    WHEN type = 'timestamptz'::regtype THEN 'timestamptz' END;

CREATE FUNCTION drover.whole_hash_sql(key_type text, key text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN format('pg_catalog.%s(%s::%s, 1146244950)',
    CASE key_type WHEN 'integer' THEN 'hashint8extended' WHEN 'uuid' THEN 'uuid_hash_extended' ELSE 'hashtextextended' END,
    key, drover.widest_type(key_type));

-- A value's hash, from 0 to 4095.
CREATE FUNCTION drover.slot_sql(key_type text, key text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN format('(%s OPERATOR(pg_catalog.&) 4095)::pg_catalog.int4', drover.whole_hash_sql(key_type, key));

-- spelling(key) is a key's text under any settings. slot_of(key) is its hash, which is its slot only by default.
CREATE FUNCTION drover.spelling(key anyelement) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS 'SELECT $1::pg_catalog.text';

DO $$
DECLARE
    key_type text;
BEGIN
    FOREACH key_type IN ARRAY '{integer,uuid,text}'::text[] LOOP
        EXECUTE format('CREATE FUNCTION drover.slot_of(key %s) RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN %s',
            drover.widest_type(key_type), drover.slot_sql(key_type, 'key'));
    END LOOP;
    FOREACH key_type IN ARRAY '{date,timestamp,timestamptz}'::text[] LOOP
        EXECUTE format('CREATE FUNCTION drover.spelling(key %s) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE '
            'SET DateStyle = ISO SET TimeZone = UTC RETURN key::text', drover.widest_type(key_type));
    END LOOP;
END $$;

-- The spelling of a key that someone has typed.
CREATE FUNCTION drover.key_text(key_type text, key text) RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE key_type
        WHEN 'integer' THEN RETURN key::bigint::text;
        WHEN 'uuid' THEN RETURN key::uuid::text;
        WHEN 'date' THEN RETURN drover.spelling(key::date);
        WHEN 'timestamp' THEN RETURN drover.spelling(key::timestamp);
        WHEN 'timestamptz' THEN RETURN drover.spelling(key::timestamptz);
        ELSE RETURN key;
    END CASE;
END $$;

CREATE FUNCTION drover.typed_sql(mapping jsonb, key text) RETURNS text LANGUAGE sql IMMUTABLE STRICT
RETURN format('(%s::%s%s)', key, drover.widest_type(mapping ->> 'keyType'),
    CASE mapping ->> 'keyType' WHEN 'text' THEN ' COLLATE pg_catalog."C"' END);

CREATE FUNCTION drover.tags_are_hashes(key_type text, ranged boolean) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN key_type IN ('uuid', 'text') AND NOT ranged;

CREATE FUNCTION drover.tags_are_hashes(mapping jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN drover.tags_are_hashes(mapping ->> 'keyType', mapping -> 'ranges' <> '[]');

-- The tag of a key that someone has typed.
CREATE FUNCTION drover.key_tag(key_type text, ranged boolean, key text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tag text := drover.key_text(key_type, key);
BEGIN
    IF drover.tags_are_hashes(key_type, ranged) THEN
        EXECUTE 'SELECT ' || drover.whole_hash_sql(key_type, '$1') INTO tag USING tag;
    END IF;
    RETURN tag;
END $$;

-- The tag as a value of its type.
CREATE FUNCTION drover.tag_sql(mapping jsonb, key text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN drover.tags_are_hashes(mapping) THEN drover.whole_hash_sql(mapping ->> 'keyType', key) ELSE drover.typed_sql(mapping, key) END;

-- The slot of the key's hash or range.
CREATE FUNCTION drover.shared_slot_sql(mapping jsonb, key text) RETURNS text LANGUAGE sql STABLE
RETURN CASE mapping -> 'ranges' WHEN '[]' THEN drover.slot_sql(mapping ->> 'keyType', key) ELSE (
    SELECT format('(%L::pg_catalog.int4[])[pg_catalog.width_bucket(%s, %L::%s[]) OPERATOR(pg_catalog.+) 1]',
        array_agg(range ->> 'slot' ORDER BY place), drover.typed_sql(mapping, key),
        (array_agg(range ->> 'from' ORDER BY place))[2:], drover.widest_type(mapping ->> 'keyType'))
    FROM jsonb_array_elements(mapping -> 'ranges') WITH ORDINALITY r (range, place)) END;

-- A row's slot. A jsonb constant is searched by halves, so the number of keys in it hardly matters.
CREATE FUNCTION drover.mapped_slot_sql(mapping jsonb, key text, bucket text) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT CASE mapping -> 'keys' WHEN '{}' THEN shared ELSE format('coalesce(%s%s, %s)', format(entry, mapping -> 'keys', spelling),
        CASE WHEN mapping -> 'parts' <> '{}' AND bucket IS NOT NULL THEN format(
            ' OPERATOR(pg_catalog.+) coalesce(%s OPERATOR(pg_catalog.%%) %s, 0)', bucket, format(entry, mapping -> 'parts', spelling)) END,
        shared) END
    FROM drover.shared_slot_sql(mapping, key) shared,
        format(CASE WHEN drover.is_hashable(mapping ->> 'keyType') THEN '%s::pg_catalog.text' ELSE 'drover.spelling(%s)' END,
            drover.tag_sql(mapping, key)) spelling,
        CAST('pg_catalog.jsonb_object_field_text(%L, %s)::pg_catalog.int4' AS text) entry);

-- The keys that have slots of their own, each with the slot that it would have otherwise.
CREATE FUNCTION drover.own_keys(mapping jsonb) RETURNS TABLE (tag text, slot int, parts int, shared int)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF mapping -> 'keys' <> '{}' THEN
        RETURN QUERY EXECUTE format('SELECT key, value::int, coalesce(($2 ->> key)::int, 1), %s FROM jsonb_each_text($1)',
            CASE WHEN drover.tags_are_hashes(mapping) THEN '(key::int8 & 4095)::int' ELSE drover.shared_slot_sql(mapping, 'key') END)
        USING mapping -> 'keys', mapping -> 'parts';
    END IF;
END $$;

-- Whether a key's hash or range is among the slots.
CREATE FUNCTION drover.shared_rows_sql(mapping jsonb, slots int4multirange, key text) RETURNS text LANGUAGE sql STABLE
RETURN CASE mapping -> 'ranges' WHEN '[]' THEN format('(%s OPERATOR(pg_catalog.<@) %L::pg_catalog.int4multirange)',
    drover.slot_sql(mapping ->> 'keyType', key), slots * '{[0,4096)}') ELSE (
    SELECT format('(%s)', coalesce(string_agg(concat_ws(' AND ', typed || ' IS NOT NULL',
        typed || ' OPERATOR(pg_catalog.>=) ' || drover.typed_sql(mapping, low),
        typed || ' OPERATOR(pg_catalog.<) ' || drover.typed_sql(mapping, high)), ' OR '), 'false'))
    FROM (SELECT (range ->> 'slot')::int, quote_literal(range ->> 'from'), quote_literal(lead(range ->> 'from') OVER (ORDER BY place))
          FROM jsonb_array_elements(mapping -> 'ranges') WITH ORDINALITY r (range, place)) ranges (slot, low, high),
        drover.typed_sql(mapping, key) typed
    WHERE slot <@ slots) END;

-- Whether a row is in the slots. It is made of what a publication's row filter may use, and names only the keys that
-- differ from their hash or range, so it reads the bucket only if the slots hold a part of a split key.
CREATE FUNCTION drover.mapped_rows_sql(mapping jsonb, slots int4multirange, key text, bucket text) RETURNS text
LANGUAGE sql STABLE
RETURN (
    SELECT format('(%s)', concat_ws(' OR ',
        drover.shared_rows_sql(mapping, slots, key) || CASE WHEN gone IS NULL THEN '' ELSE ' AND NOT ' || format(among, typed, gone, type) END,
        CASE WHEN entered IS NOT NULL THEN format(among, typed, entered, type) END, partial))
    FROM drover.tag_sql(mapping, key) typed,
        drover.widest_type(CASE WHEN drover.tags_are_hashes(mapping) THEN 'integer' ELSE mapping ->> 'keyType' END) type,
        CAST('(%s OPERATOR(pg_catalog.=) ANY (%L::%s[]))' AS text) among,
        LATERAL (
            SELECT array_agg(tag) FILTER (WHERE shared <@ slots AND NOT own <@ slots),
                   array_agg(tag) FILTER (WHERE NOT shared <@ slots AND own <@ slots),
                   string_agg(format('%s AND (%s OPERATOR(pg_catalog.%%) %s) OPERATOR(pg_catalog.=) ANY (%L::pg_catalog.int4[])',
                           format(among, typed, ARRAY[tag], type), bucket, parts,
                           ARRAY(SELECT part FROM generate_series(0, parts - 1) part WHERE slot + part <@ slots)), ' OR ')
                       FILTER (WHERE own && slots AND NOT own <@ slots)
            FROM drover.own_keys(mapping), int4range(slot, slot + CASE WHEN bucket IS NULL THEN 1 ELSE parts END) own
        ) keys (gone, entered, partial));
