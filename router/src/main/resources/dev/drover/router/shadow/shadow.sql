-- Shadowing: where serve and dev processes mirror traffic to, and what they found. No login is kept, as clients reach
-- the shadow with their own.

-- The latest run alone.
CREATE TABLE drover.shadow_run (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    url        text NOT NULL,
    share      float8 NOT NULL,
    writes     boolean NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    stopped_at timestamptz
);

CREATE TABLE drover.shadow_router (
    run_id         bigint REFERENCES drover.shadow_run ON DELETE CASCADE,
    router         uuid,
    dropped_reads  bigint NOT NULL,
    dropped_writes bigint NOT NULL,
    problem        text,
    mirrors        boolean NOT NULL,
    PRIMARY KEY (run_id, router)
);

CREATE UNLOGGED TABLE drover.shadow_result (
    run_id        bigint REFERENCES drover.shadow_run ON DELETE CASCADE,
    role          text,
    digest        bytea,
    query         text NOT NULL,
    calls         bigint NOT NULL,
    different     bigint NOT NULL,
    failed        bigint NOT NULL,
    real_ms       float8 NOT NULL,
    shadow_ms     float8 NOT NULL,
    real_max_ms   float8 NOT NULL,
    shadow_max_ms float8 NOT NULL,
    difference    text,
    PRIMARY KEY (run_id, role, digest)
);

CREATE FUNCTION drover.start_shadow(url text, share float8 DEFAULT 0.1, writes boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Only the parameters named here, since user and password can be spelt with escapes.
    IF (url ~* '^postgres(ql)?://[^@?]+([?&]ssl(mode|rootcert)=[^@&]*)*$' AND url !~ '^[^?]*&') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the shadow''s URL must be postgresql://host:port/database, with no login',
            HINT = 'Each client reaches the shadow as its own role. The URL may have sslmode and sslrootcert.';
    ELSIF (share BETWEEN 0 AND 1) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the share must be from 0 to 1';
    END IF;
    LOCK drover.shadow_run IN EXCLUSIVE MODE;
    IF EXISTS (SELECT FROM drover.shadow_run WHERE stopped_at IS NULL) THEN
        RAISE object_in_use USING MESSAGE = 'traffic is being mirrored already', HINT = 'Run "drover shadow stop" first.';
    END IF;
    DELETE FROM drover.shadow_run;
    INSERT INTO drover.shadow_run (url, share, writes) VALUES (url, share, writes);
    PERFORM pg_notify('drover_shadow', '');
END $$;

-- The results stay until the next start.
CREATE FUNCTION drover.stop_shadow() RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE drover.shadow_run SET stopped_at = now() WHERE stopped_at IS NULL;
    SELECT pg_notify('drover_shadow', '');
$$;

-- Adds one router's report. Routers take turns, so that they can't deadlock over rows.
CREATE FUNCTION drover.report_shadow(run bigint, router uuid, mirrors boolean, report jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM FROM drover.shadow_run WHERE id = run FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    INSERT INTO drover.shadow_router AS old
    VALUES (run, router, (report -> 'droppedReads')::bigint, (report -> 'droppedWrites')::bigint, report ->> 'problem', mirrors)
    ON CONFLICT ON CONSTRAINT shadow_router_pkey DO UPDATE
    SET (dropped_reads, dropped_writes, problem, mirrors) = (old.dropped_reads + excluded.dropped_reads,
        old.dropped_writes + excluded.dropped_writes, excluded.problem, excluded.mirrors);

    INSERT INTO drover.shadow_result AS old
    SELECT run, role, sha256(convert_to(kept, 'UTF8')), kept, sum(calls), sum(different), sum(failed), sum("realNanos") / 1e6,
           sum("shadowNanos") / 1e6, max("realMaxNanos") / 1e6, max("shadowMaxNanos") / 1e6, max(difference)
    FROM jsonb_to_recordset(report -> 'lines') line (
             role text, query text, calls bigint, different bigint, failed bigint, "realNanos" bigint, "shadowNanos" bigint,
             "realMaxNanos" bigint, "shadowMaxNanos" bigint, difference text),
         LATERAL (SELECT CASE WHEN (SELECT count(*) < 10000 FROM drover.shadow_result) OR EXISTS (
                      SELECT FROM drover.shadow_result r
                      WHERE (r.run_id, r.role, r.digest) = (run, line.role, sha256(convert_to(line.query, 'UTF8'))))
                  THEN query ELSE '(other statements)' END) shape (kept)
    GROUP BY role, kept
    ON CONFLICT (run_id, role, digest) DO UPDATE
    SET (calls, different, failed, real_ms, shadow_ms, real_max_ms, shadow_max_ms, difference) = (
        old.calls + excluded.calls, old.different + excluded.different, old.failed + excluded.failed,
        old.real_ms + excluded.real_ms, old.shadow_ms + excluded.shadow_ms, greatest(old.real_max_ms, excluded.real_max_ms),
        greatest(old.shadow_max_ms, excluded.shadow_max_ms), coalesce(excluded.difference, old.difference));
END $$;

CREATE VIEW drover.shadow AS
SELECT url, share, writes, started_at, stopped_at, reported.*, compared.*
FROM drover.shadow_run,
     (SELECT count(*) FILTER (WHERE mirrors AND router IN (SELECT id FROM drover.routers)),
             coalesce(sum(dropped_reads), 0)::bigint, coalesce(sum(dropped_writes), 0)::bigint, max(problem)
      FROM drover.shadow_router) reported (routers, dropped_reads, dropped_writes, problem),
     (SELECT coalesce(sum(calls), 0)::bigint, coalesce(sum(different), 0)::bigint, coalesce(sum(failed), 0)::bigint
      FROM drover.shadow_result) compared (statements, different, failed);

CREATE VIEW drover.shadow_statements AS
SELECT role, query, calls, different, failed, difference,
       real_ms / nullif(calls - failed, 0) AS real_mean_ms, shadow_ms / nullif(calls - failed, 0) AS shadow_mean_ms,
       real_max_ms, shadow_max_ms
FROM drover.shadow_result;

REVOKE EXECUTE ON FUNCTION drover.start_shadow, drover.stop_shadow, drover.report_shadow FROM PUBLIC;
GRANT SELECT ON drover.shadow, drover.shadow_statements TO pg_read_all_stats;
