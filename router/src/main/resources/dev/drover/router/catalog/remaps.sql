-- Remaps: what users ask of single keys and of ranges. Each is a job that changes the mapping and starts moves.

-- key is a spelling, or null once that key is deleted. moves is null until they are started.
CREATE TABLE drover.remap (
    id                   bigint PRIMARY KEY REFERENCES drover.job ON DELETE CASCADE,
    keyspace_id          int NOT NULL,
    keyspace             text NOT NULL,
    action               text NOT NULL CHECK (action IN ('move key', 'split key', 'rejoin key', 'move range', 'split range', 'merge range')),
    key                  text,
    targets              text[] NOT NULL,
    split_by             text[],
    parts                int,
    max_bytes_per_second bigint,
    rollback_window      interval NOT NULL,
    hold_cleanup         boolean NOT NULL,
    dry_run              boolean NOT NULL,
    cut_off_clients      boolean NOT NULL,
    moves                bigint[]
);

CREATE VIEW drover.remaps AS
SELECT id, keyspace, action, key, targets, moves, dry_run, state, step, requested_by, requested_at, finished_at, error_code,
       error_message, error_detail, error_hint
FROM drover.remap JOIN drover.jobs USING (id);

-- Checks what can be checked at once, and returns the job's id.
CREATE FUNCTION drover.request_remap(
    action text, table_name regclass, key text, targets text[], max_bytes_per_second bigint, dry_run boolean,
    rollback_window interval DEFAULT '0', hold_cleanup boolean DEFAULT false, cut_off_clients boolean DEFAULT false,
    split_by text[] DEFAULT NULL, parts int DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    k drover.keyspace := drover.keyspace_of_table(table_name);
    spelt text := drover.key_text(k.key_type, key);
    job_id bigint;
BEGIN
    PERFORM drover.shard_named(target) FROM unnest(targets) target;
    IF num_nulls(key, dry_run, rollback_window, hold_cleanup, cut_off_clients) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the key and the options of its move must not be null';
    ELSIF action LIKE '% range' AND NOT k.ranged THEN
        RAISE wrong_object_type USING MESSAGE = format('keyspace "%s" is hashed, and has no ranges', k.name);
    ELSIF action = 'merge range' AND (drover.range_of(k.id, spelt)).lowest IS DISTINCT FROM spelt THEN
        RAISE invalid_parameter_value USING MESSAGE = format('no range starts at %s', spelt), HINT = 'The view drover.ranges lists them.';
    ELSIF action = 'split key' THEN
        IF (parts BETWEEN 2 AND 256) IS NOT TRUE OR cardinality(targets) = 0 THEN
            RAISE invalid_parameter_value USING MESSAGE = 'a key is split into 2 to 256 parts, by default one for each shard';
        END IF;
        BEGIN
            PERFORM drover.choose_split_columns(k.id, split_by);
            RAISE no_data_found;
        EXCEPTION WHEN no_data_found THEN
            NULL;
        END;
    END IF;
    job_id := drover.request_job('remap', jsonb_build_object('action', action, 'keyspace', k.name));
    UPDATE drover.job SET in_line = false WHERE id = job_id AND dry_run;
    INSERT INTO drover.remap VALUES (job_id, k.id, k.name, action, spelt, targets, split_by, parts, max_bytes_per_second,
        rollback_window, hold_cleanup, dry_run, cut_off_clients);
    RETURN job_id;
END $$;

-- Gives a key a slot of its own, and moves that. All parts of a split key move.
CREATE FUNCTION drover.move_key(
    table_name regclass, key text, to_shard text, max_bytes_per_second bigint DEFAULT NULL,
    rollback_window interval DEFAULT '1 hour', hold_cleanup boolean DEFAULT false, dry_run boolean DEFAULT false,
    cut_off_clients boolean DEFAULT false) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_remap('move key', table_name, key, ARRAY[to_shard], max_bytes_per_second, dry_run, rollback_window,
    hold_cleanup, cut_off_clients);

-- Spreads a key over shards, by default all that aren't drained.
CREATE FUNCTION drover.split_key(
    table_name regclass, key text, split_by text[] DEFAULT NULL, to_shards text[] DEFAULT NULL, parts int DEFAULT NULL,
    max_bytes_per_second bigint DEFAULT NULL, rollback_window interval DEFAULT '1 hour', hold_cleanup boolean DEFAULT false,
    dry_run boolean DEFAULT false, cut_off_clients boolean DEFAULT false) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN (
    SELECT drover.request_remap('split key', table_name, key, targets, max_bytes_per_second, dry_run, rollback_window,
        hold_cleanup, cut_off_clients, split_by, coalesce(parts, cardinality(targets)))
    FROM coalesce(to_shards, ARRAY(SELECT name FROM drover.shard WHERE id NOT IN (TABLE drover.drained_shard) ORDER BY id)) targets);

-- Undoes either: the key goes back to the slot of its hash or range.
CREATE FUNCTION drover.rejoin_key(table_name regclass, key text, max_bytes_per_second bigint DEFAULT NULL, dry_run boolean DEFAULT false)
RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_remap('rejoin key', table_name, key, '{}', max_bytes_per_second, dry_run);

-- Moves the range that has the key.
CREATE FUNCTION drover.move_range(
    table_name regclass, key text, to_shard text, max_bytes_per_second bigint DEFAULT NULL,
    rollback_window interval DEFAULT '1 hour', hold_cleanup boolean DEFAULT false, dry_run boolean DEFAULT false,
    cut_off_clients boolean DEFAULT false) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_remap('move range', table_name, key, ARRAY[to_shard], max_bytes_per_second, dry_run, rollback_window,
    hold_cleanup, cut_off_clients);

-- Starts a range at the key, and moves it if a shard is named.
CREATE FUNCTION drover.split_range(
    table_name regclass, key text, to_shard text DEFAULT NULL, max_bytes_per_second bigint DEFAULT NULL,
    rollback_window interval DEFAULT '1 hour', hold_cleanup boolean DEFAULT false, dry_run boolean DEFAULT false,
    cut_off_clients boolean DEFAULT false) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_remap('split range', table_name, key, array_remove(ARRAY[to_shard], NULL), max_bytes_per_second, dry_run,
    rollback_window, hold_cleanup, cut_off_clients);

-- Joins the range that starts at the key to the one below it.
CREATE FUNCTION drover.merge_range(table_name regclass, key text, max_bytes_per_second bigint DEFAULT NULL, dry_run boolean DEFAULT false)
RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_remap('merge range', table_name, key, '{}', max_bytes_per_second, dry_run);

-- The job ----------------------------------------------------------------------------------------------------------------

CREATE FUNCTION drover.remapped_slots(r drover.remap) RETURNS int4multirange LANGUAGE sql STABLE
RETURN CASE WHEN (r).action LIKE '% key' THEN drover.key_slots((r).keyspace_id, (r).key)
    ELSE (SELECT int4multirange(int4range(slot, slot + 1)) FROM drover.shared_slot((r).keyspace_id, (r).key) slot) END;

-- The slot that they are to be folded into; null if they aren't.
CREATE FUNCTION drover.receiving_slot(r drover.remap) RETURNS int LANGUAGE sql STABLE
RETURN CASE (r).action WHEN 'rejoin key' THEN drover.shared_slot((r).keyspace_id, (r).key)
    WHEN 'merge range' THEN drover.slot_below((r).keyspace_id, (r).key) END;

-- Ends the rollback windows of the moves that have the slots. Returns what is left to wait for, or null.
CREATE FUNCTION drover.make_way(r drover.remap, wanted int4multirange) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    m record;
BEGIN
    FOR m IN SELECT * FROM drover.open_move WHERE keyspace_id = r.keyspace_id AND slots && wanted ORDER BY id LOOP
        IF m.hold_cleanup AND m.outcome = 'moved' THEN
            RAISE object_in_use USING MESSAGE = format('move %s keeps copies of these rows on hold', m.id),
                HINT = format('Run "drover moves release %s" first.', m.id);
        ELSIF m.outcome = 'moved' AND m.request IS NULL AND m.step <> 'cleaning up' AND m.id <> ALL (coalesce(r.moves, '{}')) THEN
            PERFORM drover.finish_move(m.id);
            UPDATE drover.move SET warnings = warnings || format('The rollback window was ended to make way for job %s.', r.id) WHERE id = m.id;
        ELSIF m.outcome IS NULL THEN
            -- That move is behind this job in line.
            UPDATE drover.job SET in_line = false WHERE id = r.id;
        END IF;
    END LOOP;
    RETURN 'Waiting for move ' || drover.move_on(r.keyspace_id, wanted) || ' to end';
END $$;

-- The slots that must be at rest for the job's next step.
CREATE FUNCTION drover.slots_to_change(r drover.remap) RETURNS int4multirange LANGUAGE sql STABLE
RETURN (
    SELECT CASE WHEN (r).moves IS NOT NULL THEN slots + int4multirange(int4range(receiving, receiving + 1))
        -- Moves lend tables a replica identity, which must have the split column.
        WHEN (r).action = 'split key' AND split_since = 0 THEN '{(,)}'
        WHEN (r).action IN ('move key', 'split key') AND own IS DISTINCT FROM coalesce((r).parts, own, 1) THEN slots
        WHEN (r).action = 'split range' AND (drover.range_of(k.id, (r).key)).lowest IS DISTINCT FROM (r).key THEN slots
        ELSE '{}' END
    FROM drover.keyspace k, drover.own_parts(k.id, (r).key) own, drover.remapped_slots(r) slots, drover.receiving_slot(r) receiving
    WHERE k.id = (r).keyspace_id);

-- Deals the slots out to the targets. The shard that has the first keeps it, if it is one of them.
CREATE FUNCTION drover.start_remap_moves(r drover.remap) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    slots int4multirange := drover.remapped_slots(r);
    owner text := drover.owner_of(r.keyspace_id, lower(slots));
    targets text[] := ARRAY(
        SELECT target FROM unnest(r.targets || drover.owner_of(r.keyspace_id, drover.receiving_slot(r))) target
        WHERE target IS NOT NULL GROUP BY target ORDER BY target <> owner, target);
BEGIN
    RETURN ARRAY(
        SELECT drover.start_move(r.keyspace_id, dealt, target, r.max_bytes_per_second, r.rollback_window, r.hold_cleanup, r.dry_run, r.cut_off_clients)
        FROM unnest(targets) WITH ORDINALITY t (target, place), LATERAL (
            SELECT range_agg(int4range(slot, slot + 1)) FROM generate_series(lower(slots), upper(slots) - 1) slot
            WHERE r.dry_run OR (slot - lower(slots)) % cardinality(targets) = place - 1) d (dealt)
        WHERE dealt IS NOT NULL ORDER BY place);
END $$;

-- Returns what the job has to wait for before its next step, or null. No move starts until the transaction ends.
CREATE FUNCTION drover.await_remap(job_id bigint) RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    r drover.remap := (SELECT this FROM drover.remap this WHERE id = job_id FOR UPDATE);
BEGIN
    PERFORM FROM drover.keyspace WHERE id = r.keyspace_id FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('keyspace "%s" no longer exists', r.keyspace);
    ELSIF r.dry_run OR (r.moves IS NOT NULL AND drover.receiving_slot(r) IS NULL) THEN
        RETURN NULL;
    END IF;
    RETURN drover.make_way(r, drover.slots_to_change(r));
END $$;

-- Takes that step, and returns whether it was the last. A split's columns must have been chosen.
CREATE FUNCTION drover.advance_remap(job_id bigint) RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    r drover.remap := (SELECT this FROM drover.remap this WHERE id = job_id);
    own int := drover.own_parts(r.keyspace_id, r.key);
    folds boolean := CASE r.action WHEN 'rejoin key' THEN own IS NOT NULL
        WHEN 'merge range' THEN (drover.range_of(r.keyspace_id, r.key)).lowest = r.key END IS TRUE;
BEGIN
    IF r.moves IS NOT NULL THEN
        IF folds AND NOT r.dry_run THEN
            PERFORM drover.remove_bound(r.keyspace_id, r.key) WHERE r.action = 'merge range';
            PERFORM drover.give_slots(r.keyspace_id, r.key, 0) WHERE r.action = 'rejoin key';
            PERFORM drover.forget_split_columns(r.keyspace_id);
        END IF;
        RETURN true;
    ELSIF r.action = 'split key' AND own > 1 AND own <> r.parts THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('the key is split into %s parts already', own),
            HINT = 'Ask for as many, to deal them out anew; or undo the split first.';
    ELSIF NOT r.dry_run THEN
        PERFORM drover.give_slots(r.keyspace_id, r.key, coalesce(r.parts, own, 1)) WHERE r.action IN ('move key', 'split key');
        PERFORM drover.add_bound(r.keyspace_id, r.key) WHERE r.action = 'split range';
    END IF;
    UPDATE drover.remap SET moves = CASE WHEN folds OR targets <> '{}' THEN drover.start_remap_moves(r) ELSE '{}' END WHERE id = job_id;
    UPDATE drover.job SET in_line = false WHERE id = job_id;
    RETURN r.dry_run OR NOT folds;
END $$;

REVOKE EXECUTE ON FUNCTION drover.request_remap, drover.move_key, drover.split_key, drover.rejoin_key, drover.move_range,
    drover.split_range, drover.merge_range, drover.make_way, drover.start_remap_moves, drover.await_remap, drover.advance_remap
FROM PUBLIC;
