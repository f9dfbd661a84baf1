-- A rebalance or a drain is a job that plans, and then puts all of its moves in line.

CREATE TABLE drover.rebalance_step (
    job_id      bigint REFERENCES drover.job ON DELETE CASCADE,
    position    int,
    keyspace_id int NOT NULL,
    keyspace    text NOT NULL,
    slots       int4multirange NOT NULL,
    source      text NOT NULL,
    target      text NOT NULL,
    bytes       bigint NOT NULL,
    move_id     bigint UNIQUE,
    -- A key that first gets a slot of its own. If it stays where it is, there is no move.
    key         text,
    PRIMARY KEY (job_id, position)
);

-- shards is a list of {shard, bytes_before, bytes_after}, and by load also {load_before, load_after}, as shares of the mean.
-- obstacles is what a dry run found in the way of a first move.
CREATE TABLE drover.rebalance_report (
    job_id    bigint PRIMARY KEY REFERENCES drover.job ON DELETE CASCADE,
    shards    json NOT NULL,
    obstacles json NOT NULL,
    message   text
);

CREATE VIEW drover.rebalances AS SELECT job_id AS id, shards, obstacles, message FROM drover.rebalance_report;

CREATE VIEW drover.rebalance_steps AS
SELECT job_id AS rebalance_id, position, keyspace, drover.format_slots(slots) AS slots, key, source, target, bytes, move_id
FROM drover.rebalance_step;

CREATE FUNCTION drover.request_rebalance(
    drained int[], dry_run boolean, cut_off_clients boolean, max_bytes_per_second bigint, rollback_window interval,
    hold_cleanup boolean, max_move_bytes bigint, by text DEFAULT 'size', period interval DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET IntervalStyle = iso_8601 AS $$
DECLARE
    job_id bigint;
BEGIN
    IF (max_move_bytes > 0) IS NOT TRUE OR max_bytes_per_second <= 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'max_move_bytes and max_bytes_per_second must be above 0';
    ELSIF (by IN ('size', 'load')) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a rebalance is by ''size'' or by ''load''';
    ELSIF by = 'load' AND (period BETWEEN '5 s' AND '10 min') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the period of load must be from 5 seconds to 10 minutes';
    ELSIF num_nulls(dry_run, cut_off_clients, rollback_window, hold_cleanup) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'of a rebalance''s options, only max_bytes_per_second may be null';
    END IF;
    job_id := drover.request_job('rebalance', jsonb_build_object(
        'drained', drained::text, 'dry_run', dry_run::text, 'cut_off_clients', cut_off_clients::text,
        'max_bytes_per_second', max_bytes_per_second::text, 'rollback_window', rollback_window::text,
        'hold_cleanup', hold_cleanup::text, 'max_move_bytes', max_move_bytes::text,
        'load_period', CASE by WHEN 'load' THEN period::text END));
    UPDATE drover.job SET in_line = false WHERE id = job_id AND dry_run;
    RETURN job_id;
END $$;

-- Returns the job's id, which is rebalance_id in drover.rebalance_steps.
CREATE FUNCTION drover.rebalance(
    dry_run boolean DEFAULT false, cut_off_clients boolean DEFAULT false, max_bytes_per_second bigint DEFAULT NULL,
    rollback_window interval DEFAULT '1 hour', hold_cleanup boolean DEFAULT false, max_move_bytes bigint DEFAULT 8589934592,
    by text DEFAULT 'size', period interval DEFAULT '5 minutes')
RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_rebalance(
    NULL, dry_run, cut_off_clients, max_bytes_per_second, rollback_window, hold_cleanup, max_move_bytes, by, period);

-- The same for taking every slot off these shards, which get no new ones until undrain_shard.
CREATE FUNCTION drover.drain_shards(
    names text[], dry_run boolean DEFAULT false, cut_off_clients boolean DEFAULT false, max_bytes_per_second bigint DEFAULT NULL,
    rollback_window interval DEFAULT '1 hour', hold_cleanup boolean DEFAULT false, max_move_bytes bigint DEFAULT 8589934592)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    drained int[] := ARRAY(SELECT DISTINCT drover.shard_named(name) FROM unnest(names) name);
BEGIN
    LOCK drover.drained_shard IN SHARE ROW EXCLUSIVE MODE;
    IF NOT EXISTS (SELECT FROM drover.shard WHERE id <> ALL (drained) AND id NOT IN (TABLE drover.drained_shard)) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'no shard would be left to take the slots',
            HINT = 'Add a shard, or open a drained one again with "drover shard drain NAME --undo".';
    END IF;
    INSERT INTO drover.drained_shard SELECT unnest(drained) WHERE NOT dry_run ON CONFLICT DO NOTHING;
    RETURN drover.request_rebalance(drained, dry_run, cut_off_clients, max_bytes_per_second, rollback_window, hold_cleanup, max_move_bytes);
END $$;

-- steps is a list of {keyspaceId, sourceId, targetId, slots, bytes, key}, with those that isolate a key first.
CREATE FUNCTION drover.record_rebalance(rebalance_id bigint, steps json, shards json, obstacles json, message text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asked jsonb := (SELECT arguments FROM drover.job WHERE id = rebalance_id);
    step drover.rebalance_step;
BEGIN
    INSERT INTO drover.rebalance_report VALUES (rebalance_id, shards, obstacles, message);
    FOR step IN
        SELECT rebalance_id, position, k.id, k.name, (SELECT range_agg(int4range(slot, slot + 1)) FROM unnest(slots) slot),
               source.name, target.name, bytes, NULL, key
        FROM ROWS FROM (json_to_recordset(steps) AS ("keyspaceId" int, "sourceId" int, "targetId" int, slots int[], bytes bigint, key text))
            WITH ORDINALITY s (keyspace_id, source_id, target_id, slots, bytes, key, position)
        JOIN drover.keyspace k ON k.id = keyspace_id
        JOIN drover.shard source ON source.id = source_id
        JOIN drover.shard target ON target.id = target_id
        ORDER BY position
    LOOP
        IF NOT (asked ->> 'dry_run')::boolean THEN
            IF step.key IS NOT NULL THEN
                step.slots := (SELECT int4multirange(int4range(slot, slot + 1)) FROM drover.isolate_key(step.keyspace_id, step.key) slot);
            END IF;
            step.move_id := drover.start_move(step.keyspace_id, step.slots, step.target,
                max_bytes_per_second => (asked ->> 'max_bytes_per_second')::bigint,
                rollback_window => (asked ->> 'rollback_window')::interval, hold_cleanup => (asked ->> 'hold_cleanup')::boolean,
                cut_off_clients => (asked ->> 'cut_off_clients')::boolean);
        END IF;
        INSERT INTO drover.rebalance_step VALUES (step.*);
    END LOOP;
END $$;

-- A rebalance ends with its first move that fails or is cancelled, so that an operator needn't chase the rest.
CREATE FUNCTION drover.stop_rebalance() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.cancel_move(m.id)
    FROM drover.rebalance_step stopped JOIN drover.rebalance_step other USING (job_id) JOIN drover.open_move m ON m.id = other.move_id
    WHERE stopped.move_id = NEW.id AND m.id <> NEW.id AND m.outcome IS NULL AND m.request IS NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER stop_rebalance AFTER UPDATE OF outcome ON drover.move FOR EACH ROW
WHEN (NEW.outcome IN ('failed', 'cancelled') AND OLD.outcome IS NULL) EXECUTE FUNCTION drover.stop_rebalance();

REVOKE EXECUTE ON FUNCTION drover.request_rebalance, drover.rebalance, drover.drain_shards, drover.record_rebalance FROM PUBLIC;
