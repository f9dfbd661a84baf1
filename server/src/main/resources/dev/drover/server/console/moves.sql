-- stage is the step's place among those that the page shows.
WITH placed AS MATERIALIZED (SELECT keyspace_id, slot, key FROM drover.placed_keys)
SELECT to_json(ARRAY(
    SELECT json_build_object(
        'id', m.id, 'keyspace', keyspace, 'slots', slots, 'source', source, 'sourceId', s.id, 'target', target,
        'key', (SELECT key FROM placed p WHERE p.keyspace_id = m.keyspace_id AND p.slot::text = m.slots),
        'targetId', t.id, 'state', state, 'step', step,
        'stage', CASE step WHEN 'waiting' THEN 0 WHEN 'checking' THEN 0 WHEN 'copying' THEN 1 WHEN 'catching up' THEN 2
            WHEN 'verifying' THEN 3 WHEN 'cutting over' THEN 4 WHEN 'held' THEN 6 WHEN 'cleaning up' THEN 6 ELSE 5 END,
        'rowsCopied', rows_copied, 'rowsTotal', rows_total, 'bytesCopied', bytes_copied, 'lagBytes', lag_bytes,
        'timeLeftMs', extract(epoch FROM time_left) * 1000, 'pauseMs', pause_ms, 'message', message, 'request', request,
        'rollbackUntil', rollback_until)
    FROM ((SELECT * FROM drover.moves WHERE NOT dry_run AND finished_at IS NULL ORDER BY id LIMIT 200)
          UNION ALL
          (SELECT * FROM drover.moves WHERE NOT dry_run AND finished_at IS NOT NULL ORDER BY id DESC LIMIT 20)) m
    LEFT JOIN drover.shards s ON s.name = source
    LEFT JOIN drover.shards t ON t.name = target
    ORDER BY array_position('{running,waiting,serving}', state), CASE state WHEN 'waiting' THEN m.id ELSE -m.id END))
FROM (SELECT ?::json) given
