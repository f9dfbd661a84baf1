-- Backfills: an UPDATE of a whole table that a job makes in small transactions, in the order of the primary key.

CREATE TABLE drover.backfill_state (
    id              bigint PRIMARY KEY REFERENCES drover.job ON DELETE CASCADE,
    relation        regclass NOT NULL,
    assignments     text NOT NULL,
    condition       text NOT NULL,
    search_path     text NOT NULL,
    batch_rows      int NOT NULL,
    rows_per_second int,
    -- The columns of the primary key, the schemas of the operators that order them, and as literals the last key that is done.
    key_names       name[] NOT NULL,
    order_schemas   name[] NOT NULL,
    done_through    text,
    rows_seen       bigint NOT NULL DEFAULT 0,
    rows_changed    bigint NOT NULL DEFAULT 0,
    complete        boolean NOT NULL DEFAULT false,
    paused          boolean NOT NULL DEFAULT false,
    cancelled       boolean NOT NULL DEFAULT false
);

CREATE VIEW drover.backfills AS
SELECT id, relation AS table_name, assignments, condition,
       CASE WHEN complete THEN 'done' WHEN cancelled THEN 'cancelled' WHEN j.state = 'failed' THEN 'failed'
            WHEN paused THEN 'paused' ELSE j.state END AS state,
       rows_seen, rows_changed, done_through, batch_rows, rows_per_second, coalesce(error ->> 'M', step) AS message,
       requested_by, requested_at, finished_at
FROM drover.backfill_state JOIN drover.job j USING (id);

CREATE FUNCTION drover.require_backfill_pace(batch_rows int, rows_per_second int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (batch_rows BETWEEN 1 AND 1000000) IS NOT TRUE OR rows_per_second < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'batch_rows must be from 1 to 1000000, and rows_per_second above 0';
    END IF;
END $$;

CREATE FUNCTION drover.request_backfill(
    table_name regclass, assignments text, condition text, batch_rows int, rows_per_second int, callers_path text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key_names name[];
    order_schemas name[];
    job_id bigint;
BEGIN
    SELECT array_agg(attname ORDER BY place), array_agg(nspname ORDER BY place) INTO key_names, order_schemas
    FROM pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) place
    JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[place])
    JOIN pg_opclass c ON c.oid = indclass[place]
    JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 5)
    JOIN pg_operator o ON o.oid = amopopr JOIN pg_namespace n ON n.oid = oprnamespace
    WHERE indrelid = table_name AND indisprimary;
    PERFORM drover.require_backfill_pace(batch_rows, rows_per_second);
    IF table_name IS NULL OR assignments IS NULL OR condition IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'a backfill needs a table, assignments and a condition';
    ELSIF key_names IS NULL THEN
        PERFORM drover.refuse(format('backfill %s', table_name), 'It has no primary key to go through it by.',
            'Add one, or run an UPDATE for each range of rows yourself.');
    END IF;
    PERFORM drover.require_trusted_backfill(table_name);
    job_id := drover.request_job_aside('backfill', '{}');
    INSERT INTO drover.backfill_state
    VALUES (job_id, table_name, assignments, condition, callers_path, batch_rows, rows_per_second, key_names, order_schemas);
    RETURN job_id;
END $$;

-- It asks about the table, its partitions and children, and the tables to which its updates cascade.
CREATE FUNCTION drover.require_trusted_backfill(table_name regclass) RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH RECURSIVE written (t) AS (
        SELECT table_name::oid
        UNION
        SELECT next FROM written, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = t
            UNION SELECT conrelid FROM pg_constraint WHERE confrelid = t AND confupdtype IN ('c', 'n', 'd')) n (next))
    SELECT drover.require_trusted_code(format('backfill %s', table_name), array_agg(t::regclass), true) FROM written;
END;

-- Returns the job's id. The texts are SQL that runs as the admin, so this has its caller's rights and no more. They are
-- read under the caller's search_path, and nothing else is.
CREATE FUNCTION drover.backfill(
    table_name regclass, assignments text, condition text DEFAULT 'true', batch_rows int DEFAULT 1000,
    rows_per_second int DEFAULT 5000) RETURNS bigint LANGUAGE sql
RETURN drover.request_backfill(table_name, assignments, condition, batch_rows, rows_per_second, current_setting('search_path'));

CREATE FUNCTION drover.unfinished_backfill(backfill_id bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    its_state text := (SELECT state FROM drover.backfills WHERE id = backfill_id);
BEGIN
    IF its_state IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('backfill %s does not exist', backfill_id), HINT = 'View drover.backfills lists them.';
    ELSIF its_state IN ('done', 'cancelled') THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('backfill %s is %s', backfill_id, its_state);
    END IF;
    RETURN backfill_id;
END $$;

-- No batch commits after this has.
CREATE FUNCTION drover.pause_backfill(backfill_id bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.unfinished_backfill(backfill_id);
    UPDATE drover.backfill_state SET paused = true WHERE id = backfill_id;
END;

-- The same for good. Its committed batches stay.
CREATE FUNCTION drover.cancel_backfill(backfill_id bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.unfinished_backfill(backfill_id), pg_notify('drover_job', '');
    UPDATE drover.backfill_state SET cancelled = true WHERE id = backfill_id;
    UPDATE drover.job SET wake_at = now() WHERE id = backfill_id;
END;

-- Goes on where it was paused or failed.
CREATE FUNCTION drover.resume_backfill(backfill_id bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.unfinished_backfill(backfill_id), pg_notify('drover_job', '');
    UPDATE drover.backfill_state SET paused = false WHERE id = backfill_id;
    UPDATE drover.job SET state = 'waiting', finished_at = NULL, error = NULL, step = NULL, runner_pid = NULL
    WHERE id = backfill_id AND finished_at IS NOT NULL;
    UPDATE drover.job SET wake_at = now() WHERE id = backfill_id;
END;

-- NULL lifts the limit.
CREATE FUNCTION drover.throttle_backfill(backfill_id bigint, rows_per_second int) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.unfinished_backfill(backfill_id), drover.require_backfill_pace(1, rows_per_second);
    UPDATE drover.backfill_state SET rows_per_second = throttle_backfill.rows_per_second WHERE id = backfill_id;
END;

-- In the batch's own transaction. False if it must not commit: it was stopped, or another runner has made this batch.
CREATE FUNCTION drover.record_batch(backfill_id bigint, after text, through text, seen bigint, changed bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE drover.backfill_state
    SET done_through = coalesce(through, after), complete = through IS NULL, rows_seen = rows_seen + seen, rows_changed = rows_changed + changed
    WHERE id = backfill_id AND done_through IS NOT DISTINCT FROM after AND NOT paused AND NOT cancelled AND NOT complete;
    RETURN FOUND;
END $$;

REVOKE EXECUTE ON FUNCTION drover.backfill, drover.request_backfill, drover.pause_backfill, drover.resume_backfill,
    drover.throttle_backfill, drover.cancel_backfill, drover.record_batch FROM PUBLIC;
