-- Whether each shard answers, as a serve or dev process last found.

CREATE UNLOGGED TABLE drover.shard_probe (
    shard_id   int PRIMARY KEY,
    checked_at timestamptz NOT NULL,
    version    text,
    problem    text
);

CREATE VIEW drover.shard_status AS
SELECT s.name, s.host, s.port, s.database, s.is_home,
       CASE WHEN p.checked_at IS NULL OR p.checked_at < now() - interval '2 minutes' THEN 'unknown'
            WHEN p.problem IS NULL THEN 'up' ELSE 'down' END AS health,
       p.version,
       (SELECT coalesce(sum(last_slot - first_slot + 1), 0) FROM drover.slot_range WHERE shard_id = s.id) AS slots,
       p.problem, p.checked_at, s.id
FROM drover.shards s LEFT JOIN drover.shard_probe p ON p.shard_id = s.id;
GRANT SELECT ON drover.shard_status TO PUBLIC;

-- Asks for a check now. It is done when every checked_at has reached the time returned.
CREATE FUNCTION drover.request_health_check() RETURNS timestamptz LANGUAGE sql
BEGIN ATOMIC
    SELECT pg_notify('drover_health', '');
    SELECT clock_timestamp();
END;
