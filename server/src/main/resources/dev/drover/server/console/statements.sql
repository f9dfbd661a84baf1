SELECT to_json(ARRAY(
    SELECT json_build_object('role', role, 'query', query, 'calls', calls, 'crossShare', multi_shard_calls::float8 / calls,
        'meanShards', mean_shards, 'meanMs', mean_ms)
    FROM drover.statements WHERE multi_shard_calls > 0 ORDER BY total_ms DESC LIMIT 50))
FROM (SELECT ?::json) given
