SELECT json_build_object(
    'done', j.finished_at IS NOT NULL, 'error', nullif(concat_ws(E'\n', j.error_message, j.error_detail, j.error_hint), ''),
    'message', (SELECT message FROM drover.rebalances WHERE id = j.id), 'steps', ARRAY(
        SELECT json_build_object('keyspace', keyspace, 'slots', slots, 'key', key, 'source', source, 'target', target, 'bytes', bytes)
        FROM drover.rebalance_steps WHERE rebalance_id = j.id ORDER BY position))
FROM json_to_record(?::json) given (job bigint) JOIN drover.jobs j ON j.id = given.job
