-- Stored sizes, as a serve or dev process last sampled them, and what size and load together say of each key.

CREATE UNLOGGED TABLE drover.size_survey (
    shard_id int PRIMARY KEY,
    due_at   timestamptz NOT NULL,
    taken_at timestamptz,
    found    jsonb
);

-- Claims the shards whose survey is due. One that is never recorded is due again in five minutes.
CREATE FUNCTION drover.claim_size_surveys() RETURNS SETOF int LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO drover.size_survey AS z SELECT id, now() + interval '5 minutes' FROM drover.shard ORDER BY id
    ON CONFLICT (shard_id) DO UPDATE SET due_at = excluded.due_at WHERE z.due_at <= now()
    RETURNING shard_id;
$$;

CREATE FUNCTION drover.without_muted_keys(found jsonb) RETURNS jsonb LANGUAGE sql STABLE STRICT
RETURN found || jsonb_build_object('keyspaces', ARRAY(
    SELECT keyspace || jsonb_build_object('keys', ARRAY(
        SELECT sized FROM jsonb_array_elements(keyspace -> 'keys') sized WHERE NOT drover.is_muted((keyspace ->> 'id')::int, sized ->> 'key')))
    FROM jsonb_array_elements(found -> 'keyspaces') keyspace));

-- Surveys are spaced so that they take half a percent of one backend's time. A null keeps the last one.
CREATE FUNCTION drover.record_size_survey(shard_id int, found jsonb, seconds float8) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE drover.size_survey z
    SET found = coalesce(drover.without_muted_keys($2), z.found), taken_at = CASE WHEN $2 IS NULL THEN taken_at ELSE now() END,
        due_at = now() + greatest(10, least(200 * $3, 3600)) * interval '1 second'
    WHERE z.shard_id = $1;
$$;

-- Asks for surveys now. They are done when every taken_at in drover.shard_sizes has reached the time returned.
CREATE FUNCTION drover.request_size_survey() RETURNS timestamptz
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    UPDATE drover.size_survey SET due_at = now();
    SELECT pg_notify('drover_sizes', '');
    SELECT now();
$$;
REVOKE EXECUTE ON FUNCTION drover.claim_size_surveys, drover.record_size_survey, drover.request_size_survey FROM PUBLIC;

CREATE VIEW drover.shard_sizes AS
SELECT s.name AS shard, (found ->> 'bytes')::bigint AS bytes, taken_at
FROM drover.shard s LEFT JOIN drover.size_survey z ON z.shard_id = s.id;

-- What pg_total_relation_size and reltuples would say of each distributed table on one server.
CREATE VIEW drover.table_sizes AS
SELECT d.table_name, sum(t.bytes)::bigint AS bytes, sum(t.rows)::bigint AS estimated_rows, min(taken_at) AS taken_at
FROM drover.size_survey z JOIN drover.shard s ON s.id = z.shard_id,
     jsonb_to_recordset(found -> 'tables') AS t (name text, bytes bigint, rows bigint),
     drover.tables d JOIN pg_class c ON c.oid = d.table_name
WHERE t.name = format('%s.%I', c.relnamespace::regnamespace, c.relname)
GROUP BY d.table_name;

CREATE VIEW drover.surveyed_keyspace AS
SELECT k.id AS keyspace_id, k.name AS keyspace, slots, keys
FROM drover.size_survey z JOIN drover.shard s ON s.id = z.shard_id,
     jsonb_to_recordset(found -> 'keyspaces') AS f (id int, slots jsonb, keys jsonb)
JOIN drover.keyspace k ON k.id = f.id;

-- During a move two shards have a slot's rows, and the fuller one has them all.
CREATE VIEW drover.slot_sizes AS
SELECT keyspace, slot::int, max(bytes::bigint) AS bytes, keyspace_id
FROM drover.surveyed_keyspace, jsonb_each_text(slots) s (slot, bytes) GROUP BY keyspace_id, keyspace, slot::int;

CREATE VIEW drover.key_sizes AS
SELECT keyspace, key, (array_agg(slot ORDER BY bytes DESC))[1] AS slot, sum(rows)::bigint AS rows, sum(bytes)::bigint AS bytes,
       keyspace_id
FROM (SELECT keyspace_id, keyspace, key, slot, max(rows) AS rows, max(bytes) AS bytes
      FROM drover.surveyed_keyspace, jsonb_to_recordset(keys) AS k (key text, slot int, rows bigint, bytes bigint)
      GROUP BY keyspace_id, keyspace, key, slot) parts
GROUP BY keyspace_id, keyspace, key;

GRANT SELECT ON drover.shard_sizes, drover.table_sizes, drover.slot_sizes TO PUBLIC;
GRANT SELECT ON drover.key_sizes TO pg_read_all_stats;

-- A key's weight is its share of the cluster's load or of its keyspace's bytes, in units of one shard's fair share.
-- Time spent waiting for a row is no load, as another shard would wait just as long.
CREATE FUNCTION drover.hot_keys_over(period interval)
RETURNS TABLE (
    table_name regclass, key text, slot int, shard text, requests float8, writes float8, busy float8, lock_waits float8,
    load_share float8, stored_rows bigint, stored_bytes bigint, size_share float8, kind text, remedy text, keyspace_id int)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH cluster AS (
        SELECT count(*) AS shards, nullif(sum(greatest(busy - lock_waits, 0)), 0) AS work FROM drover.shard_load_over($1)
    ), totals AS (
        SELECT keyspace_id, sum(bytes) AS total_bytes FROM drover.slot_sizes GROUP BY keyspace_id
    ), keys AS (
        SELECT keyspace_id, key, coalesce(p.parts, 1) AS parts,
               -- The key may have been placed, or have given up its slots, since it was measured.
               coalesce(p.slot, CASE WHEN coalesce(l.slot, z.slot) < 4096 AND NOT ranged THEN coalesce(l.slot, z.slot)
                   WHEN requests >= 1 OR z.bytes >= 1e6 THEN drover.shared_slot(keyspace_id, key) END, l.slot, z.slot) AS slot,
               coalesce(requests, 0) AS requests,
               coalesce(writes, 0) AS writes, coalesce(busy, 0) AS busy, coalesce(lock_waits, 0) AS lock_waits, locked_table,
               least(coalesce(greatest(busy - lock_waits, 0) / work, 0), 1) AS load_share, z.rows, z.bytes,
               (z.bytes / greatest(total_bytes, z.bytes, 1))::float8 AS size_share, shards
        FROM drover.key_load_over($1) l FULL JOIN drover.key_sizes z USING (keyspace_id, key)
        LEFT JOIN totals USING (keyspace_id) LEFT JOIN drover.placed_key p USING (keyspace_id, key)
        JOIN drover.keyspace space ON space.id = keyspace_id, cluster
    ), judged AS (
        SELECT *, lock_waits >= greatest(busy / 4, 0.1) AS is_contended,
               load_share * shards >= 0.25 AND (requests >= 1 OR busy >= 0.05) AS is_busy,
               coalesce(size_share * shards >= 0.25 AND bytes >= 1e6, false) AS is_large
        FROM keys
    )
    SELECT (SELECT min(table_name::oid)::regclass FROM drover.tables t WHERE t.keyspace_id = k.keyspace_id),
           key, slot, s.shard, requests, writes, busy, lock_waits, load_share, rows, bytes, size_share,
           CASE WHEN is_contended THEN 'contended row' WHEN is_busy AND is_large THEN 'large and busy'
                WHEN is_busy THEN 'busy' WHEN is_large THEN 'large' END,
           CASE WHEN is_contended THEN format('Its writers queue for a row of %s, which no move helps. '
                    'Spread that row over a salted counter, or shorten the transactions that change it.', locked_table)
                WHEN (is_busy OR is_large) AND parts > 1 THEN
                    'It is split already. Even out its parts with "drover rebalance", or cap it with "drover tenant limit".'
                WHEN is_busy AND load_share * shards > 1.25 THEN 'It is more work than one shard''s share. '
                    'Spread it with "drover tenant split", or cap it with "drover tenant limit".'
                WHEN is_large AND size_share * shards > 1.25 THEN 'It is more data than one shard''s share. '
                    'Spread it with "drover tenant split".'
                WHEN is_busy THEN 'Make room for its work with "drover rebalance --by load", or place it with "drover move --key".'
                WHEN is_large THEN 'Make room for its data with "drover rebalance", or place it with "drover move --key".' END,
           k.keyspace_id
    FROM judged k, LATERAL (
        SELECT string_agg(DISTINCT drover.owner_of(k.keyspace_id, part), ',') FROM generate_series(slot, slot + parts - 1) part) s (shard)
    WHERE (requests > 0 OR is_contended OR is_large) AND s.shard IS NOT NULL
    ORDER BY is_contended OR is_busy OR is_large DESC, greatest(busy, lock_waits) DESC, bytes DESC;
$$;
REVOKE EXECUTE ON FUNCTION drover.hot_keys_over FROM PUBLIC;
GRANT EXECUTE ON FUNCTION drover.hot_keys_over TO pg_read_all_stats;

CREATE VIEW drover.hot_keys AS SELECT * FROM drover.hot_keys_over('1 minute');
GRANT SELECT ON drover.hot_keys TO pg_read_all_stats;
