-- Steps are whole numbers of the routers' two-second reports, or the lines would zigzag.
WITH asked AS (
    SELECT minutes * interval '1 minute' AS period, minutes * interval '1.2 seconds' AS step
    FROM json_to_record(?::json) given (minutes int) WHERE minutes IN (5, 15, 60)
), steps AS (
    SELECT at FROM asked, generate_series(date_bin(step, now() - period, 'epoch'), date_bin(step, now(), 'epoch') - step, step) at
), history AS MATERIALIZED (
    SELECT h.* FROM asked, drover.shard_load_history(period, step) h
)
SELECT json_build_object(
    'fromMs', (SELECT extract(epoch FROM min(at)) * 1000 FROM steps),
    'toMs', (SELECT extract(epoch FROM max(at)) * 1000 FROM steps),
    'shards', ARRAY(
        SELECT json_build_object('shardId', s.id, 'shard', s.name,
            'requests', array_agg(coalesce(h.requests, 0) ORDER BY t.at), 'p99Ms', array_agg(h.p99_ms ORDER BY t.at))
        FROM drover.shards s CROSS JOIN steps t LEFT JOIN history h ON h.at = t.at AND h.shard = s.name
        GROUP BY s.id, s.name ORDER BY s.id))
