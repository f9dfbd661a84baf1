-- This shard's part of the cluster's wait graph: one row for each backend that waits for a lock or has been reported.
WITH locks AS MATERIALIZED (
    SELECT pid, virtualtransaction, granted, waitstart FROM pg_locks
    WHERE pid IS NOT NULL AND (NOT granted OR locktype = 'virtualxid')
), backend AS (
    SELECT pid, min(virtualtransaction) AS virtual_xid, max(waitstart) FILTER (WHERE NOT granted) AS waiting_since
    FROM locks GROUP BY pid
)
SELECT backend.pid, report.router, report.transaction_id, report.started_millis, backend.waiting_since::text,
       CASE WHEN backend.waiting_since IS NULL THEN '{}' ELSE pg_blocking_pids(backend.pid) END
FROM backend LEFT JOIN drover.waiting_backend AS report USING (pid, virtual_xid)
WHERE backend.waiting_since IS NOT NULL OR report.router IS NOT NULL
