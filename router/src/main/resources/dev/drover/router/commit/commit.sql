-- What commits across shards need on every shard.

-- Only ever locked: ROW EXCLUSIVE by a commit across shards, SHARE by a read of several shards.
-- It is a view because VACUUM and ANALYZE would hold up those reads by locking a table.
CREATE VIEW drover.commit_barrier AS SELECT;
GRANT INSERT ON drover.commit_barrier TO PUBLIC;

-- The right to take this lock directly would allow any other too. end_stallers limits how long it can be kept.
CREATE FUNCTION drover.hold_barrier() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOCK drover.commit_barrier IN SHARE MODE;
    PERFORM drover.forbid_prepare();
END $$;

-- The outcomes of the commits that this shard decided. Whichever row is inserted first stands.
-- Aborted rows are never deleted, because each keeps a router that wakes up late from committing.
CREATE TABLE drover.commit_decision (
    id bytea PRIMARY KEY,
    committed boolean NOT NULL,
    decided_at timestamptz NOT NULL DEFAULT statement_timestamp()
);

-- Anyone can read a commit's id in pg_prepared_xacts, but only its router knows the secret that hashes to its start.
-- The rest of the id stands for the login whose commit it is, and for the deciding process.
CREATE FUNCTION drover.decide_commit(secret bytea, rest bytea DEFAULT '') RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unused text;
BEGIN
    unused := set_config('lock_timeout', '10s', true);
    -- Only a warning tells the router that the wait for a standby was canceled.
    unused := set_config('client_min_messages', 'warning', true);
    IF current_setting('synchronous_commit') <> 'remote_apply' THEN
        unused := set_config('synchronous_commit', 'on', true);
    END IF;
    LOCK drover.commit_barrier IN ROW EXCLUSIVE MODE;
    INSERT INTO drover.commit_decision (id, committed) VALUES (substr(sha256(secret), 1, 16) || substr(rest, 1, 12), true);
END $$;

-- The admin settles every commit that its router has left, and any other login its own. The id is in hex.
CREATE FUNCTION drover.may_settle(id text) RETURNS boolean LANGUAGE sql STABLE
RETURN substr(id, 33, 16) = left(encode(sha256(convert_to(session_user, 'UTF8')), 'hex'), 16) OR drover.session_is_admin();

-- Whether the commit happened. If nobody has decided yet, this decides against it.
CREATE FUNCTION drover.force_decision(commit_id text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key bytea := decode(commit_id, 'hex');
    outcome boolean;
BEGIN
    IF drover.may_settle(encode(key, 'hex')) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to settle another role''s commit';
    END IF;
    -- It writes even a row that is there, so that its own commit waits until the synchronous replicas have the decision.
    INSERT INTO drover.commit_decision AS decision (id, committed) VALUES (key, false)
    ON CONFLICT (id) DO UPDATE SET committed = decision.committed RETURNING committed INTO outcome;
    RETURN outcome;
END $$;

CREATE FUNCTION drover.old_decisions(age_seconds int, needed text[], most int) RETURNS SETOF bytea
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT id FROM drover.commit_decision
    WHERE committed AND decided_at < now() - make_interval(secs => greatest(age_seconds, 60))
      AND ((SELECT drover.session_is_admin()) OR drover.may_settle(encode(id, 'hex'))) AND encode(id, 'hex') <> ALL (needed)
    LIMIT most;
$$;

CREATE FUNCTION drover.prune_decisions(age_seconds int, needed text[], most int) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH pruned AS (
        DELETE FROM drover.commit_decision WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM drover.commit_decision
            WHERE id = ANY (ARRAY(SELECT drover.old_decisions(age_seconds, needed, most))) FOR UPDATE SKIP LOCKED))
        RETURNING 1)
    SELECT count(*) FROM pruned;
$$;

-- Which of this shard's backends belong to one waiting transaction, as routers report it to find deadlocks.
CREATE UNLOGGED TABLE drover.waiting_backend (
    router uuid NOT NULL,
    transaction_id bigint NOT NULL,
    started_millis bigint NOT NULL,
    pid integer NOT NULL,
    -- A report ends with this local transaction, even if its router has died.
    virtual_xid text NOT NULL
);
GRANT SELECT ON drover.waiting_backend TO PUBLIC;

-- Replaces one router's reports, and clears those that other routers left behind.
CREATE FUNCTION drover.report_waiters(secret uuid, transaction_ids bigint[], started_millis bigint[], pids int[])
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH backend AS MATERIALIZED (
        SELECT DISTINCT pid, virtualtransaction AS virtual_xid FROM pg_locks WHERE locktype = 'virtualxid' AND granted
    ), cleared AS (
        DELETE FROM drover.waiting_backend WHERE ctid IN (
            SELECT ctid FROM drover.waiting_backend
            WHERE router = drover.router_id($1) OR (pid, virtual_xid) NOT IN (SELECT pid, virtual_xid FROM backend)
            FOR UPDATE SKIP LOCKED)
    )
    INSERT INTO drover.waiting_backend (router, transaction_id, started_millis, pid, virtual_xid)
    SELECT drover.router_id($1), waiter.id, waiter.started, pid, virtual_xid
    FROM unnest($2, $3, $4) AS waiter (id, started, pid) JOIN backend USING (pid) WHERE drover.may_speak_for(pid);
$$;
