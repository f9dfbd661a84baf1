-- The home shard's list of the prepared transactions that routers have found and could not settle yet.
-- It has no key, so that no reporter waits for another.
CREATE TABLE drover.in_doubt_report (
    shard_id integer NOT NULL,
    name text NOT NULL,
    role name,
    prepared_at timestamptz NOT NULL,
    decider_id integer NOT NULL,
    reason text NOT NULL
);

CREATE VIEW drover.in_doubt AS
SELECT DISTINCT ON (report.shard_id, report.name)
       shard.name AS shard, report.name, report.role, report.prepared_at, decider.name AS decided_by, report.reason
FROM drover.in_doubt_report AS report
JOIN drover.shard ON shard.id = report.shard_id
LEFT JOIN drover.shard AS decider ON decider.id = report.decider_id;
GRANT SELECT ON drover.in_doubt TO PUBLIC;

-- Replaces what is listed for a shard, as far as the caller may settle it.
CREATE FUNCTION drover.report_in_doubt(
    shard int, names text[], roles text[], prepared_at text[], decider_ids int[], reasons text[])
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM drover.in_doubt_report WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM drover.in_doubt_report
        WHERE shard_id = $1 AND drover.may_settle(split_part(name, ':', 2)) FOR UPDATE SKIP LOCKED));
    INSERT INTO drover.in_doubt_report
    SELECT $1, r.name, r.role, r.at::timestamptz, r.decider, r.reason
    FROM unnest($2, $3, $4, $5, $6) r (name, role, at, decider, reason) WHERE drover.may_settle(split_part(r.name, ':', 2));
$$;
