-- Moves: what users ask for and see. Each is a job, which a serve or dev process carries out.

CREATE TABLE drover.move (
    id                   bigint PRIMARY KEY REFERENCES drover.job ON DELETE CASCADE,
    keyspace_id          int NOT NULL,
    slots                int4multirange NOT NULL,
    source_id            int NOT NULL,
    target_id            int NOT NULL,
    -- A finished move outlives its keyspace and its shards.
    keyspace             text NOT NULL,
    source               text NOT NULL,
    target               text NOT NULL,
    max_bytes_per_second bigint CHECK (max_bytes_per_second > 0),
    max_wal_bytes        bigint NOT NULL CHECK (max_wal_bytes > 0),
    rollback_window      interval NOT NULL CHECK (rollback_window >= '0'),
    hold_cleanup         boolean NOT NULL,
    dry_run              boolean NOT NULL,
    cut_off_clients      boolean NOT NULL,
    request              text CHECK (request IN ('cancel', 'rollback', 'finish')),
    step                 text NOT NULL DEFAULT 'waiting',
    outcome              text CHECK (outcome IN ('planned', 'moved', 'rolled back', 'cancelled', 'failed')),
    error                jsonb,
    restarts             int NOT NULL DEFAULT 0,
    -- Whether there may be anything to clean up.
    begun                boolean NOT NULL DEFAULT false,
    -- Digests of the tables on both shards, as they were when the copy began.
    source_tables        text,
    target_tables        text,
    rows_total           bigint,
    bytes_total          bigint,
    extra_bytes          bigint,
    rows_copied          bigint NOT NULL DEFAULT 0,
    bytes_copied         bigint NOT NULL DEFAULT 0,
    lag_bytes            bigint,
    time_left            interval,
    pause_ms             numeric,
    message              text,
    warnings             text[] NOT NULL DEFAULT '{}',
    refusals             text[] NOT NULL DEFAULT '{}',
    stalled_since        timestamptz,
    cut_over_at          timestamptz
);

CREATE VIEW drover.open_move AS
SELECT m.* FROM drover.move m JOIN drover.job j USING (id) WHERE j.finished_at IS NULL AND NOT dry_run;

CREATE FUNCTION drover.format_slots(slots int4multirange) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(concat_ws('-', lower(r), nullif(upper(r) - 1, lower(r))), ',' ORDER BY r) FROM unnest(slots) r);

CREATE VIEW drover.moves AS
SELECT m.id, keyspace, drover.format_slots(slots) AS slots, source, target,
       CASE WHEN j.finished_at IS NOT NULL THEN CASE outcome WHEN 'moved' THEN 'done' ELSE coalesce(outcome, 'failed') END
            WHEN outcome = 'moved' THEN 'serving' WHEN m.step = 'waiting' THEN 'waiting' ELSE 'running' END AS state,
       m.step, CASE outcome WHEN 'moved' THEN target ELSE source END AS owner,
       rows_copied, rows_total, bytes_copied, bytes_total, extra_bytes, lag_bytes, time_left, pause_ms,
       coalesce(j.error ->> 'M', m.error ->> 'M', message) AS message, warnings, refusals,
       CASE m.step WHEN 'rollback window' THEN cut_over_at + rollback_window END AS rollback_until,
       hold_cleanup, max_bytes_per_second, request, dry_run, requested_by, requested_at, cut_over_at, j.finished_at,
       j.error ->> 'C' AS error_code, j.error ->> 'D' AS error_detail, j.error ->> 'H' AS error_hint, keyspace_id
FROM drover.move m JOIN drover.job j USING (id);

-- Returns one move for each shard that has some of the slots, and none if the target has them all.
CREATE FUNCTION drover.start_move(
    keyspace_id int, slots int4multirange, to_shard text, max_bytes_per_second bigint DEFAULT NULL,
    rollback_window interval DEFAULT '1 hour', hold_cleanup boolean DEFAULT false, dry_run boolean DEFAULT false,
    cut_off_clients boolean DEFAULT false, max_wal_bytes bigint DEFAULT 17179869184) RETURNS SETOF bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The lock keeps two requests for the same slots apart, and lets DDL refer to the keyspace.
    keyspace drover.keyspace := (SELECT k FROM drover.keyspace k WHERE k.id = keyspace_id FOR NO KEY UPDATE);
    target drover.shard := (SELECT s FROM drover.shard s WHERE s.name = to_shard FOR KEY SHARE);
    rival bigint;
    part record;
    job_id bigint;
BEGIN
    IF keyspace.id IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('keyspace %s does not exist', keyspace_id);
    ELSIF target.id IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('shard "%s" does not exist', to_shard),
            HINT = 'The view drover.shards lists them.';
    ELSIF target.id IN (TABLE drover.drained_shard) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('shard "%s" is drained, and takes no slots', to_shard);
    ELSIF (slots <@ int4range(0, keyspace.slot_count) AND NOT isempty(slots)) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format('a move needs one or more slots from 0 to %s', keyspace.slot_count - 1);
    ELSIF max_bytes_per_second <= 0 OR (max_wal_bytes > 0) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'max_bytes_per_second and max_wal_bytes must be above 0';
    ELSIF (rollback_window BETWEEN '0' AND '1 year') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'rollback_window must be from 0 to 1 year';
    END IF;
    SELECT m.id INTO rival FROM drover.open_move m
    WHERE m.keyspace_id = keyspace.id AND m.slots && start_move.slots AND (m.outcome IS NULL OR (m.outcome = 'moved' AND m.request = 'rollback'));
    IF FOUND THEN
        RAISE object_in_use USING MESSAGE = format('move %s is already moving some of these slots', rival),
            HINT = 'Wait for its cutover, or cancel it.';
    END IF;
    FOR part IN
        SELECT s.id, s.name, owned * slots AS slots FROM drover.shard s, drover.slots_of(keyspace.id, s.id) owned
        WHERE s.id <> target.id AND owned && slots ORDER BY s.id
    LOOP
        INSERT INTO drover.job (kind, arguments, requested_by, in_line)
        VALUES ('move', '{}', pg_get_userbyid(drover.caller()), NOT dry_run) RETURNING id INTO job_id;
        INSERT INTO drover.move VALUES (job_id, keyspace.id, part.slots, part.id, target.id, keyspace.name, part.name,
            target.name, max_bytes_per_second, max_wal_bytes, rollback_window, hold_cleanup, dry_run, cut_off_clients);
        RETURN NEXT job_id;
    END LOOP;
    NOTIFY drover_job;
END $$;

-- The same for a table's keyspace, with slots written as '0-1023,2048'.
CREATE FUNCTION drover.move_slots(
    table_name regclass, slots text, to_shard text, max_bytes_per_second bigint DEFAULT NULL,
    rollback_window interval DEFAULT '1 hour', hold_cleanup boolean DEFAULT false, dry_run boolean DEFAULT false,
    cut_off_clients boolean DEFAULT false, max_wal_bytes bigint DEFAULT 17179869184) RETURNS SETOF bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keyspace_id int := (drover.keyspace_of_table(table_name)).id;
    parsed int4multirange;
BEGIN
    SELECT CASE WHEN bool_and((first <= last) IS TRUE) THEN range_agg(int4range(least(first, last), last, '[]')) END INTO parsed
    FROM string_to_table(slots, ',') part, regexp_match(part, '^\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?$') written,
         LATERAL (SELECT written[1]::int, coalesce(written[2], written[1])::int) bounds (first, last);
    IF parsed IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid slots "%s"', slots),
            HINT = 'Write slots and ascending ranges with commas between them, such as 0-1023,2048.';
    END IF;
    RETURN QUERY SELECT drover.start_move(keyspace_id, parsed, to_shard, max_bytes_per_second, rollback_window,
        hold_cleanup, dry_run, cut_off_clients, max_wal_bytes);
END $$;

-- Locks an unfinished move, and has a runner look at it once the transaction commits.
CREATE FUNCTION drover.wake_move(move_id bigint) RETURNS drover.move
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    m drover.move;
BEGIN
    UPDATE drover.job SET wake_at = now() WHERE id = move_id AND kind = 'move' AND finished_at IS NULL;
    IF FOUND THEN
        SELECT * INTO m FROM drover.move WHERE id = move_id FOR UPDATE;
        NOTIFY drover_job;
        RETURN m;
    ELSIF EXISTS (SELECT FROM drover.move WHERE id = move_id) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('move %s has ended', move_id);
    END IF;
    RAISE undefined_object USING MESSAGE = format('move %s does not exist', move_id);
END $$;

CREATE FUNCTION drover.cancel_move(move_id bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    m drover.move := drover.wake_move(move_id);
BEGIN
    IF m.outcome = 'moved' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('move %s has already cut over', move_id),
            HINT = 'Roll it back instead.';
    END IF;
    UPDATE drover.move SET request = 'cancel' WHERE id = move_id AND outcome IS NULL;
    -- One that hasn't begun needn't wait for its turn.
    UPDATE drover.job SET in_line = false WHERE id = move_id AND m.step = 'waiting';
END $$;

CREATE FUNCTION drover.rollback_move(move_id bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    m drover.move;
    rival bigint;
BEGIN
    PERFORM FROM drover.keyspace WHERE id = (SELECT keyspace_id FROM drover.move WHERE id = move_id) FOR NO KEY UPDATE;
    m := drover.wake_move(move_id);
    IF m.step NOT IN ('streaming back', 'rollback window', 'rolling back') OR m.request = 'finish' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('move %s is not in its rollback window', move_id),
            HINT = CASE WHEN m.outcome IS NULL THEN 'Cancel it instead.' ELSE 'Move the slots back with a new move.' END;
    END IF;
    SELECT o.id INTO rival FROM drover.open_move o
    WHERE o.keyspace_id = m.keyspace_id AND o.slots && m.slots AND o.outcome IS NULL AND o.request IS DISTINCT FROM 'cancel';
    IF FOUND THEN
        RAISE object_in_use USING MESSAGE = format('move %s is to move some of these slots on', rival), HINT = 'Cancel it first.';
    END IF;
    UPDATE drover.move SET request = 'rollback' WHERE id = move_id;
END $$;

-- Ends the rollback window now, and gives up a rollback that hasn't cut over. A hold stays.
CREATE FUNCTION drover.finish_move(move_id bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (drover.wake_move(move_id)).outcome IS DISTINCT FROM 'moved' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('move %s has no rollback window to end', move_id),
            HINT = 'The window opens at the cutover.';
    END IF;
    UPDATE drover.move SET request = 'finish' WHERE id = move_id;
END $$;

CREATE FUNCTION drover.hold_move(move_id bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (drover.wake_move(move_id)).step = 'cleaning up' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('move %s is already cleaning up', move_id);
    END IF;
    UPDATE drover.move SET hold_cleanup = true WHERE id = move_id;
END $$;

CREATE FUNCTION drover.release_move(move_id bigint) RETURNS void LANGUAGE sql SECURITY DEFINER
BEGIN ATOMIC
    SELECT drover.wake_move(move_id);
    UPDATE drover.move SET hold_cleanup = false WHERE id = move_id;
END;

-- NULL lifts the limit.
CREATE FUNCTION drover.throttle_move(move_id bigint, max_bytes_per_second bigint) RETURNS void LANGUAGE sql SECURITY DEFINER
BEGIN ATOMIC
    SELECT drover.wake_move(move_id);
    UPDATE drover.move SET max_bytes_per_second = throttle_move.max_bytes_per_second WHERE id = move_id;
END;

REVOKE EXECUTE ON FUNCTION drover.start_move, drover.move_slots, drover.wake_move, drover.cancel_move, drover.rollback_move,
    drover.finish_move, drover.hold_move, drover.release_move, drover.throttle_move FROM PUBLIC;

-- The moves whose gates may have decided something that the map doesn't say yet. A cutover also keeps DDL out with
-- drover.schema_lock, so DDL finds a move here only after a crash.
CREATE TABLE drover.cutover (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    undecided bigint[] NOT NULL DEFAULT '{}'
);
INSERT INTO drover.cutover DEFAULT VALUES;

-- For DDL, which must know who owns each row.
CREATE FUNCTION drover.running_moves() RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    undecided bigint[] := (SELECT c.undecided FROM drover.cutover c FOR SHARE);
BEGIN
    IF undecided <> '{}' THEN
        RAISE serialization_failure USING MESSAGE = format('the cutover of move %s was interrupted', undecided[1]),
            HINT = 'Run the transaction again. A serve process completes the cutover once it reaches both shards.';
    END IF;
    RETURN json_build_object(
        'shardIds', ARRAY(SELECT unnest(ARRAY[source_id, destination_id]) FROM drover.transit),
        'held', ARRAY(SELECT id FROM drover.open_move WHERE hold_cleanup AND outcome = 'moved'));
END $$;

CREATE FUNCTION drover.describe_move(move_id bigint) RETURNS json LANGUAGE sql STABLE
RETURN (
    SELECT json_build_object('id', id, 'keyspaceId', keyspace_id, 'slots', slots::text, 'sourceId', source_id,
        'targetId', target_id, 'source', source, 'target', target, 'maxBytesPerSecond', max_bytes_per_second,
        'maxWalBytes', max_wal_bytes, 'holdCleanup', hold_cleanup, 'dryRun', dry_run, 'cutOffClients', cut_off_clients,
        'request', request, 'step', step, 'outcome', outcome, 'error', error, 'restarts', restarts, 'begun', begun,
        'sourceTables', source_tables, 'targetTables', target_tables,
        'undecided', (SELECT id = ANY (undecided) FROM drover.cutover),
        'stalledMillis', coalesce(extract(epoch FROM now() - stalled_since) * 1000, 0)::bigint,
        'windowMillis', (extract(epoch FROM coalesce(cut_over_at, now()) + rollback_window - now()) * 1000)::bigint)
    FROM drover.move WHERE id = move_id);
