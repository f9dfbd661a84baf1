SELECT to_json(ARRAY(
    SELECT json_build_object('table', table_name, 'key', key, 'parts', cardinality(own.shards),
        'shards', ARRAY(
            SELECT json_build_object('id', id, 'name', name) FROM drover.shards WHERE name = ANY (own.shards || k.shard) ORDER BY id),
        'requests', requests, 'writes', writes, 'loadShare', load_share, 'storedBytes', stored_bytes, 'kind', kind, 'remedy', remedy)
    FROM (SELECT *, row_number() OVER () AS place FROM drover.hot_keys LIMIT 25) k,
        LATERAL (SELECT ARRAY(SELECT shard FROM drover.placed_keys p WHERE (p.keyspace_id, p.key) = (k.keyspace_id, k.key)) AS shards) own
    ORDER BY place))
FROM (SELECT ?::json) given
