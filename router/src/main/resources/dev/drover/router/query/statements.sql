-- Statement statistics, which every router adds to. They are worth no WAL, so a crash of this shard empties them.
CREATE UNLOGGED TABLE drover.statement_total (
    role oid NOT NULL,
    digest bytea NOT NULL,
    query text NOT NULL,
    calls bigint NOT NULL,
    multi_shard_calls bigint NOT NULL,
    shards bigint NOT NULL,
    total_ms double precision NOT NULL,
    max_ms double precision NOT NULL,
    last_call timestamptz NOT NULL,
    PRIMARY KEY (role, digest)
);

CREATE FUNCTION drover.add_statements(
    roles text[], queries text[], calls bigint[], multi_shard_calls bigint[], shards bigint[],
    nanos bigint[], max_nanos bigint[])
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT drover.forbid_prepare();
    -- Routers take turns, so that they can't deadlock over rows. Readers don't wait.
    LOCK TABLE drover.statement_total IN SHARE ROW EXCLUSIVE MODE;

    INSERT INTO drover.statement_total AS old
    SELECT r.oid, sha256(convert_to(n.query, 'UTF8')), n.query, sum(n.calls), sum(n.multi_shard_calls), sum(n.shards),
           sum(n.nanos) / 1e6, max(n.max_nanos) / 1e6, now()
    FROM unnest($1, $2, $3, $4, $5, $6, $7) AS n(role, query, calls, multi_shard_calls, shards, nanos, max_nanos)
    JOIN pg_roles r ON r.rolname = n.role
    WHERE (SELECT drover.session_is_admin()) OR pg_has_role(session_user, r.oid, 'MEMBER')
    GROUP BY r.oid, n.query
    ON CONFLICT (role, digest) DO UPDATE
    SET calls = old.calls + excluded.calls,
        multi_shard_calls = old.multi_shard_calls + excluded.multi_shard_calls,
        shards = old.shards + excluded.shards,
        total_ms = old.total_ms + excluded.total_ms,
        max_ms = greatest(old.max_ms, excluded.max_ms),
        last_call = excluded.last_call;

    DELETE FROM drover.statement_total
    WHERE (role, digest) IN (SELECT role, digest FROM drover.statement_total ORDER BY last_call DESC OFFSET 10000);
$$;

CREATE FUNCTION drover.reset_statements() RETURNS void
LANGUAGE sql SET search_path = pg_catalog AS $$
    LOCK TABLE drover.statement_total IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM drover.statement_total;
$$;

CREATE VIEW drover.statements WITH (security_barrier) AS
SELECT r.rolname AS role, s.query, s.calls, s.multi_shard_calls, s.shards::double precision / s.calls AS mean_shards,
       s.total_ms, s.total_ms / s.calls AS mean_ms, s.max_ms, s.last_call
FROM drover.statement_total s
JOIN pg_roles r ON r.oid = s.role
WHERE pg_has_role(s.role, 'USAGE') OR pg_has_role('pg_read_all_stats', 'USAGE');

REVOKE EXECUTE ON FUNCTION drover.reset_statements FROM PUBLIC;
GRANT SELECT ON drover.statements TO PUBLIC;
