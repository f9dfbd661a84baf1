UPDATE drover_outbox
SET attempts = attempts + 1, due_at = now() + make_interval(secs => :seconds)
WHERE shard_key = :key AND stream = :stream AND delivered_at IS NULL AND due_at <= now()
  AND sequence = (
      SELECT min(sequence) FROM drover_outbox WHERE shard_key = :key AND stream = :stream AND delivered_at IS NULL)
RETURNING id, shard_key, sequence, type, payload, created_at, attempts
