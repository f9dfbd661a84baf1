SELECT to_json(ARRAY(
    SELECT json_build_object('table', table_name, 'key', key, 'shard', shard, 'shardId', (SELECT id FROM drover.shards WHERE name = shard),
        'requests', requests, 'writes', writes, 'loadShare', load_share, 'storedBytes', stored_bytes, 'kind', kind, 'remedy', remedy)
    FROM drover.hot_keys LIMIT 25))
FROM (SELECT ?::json) given
