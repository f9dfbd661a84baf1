SELECT to_json(ARRAY(
    SELECT json_build_object('shard', shard, 'name', name, 'preparedAt', prepared_at, 'decidedBy', decided_by, 'reason', reason)
    FROM drover.in_doubt ORDER BY prepared_at LIMIT 200))
FROM (SELECT ?::json) given
