SELECT to_json(ARRAY(
    SELECT json_build_object('shard', shard, 'object', object, 'difference', difference)
    FROM drover.schema_drift ORDER BY shard, object LIMIT 200))
FROM (SELECT ?::json) given
