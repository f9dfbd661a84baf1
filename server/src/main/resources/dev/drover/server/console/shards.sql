SELECT coalesce(json_agg(json_build_object(
    'id', s.id, 'name', s.name, 'address', s.host || ':' || s.port, 'isHome', s.is_home, 'health', s.health,
    'version', s.version, 'problem', s.problem, 'bytes', z.bytes, 'requests', l.requests, 'errors', l.errors,
    'p99Ms', l.p99_ms) ORDER BY s.id), '[]')
FROM (SELECT ?::json) given, drover.shard_status s
LEFT JOIN drover.shard_load l ON l.shard = s.name
LEFT JOIN drover.shard_sizes z ON z.shard = s.name
