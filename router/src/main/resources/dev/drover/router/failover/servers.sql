-- Each shard's servers: which one is its primary, and which are its replicas.

-- A generation ends when a person names another server, and a promotion starts a later timeline within it.
-- A shard whose own stamp is lower than the one here is an older copy.
CREATE TABLE drover.shard_primary (
    shard_id          int PRIMARY KEY REFERENCES drover.shard ON DELETE CASCADE,
    generation        bigint NOT NULL DEFAULT 0,
    system            text NOT NULL DEFAULT '',
    timeline          bigint NOT NULL DEFAULT 0,
    stamp             bigint NOT NULL DEFAULT 0,
    failovers         int NOT NULL DEFAULT 0,
    changed_at        timestamptz,
    failover_hold     interval,
    connection_budget int
);

CREATE TABLE drover.replica (
    shard_id    int NOT NULL REFERENCES drover.shard ON DELETE CASCADE,
    host        text NOT NULL,
    port        int NOT NULL,
    database    text NOT NULL,
    sslmode     text NOT NULL,
    sslrootcert text,
    PRIMARY KEY (host, port)
);

-- What a router last saw. A primary that serves has no row.
CREATE UNLOGGED TABLE drover.server_report (
    shard_id    int NOT NULL,
    host        text NOT NULL,
    port        int NOT NULL,
    is_primary  boolean NOT NULL,
    state       text NOT NULL,
    lag_bytes   bigint,
    lag_seconds numeric,
    problem     text,
    checked_at  timestamptz NOT NULL DEFAULT now()
);

-- An epoch that a crash took back would make the home shard look like an older copy.
CREATE FUNCTION drover.keep_epoch() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.commit_durably();
    RETURN NULL;
END $$;
CREATE TRIGGER drover_keep_epoch AFTER UPDATE ON drover.cluster EXECUTE FUNCTION drover.keep_epoch();

CREATE FUNCTION drover.failover_hold(which int) RETURNS interval LANGUAGE sql STABLE SECURITY DEFINER
RETURN coalesce((SELECT failover_hold FROM drover.shard_primary WHERE shard_id = which),
    CASE WHEN which IN (SELECT shard_id FROM drover.replica) THEN interval '10 s' ELSE interval '1 s' END);

CREATE VIEW drover.primaries AS
SELECT s.name AS shard, s.host, s.port, coalesce(r.state, 'serving') AS state, nullif(p.timeline, 0) AS timeline,
       coalesce(p.failovers, 0) AS failovers, p.changed_at,
       drover.failover_hold(s.id) AS failover_hold,
       p.connection_budget, r.problem, s.id
FROM drover.shard s LEFT JOIN drover.shard_primary p ON p.shard_id = s.id
LEFT JOIN drover.server_report r ON r.shard_id = s.id AND is_primary AND checked_at > now() - interval '30 s';

CREATE VIEW drover.replicas AS
SELECT s.name AS shard, c.host, c.port, coalesce(r.state, 'unknown') AS state, r.lag_bytes, r.lag_seconds, r.problem,
       r.checked_at
FROM drover.replica c JOIN drover.shard s ON s.id = c.shard_id
LEFT JOIN drover.server_report r ON (r.shard_id, r.host, r.port) = (c.shard_id, c.host, c.port) AND NOT is_primary
    AND checked_at > now() - interval '30 s';
GRANT SELECT ON drover.primaries, drover.replicas TO PUBLIC;

-- It reads nothing unlogged, so that a standby can answer.
CREATE FUNCTION drover.describe_servers() RETURNS json
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN json_build_object('cluster', drover.cluster_identity(), 'epoch', (SELECT epoch FROM drover.cluster), 'shards', ARRAY(
    SELECT json_build_object('id', s.id, 'name', s.name,
        'primary', json_build_object(
            'address', json_build_object(
                'host', s.host, 'port', s.port, 'database', s.database, 'sslmode', s.sslmode, 'sslrootcert', s.sslrootcert),
            'generation', coalesce(p.generation, 0), 'system', coalesce(p.system, ''), 'timeline', coalesce(p.timeline, 0)),
        'stamp', coalesce(p.stamp, 0), 'holdMillis', (extract(epoch FROM drover.failover_hold(s.id)) * 1000)::int,
        'budget', coalesce(p.connection_budget, 0),
        'replicas', ARRAY(SELECT to_jsonb(r) - 'shard_id' FROM drover.replica r WHERE shard_id = s.id ORDER BY r.host, r.port))
    FROM drover.shard s LEFT JOIN drover.shard_primary p ON p.shard_id = s.id ORDER BY s.id));

-- What routers record --------------------------------------------------------------------------------------------------

CREATE FUNCTION drover.lock_primary(which int) RETURNS drover.shard_primary LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.commit_durably();
    INSERT INTO drover.shard_primary (shard_id) VALUES (which) ON CONFLICT DO NOTHING;
    SELECT * FROM drover.shard_primary WHERE shard_id = which FOR UPDATE;
END;

-- A replica that takes over changes places with the old primary, which may come back as a standby.
CREATE FUNCTION drover.set_primary(which int, place jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    was drover.shard_primary := drover.lock_primary(which);
    former drover.shard := (SELECT s FROM drover.shard s WHERE id = which);
    next drover.shard := jsonb_populate_record(former, place->'address');
    changed boolean := (next.host, next.port) <> (former.host, former.port)
        OR (was.timeline > 0 AND (was.system, was.timeline) <> (place->>'system', (place->'timeline')::bigint));
BEGIN
    UPDATE drover.replica SET (host, port, database, sslmode, sslrootcert) =
        (former.host, former.port, former.database, former.sslmode, former.sslrootcert)
    WHERE (shard_id, host, port) = (which, next.host, next.port);
    UPDATE drover.shard SET (host, port, database, sslmode, sslrootcert) =
        (next.host, next.port, next.database, next.sslmode, next.sslrootcert)
    WHERE id = which AND next IS DISTINCT FROM former;
    UPDATE drover.shard_primary
    SET (generation, system, timeline) = ((place->'generation')::bigint, place->>'system', (place->'timeline')::bigint),
        failovers = failovers + changed::int, changed_at = CASE WHEN changed THEN now() ELSE changed_at END
    WHERE shard_id = which;
    PERFORM pg_notify('drover_epoch', '') WHERE changed;
END $$;

-- Another system at the same address, as after pg_upgrade, counts its timelines anew.
CREATE FUNCTION drover.record_primary(which int, place jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' AS $$
DECLARE
    was drover.shard_primary := drover.lock_primary(which);
BEGIN
    IF was.generation <> (place->'generation')::bigint THEN
        RETURN;
    ELSIF was.system NOT IN ('', place->>'system') THEN
        PERFORM drover.set_primary(which, place || jsonb_build_object('generation', was.generation + 1));
    ELSIF was.timeline < (place->'timeline')::bigint THEN
        PERFORM drover.set_primary(which, place);
    END IF;
END $$;

CREATE FUNCTION drover.record_stamp(which int, epoch bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO drover.shard_primary AS p (shard_id, stamp) VALUES (which, epoch)
    ON CONFLICT (shard_id) DO UPDATE SET stamp = excluded.stamp WHERE p.stamp < excluded.stamp;
END;

CREATE FUNCTION drover.report_servers(reports json) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' AS $$
BEGIN
    LOCK drover.server_report IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM drover.server_report;
    INSERT INTO drover.server_report
    SELECT shard_id, host, port, is_primary, state, lag_bytes, round(lag_seconds, 1), problem
    FROM json_populate_recordset(NULL::drover.server_report, reports);
END $$;

REVOKE EXECUTE ON FUNCTION drover.lock_primary, drover.set_primary, drover.record_primary, drover.record_stamp,
    drover.report_servers FROM PUBLIC;

-- What users call ------------------------------------------------------------------------------------------------------

-- These jobs wait for no other, since a move may be waiting for them.
CREATE FUNCTION drover.request_server_job(kind text, shard text, url text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job_id bigint;
BEGIN
    PERFORM drover.shard_named(shard);
    IF kind <> 'repair_shard' THEN
        PERFORM drover.require_server_url(url);
    END IF;
    job_id := drover.request_job(kind, jsonb_build_object('name', shard, 'url', url));
    UPDATE drover.job SET in_line = false WHERE id = job_id;
    RETURN job_id;
END $$;

-- Each of these three returns its job's id.
CREATE FUNCTION drover.add_replica(shard text, url text) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_server_job('add_replica', shard, url);

CREATE FUNCTION drover.set_shard_url(shard text, url text) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_server_job('set_shard_url', shard, url);

CREATE FUNCTION drover.repair_shard(shard text) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_server_job('repair_shard', shard, NULL);

CREATE FUNCTION drover.remove_replica(shard text, host text, port int) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner int := drover.shard_named(shard);
BEGIN
    DELETE FROM drover.replica r WHERE (r.shard_id, r.host, r.port) = (owner, remove_replica.host, remove_replica.port);
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('shard "%s" has no replica at %s:%s', shard, host, port),
            HINT = 'drover.replicas lists them.';
    END IF;
    PERFORM pg_notify('drover_epoch', '');
END $$;

-- NULL is the default.
CREATE FUNCTION drover.set_failover_hold(shard text, hold interval) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changed drover.shard_primary := drover.lock_primary(drover.shard_named(shard));
BEGIN
    IF hold NOT BETWEEN interval '0' AND interval '2 min' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a failover hold must be from 0 to 2 minutes';
    END IF;
    UPDATE drover.shard_primary SET failover_hold = hold WHERE shard_id = changed.shard_id;
    PERFORM pg_notify('drover_epoch', '');
END $$;

-- NULL or 0 is no budget.
CREATE FUNCTION drover.set_connection_budget(shard text, connections int) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changed drover.shard_primary := drover.lock_primary(drover.shard_named(shard));
    least_budget int := 2 * greatest((SELECT count(*) FROM drover.routers), 1);
BEGIN
    IF nullif(connections, 0) < least_budget THEN
        RAISE invalid_parameter_value USING MESSAGE = format('a connection budget must be at least %s', least_budget),
            DETAIL = 'Each running router needs two connections.', HINT = 'Give 0 for no budget.';
    END IF;
    UPDATE drover.shard_primary SET connection_budget = nullif(connections, 0) WHERE shard_id = changed.shard_id;
    PERFORM pg_notify('drover_epoch', '');
END $$;

REVOKE EXECUTE ON FUNCTION drover.request_server_job, drover.add_replica, drover.set_shard_url, drover.repair_shard,
    drover.remove_replica, drover.set_failover_hold, drover.set_connection_budget FROM PUBLIC;
