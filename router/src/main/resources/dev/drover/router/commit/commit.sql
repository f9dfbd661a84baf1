-- What commits across shards need on every shard.

-- Only ever locked: ROW EXCLUSIVE by a commit across shards, SHARE by a read of several shards.
-- It is a view because VACUUM and ANALYZE would hold up those reads by locking a table.
CREATE VIEW drover.commit_barrier AS SELECT;
GRANT INSERT ON drover.commit_barrier TO PUBLIC;

-- The outcomes of the commits that this shard decided. Whichever row is inserted first stands.
-- Aborted rows are never deleted, because each keeps a router that wakes up late from committing.
CREATE TABLE drover.commit_decision (
    id bytea PRIMARY KEY,
    committed boolean NOT NULL,
    decided_at timestamptz NOT NULL DEFAULT statement_timestamp()
);

-- Anyone can read a commit's id in pg_prepared_xacts, but only its router knows the secret that hashes to it.
CREATE FUNCTION drover.decide_commit(secret bytea) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unused text;
BEGIN
    unused := set_config('lock_timeout', '10s', true);
    IF current_setting('synchronous_commit') <> 'remote_apply' THEN
        unused := set_config('synchronous_commit', 'on', true);
    END IF;
    LOCK drover.commit_barrier IN ROW EXCLUSIVE MODE;
    INSERT INTO drover.commit_decision (id, committed) VALUES (substr(sha256(secret), 1, 16), true);
END $$;
GRANT EXECUTE ON FUNCTION drover.decide_commit(bytea) TO PUBLIC;

-- Which of this shard's backends belong to one waiting transaction, as routers report it to find deadlocks.
CREATE UNLOGGED TABLE drover.waiting_backend (
    router uuid NOT NULL,
    transaction_id bigint NOT NULL,
    started_millis bigint NOT NULL,
    pid integer NOT NULL,
    -- A report ends with this local transaction, even if its router has died.
    virtual_xid text NOT NULL
);
