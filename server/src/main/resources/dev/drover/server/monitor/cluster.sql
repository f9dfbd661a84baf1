-- The catalog's figures.
SELECT 'catalog_up', 1::float8, '{}'::text[]
UNION ALL SELECT 'catalog_epoch', epoch, '{}' FROM drover.cluster
UNION ALL SELECT 'shard_size_bytes', bytes, ARRAY['shard', shard] FROM drover.shard_sizes
UNION ALL SELECT 'shard_slots', slots, ARRAY['shard', name] FROM drover.shard_status
UNION ALL SELECT 'skew_ratio', max(bytes) / nullif(avg(bytes), 0), ARRAY['of', 'size'] FROM drover.shard_sizes
UNION ALL SELECT 'skew_ratio', max(requests) / nullif(avg(requests), 0), ARRAY['of', 'load'] FROM drover.shard_load
UNION ALL SELECT 'schema_differences', differences, ARRAY['shard', shard] FROM drover.schema_versions
UNION ALL
SELECT 'in_doubt_commits', count(d.shard), ARRAY['shard', s.name]
FROM drover.shard s LEFT JOIN drover.in_doubt d ON d.shard = s.name GROUP BY s.name
UNION ALL SELECT 'moves', count(*), ARRAY['step', step] FROM drover.open_move GROUP BY step
UNION ALL
SELECT figure, max(value), ARRAY['source', source, 'target', target]
FROM drover.open_move, LATERAL (VALUES
    ('move_lag_bytes', coalesce(lag_bytes, 0)::float8),
    ('move_stalled_seconds', coalesce(extract(epoch FROM now() - stalled_since), 0))) figures (figure, value)
GROUP BY figure, source, target
UNION ALL
SELECT figure, value, labels FROM drover.shadow, LATERAL (VALUES
    ('shadow_statements_total', statements - different - failed, ARRAY['outcome', 'same']),
    ('shadow_statements_total', different, ARRAY['outcome', 'different']),
    ('shadow_statements_total', failed, ARRAY['outcome', 'failed']),
    ('shadow_dropped_total', dropped_reads, ARRAY['kind', 'read']),
    ('shadow_dropped_total', dropped_writes, ARRAY['kind', 'write'])) figures (figure, value, labels)
WHERE stopped_at IS NULL
