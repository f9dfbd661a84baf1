SELECT json_build_object(
    'message', message, 'obstacles', coalesce(obstacles, '[]'), 'steps', ARRAY(
        SELECT json_build_object('keyspace', keyspace, 'slots', slots, 'key', key, 'source', source, 'target', target, 'bytes', bytes)
        FROM drover.rebalance_steps WHERE rebalance_id = job ORDER BY position))
FROM json_to_record(?::json) given (job bigint) LEFT JOIN drover.rebalances ON id = job
