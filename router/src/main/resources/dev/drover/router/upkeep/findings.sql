-- What "drover check" finds: rows and guards that aren't where the catalog says, and copies that differ.

CREATE TABLE drover.check_finding (
    job_id     bigint NOT NULL REFERENCES drover.job ON DELETE CASCADE,
    problem    text NOT NULL,
    shard      text,
    object     text NOT NULL,
    rows       bigint,
    detail     text NOT NULL,
    remedy     text NOT NULL,
    repaired   boolean NOT NULL
);

CREATE VIEW drover.checks AS
SELECT id, (arguments ->> 'repair')::boolean AS repair, state, requested_by, requested_at, finished_at, error ->> 'M' AS error_message,
       CASE state WHEN 'done' THEN (SELECT count(*) FROM drover.check_finding WHERE job_id = id AND NOT repaired) END AS problems
FROM drover.job WHERE kind = 'check';

CREATE VIEW drover.check_findings AS
SELECT job_id AS check_id, problem, shard, object, rows, detail, remedy, repaired FROM drover.check_finding;

-- Returns the id of a job that runs beside moves.
CREATE FUNCTION drover.request_job_aside(kind text, arguments jsonb) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job_id bigint := drover.request_job(kind, arguments);
BEGIN
    UPDATE drover.job SET in_line = false WHERE id = job_id;
    RETURN job_id;
END $$;

CREATE FUNCTION drover.check(repair boolean DEFAULT false) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_job_aside('check', jsonb_build_object('repair', (repair IS TRUE)::text));

-- The tables that hold rows, each with what a check expects of it.
CREATE FUNCTION drover.checked_tables() RETURNS SETOF json LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT json_build_object('name', o.relation, 'kind', kind, 'keyspaceId', keyspace_id, 'columns', drover.copied_columns(o.oid))
    FROM drover.outline o JOIN drover.table_placement p ON p.relation = o.oid WHERE relkind = 'r' ORDER BY o.relation;
END;

REVOKE EXECUTE ON FUNCTION drover.request_job_aside, drover.check FROM PUBLIC;
