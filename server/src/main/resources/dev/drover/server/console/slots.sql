WITH keyspaces AS (
    SELECT keyspace_id AS id, array_agg(table_name::text ORDER BY table_name) AS tables
    FROM drover.tables WHERE kind = 'distributed' GROUP BY keyspace_id, keyspace
), asked AS (
    SELECT by, (SELECT id FROM keyspaces ORDER BY id IS DISTINCT FROM "keyspaceId", id LIMIT 1) AS keyspace_id
    FROM json_to_record(?::json) given (by text, "keyspaceId" int)
)
SELECT json_build_object(
    'by', by, 'keyspaceId', keyspace_id, 'keyspaces', ARRAY(SELECT to_json(k) FROM keyspaces k ORDER BY id),
    'owned', ARRAY(
        SELECT json_build_object('first', first_slot, 'last', last_slot, 'shardId', s.id, 'shard', s.name)
        FROM drover.slots r JOIN drover.shards s ON s.name = r.shard
        WHERE r.keyspace_id = asked.keyspace_id ORDER BY s.id, first_slot),
    'arriving', ARRAY(
        SELECT json_build_object('first', lower(run), 'last', upper(run) - 1, 'shardId', s.id, 'shard', s.name)
        FROM drover.transit t JOIN drover.shards s ON s.id = t.destination_id, unnest(t.slots) run
        WHERE t.keyspace_id = asked.keyspace_id AND NOT EXISTS (
            SELECT FROM drover.slots r
            WHERE r.keyspace_id = t.keyspace_id AND r.shard = s.name AND lower(run) BETWEEN first_slot AND last_slot)),
    'values', ARRAY(
        SELECT json_build_array(slot, bytes) FROM drover.slot_sizes z WHERE by = 'size' AND z.keyspace_id = asked.keyspace_id
        UNION ALL
        SELECT json_build_array(slot, busy) FROM drover.slot_load l WHERE by = 'heat' AND l.keyspace_id = asked.keyspace_id),
    'labels', ARRAY(
        SELECT json_build_array(slot, coalesce(nullif(concat_ws(', ', 'from ' || from_key, 'below ' || below_key), ''), 'all keys'))
        FROM drover.ranges r WHERE r.keyspace_id = asked.keyspace_id ORDER BY position) || ARRAY(
        SELECT json_build_array(slot, 'key ' || coalesce(key, 'with hash ' || tag)
            || CASE WHEN count(*) OVER (PARTITION BY tag) > 1 THEN ', part ' || part + 1 ELSE '' END)
        FROM drover.placed_keys p WHERE p.keyspace_id = asked.keyspace_id ORDER BY slot))
FROM asked
