SELECT to_json(ARRAY(
    SELECT json_build_object('keyspace', keyspace, 'fromKey', from_key, 'shardId', s.id, 'shard', s.name,
        'writes', writes, 'writeShare', write_share, 'warning', warning)
    FROM drover.hot_ranges r JOIN drover.shards s ON s.name = r.shard ORDER BY writes DESC))
FROM (SELECT ?::json) given
