SELECT shard_key, stream
FROM (
    SELECT DISTINCT ON (shard_key, stream) shard_key, stream, due_at, created_at
    FROM drover_outbox
    WHERE delivered_at IS NULL
    ORDER BY shard_key, stream, sequence
) AS first_undelivered
WHERE due_at <= now() AND split_part(stream, '/', 1) IN (:channels)
ORDER BY greatest(due_at, created_at)
LIMIT :limit
