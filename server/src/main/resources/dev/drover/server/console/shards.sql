SELECT coalesce(json_agg(json_build_object(
    'id', s.id, 'name', s.name, 'address', s.host || ':' || s.port, 'isHome', s.is_home,
    'isDrained', s.id IN (TABLE drover.drained_shard), 'health', coalesce(nullif(p.state, 'serving'), s.health),
    'version', s.version, 'problem', coalesce(p.problem, s.problem), 'failovers', p.failovers,
    'replicas', ARRAY(
        SELECT json_build_object('address', r.host || ':' || r.port, 'state', r.state, 'lagMs', lag_seconds * 1000, 'problem', r.problem)
        FROM drover.replicas r WHERE r.shard = s.name ORDER BY r.host, r.port),
    'bytes', z.bytes, 'requests', l.requests, 'errors', l.errors, 'p99Ms', l.p99_ms) ORDER BY s.id), '[]')
FROM (SELECT ?::json) given, drover.shard_status s
JOIN drover.primaries p ON p.id = s.id
LEFT JOIN drover.shard_load l ON l.shard = s.name
LEFT JOIN drover.shard_sizes z ON z.shard = s.name
