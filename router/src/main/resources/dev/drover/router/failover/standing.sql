-- What a server says of itself, so that a router can tell a shard's primary from a standby, a deposed primary or an
-- older copy.

CREATE TABLE drover.standing_note (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- The latest of the catalog's epochs that this shard has lived through.
    stamp      bigint NOT NULL DEFAULT 0,
    -- The last generation in which this server, or one that it has followed, was the primary.
    generation bigint NOT NULL DEFAULT 0,
    deposed    boolean NOT NULL DEFAULT false,
    -- Where the home shard was last pointed, for routers that have lost it.
    home       jsonb
);
INSERT INTO drover.standing_note DEFAULT VALUES;

-- A standby's is one that it has reached at least.
CREATE FUNCTION drover.timeline() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_is_in_recovery() THEN
        RETURN ('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::bigint;
    END IF;
    RETURN greatest((SELECT received_tli FROM pg_stat_wal_receiver), (SELECT timeline_id FROM pg_control_checkpoint()),
        (SELECT min_recovery_end_timeline FROM pg_control_recovery()));
END $$;

CREATE FUNCTION drover.cluster_identity() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN (SELECT left(encode(sha256('identity'::bytea || secret), 'hex'), 32) FROM drover.seal_key);

CREATE FUNCTION drover.standing() RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    standby boolean := pg_is_in_recovery();
    shard drover.this_shard := (SELECT s FROM drover.this_shard s);
    note drover.standing_note := (SELECT n FROM drover.standing_note n);
BEGIN
    IF shard.shard_id = 0 THEN
        note.stamp := (SELECT epoch FROM drover.cluster);
    END IF;
    IF note.stamp IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = 'Drover is only partly installed in this database';
    END IF;
    RETURN json_build_object(
        'cluster', drover.cluster_identity(), 'shardId', shard.shard_id, 'standby', standby,
        'system', (SELECT system_identifier::text FROM pg_control_system()), 'timeline', drover.timeline(),
        'generation', note.generation, 'stamp', note.stamp, 'requiredEpoch', shard.epoch, 'deposed', note.deposed, 'home', note.home,
        'position', CASE WHEN standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END - '0/0',
        'flushed', standby OR pg_current_wal_flush_lsn() = pg_current_wal_insert_lsn());
END $$;

-- False if the shard has missed an earlier stamp. It always writes, so that it returns only when a synchronous replica
-- has the stamp too.
CREATE FUNCTION drover.stamp(epoch bigint, earlier bigint, new_home jsonb) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' AS $$
BEGIN
    PERFORM drover.commit_durably();
    UPDATE drover.standing_note SET stamp = greatest(stamp, epoch),
        home = CASE WHEN (new_home->'generation')::bigint > coalesce((home->'generation')::bigint, 0) THEN new_home ELSE home END
    WHERE stamp >= earlier AND NOT deposed;
    RETURN FOUND;
END $$;

-- Marks a former primary for routers that haven't heard of its successor. Its replicas have left, so this must not wait
-- for them. A rewind takes the mark away.
CREATE FUNCTION drover.depose(later_generation bigint, later_timeline bigint, new_home jsonb) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT set_config('synchronous_commit', 'local', true), set_config('lock_timeout', '1s', true);
    UPDATE drover.standing_note SET deposed = true, home = coalesce(new_home, home)
    WHERE (generation, drover.timeline()) < (later_generation, later_timeline);
END;

-- A person has named this server as the shard's primary.
CREATE FUNCTION drover.instate(new_generation bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.commit_durably();
    UPDATE drover.standing_note SET generation = new_generation, deposed = false;
END;

-- A generation can also begin without that, as after pg_upgrade.
CREATE FUNCTION drover.join_generation(new_generation bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT set_config('synchronous_commit', 'local', true), set_config('lock_timeout', '1s', true);
    UPDATE drover.standing_note SET generation = new_generation WHERE generation < new_generation AND NOT deposed;
END;

REVOKE EXECUTE ON FUNCTION drover.stamp, drover.depose, drover.instate, drover.join_generation FROM PUBLIC;
