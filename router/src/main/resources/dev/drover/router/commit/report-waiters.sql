-- Replaces one router's reports, and clears those that other routers left behind.
WITH backend AS MATERIALIZED (
    SELECT DISTINCT pid, virtualtransaction AS virtual_xid FROM pg_locks WHERE locktype = 'virtualxid' AND granted
), cleared AS (
    DELETE FROM drover.waiting_backend WHERE ctid IN (
        SELECT ctid FROM drover.waiting_backend
        WHERE router = ? OR (pid, virtual_xid) NOT IN (SELECT pid, virtual_xid FROM backend)
        FOR UPDATE SKIP LOCKED)
)
INSERT INTO drover.waiting_backend (router, transaction_id, started_millis, pid, virtual_xid)
SELECT ?, transaction_id, started_millis, pid, virtual_xid
FROM unnest(?, ?, ?) AS waiter (transaction_id, started_millis, pid) JOIN backend USING (pid)
