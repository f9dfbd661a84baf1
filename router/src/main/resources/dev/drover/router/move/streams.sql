-- Streams: a publication and a slot on one shard and a subscription on the other, all of one name.

-- A marker is a row in the stream. When it shows on the subscriber, so does all that was committed before it.
CREATE TABLE drover.move_marker (
    stream   text,
    token    text,
    position pg_lsn NOT NULL DEFAULT pg_current_wal_insert_lsn(),
    -- An advisory lock that the subscriber waits for before it goes past the marker.
    stop     bigint,
    PRIMARY KEY (stream, token)
);

CREATE FUNCTION drover.stop_at_marker() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(NEW.stop);
    RETURN NEW;
END $$;
CREATE TRIGGER drover_stop BEFORE INSERT ON drover.move_marker
FOR EACH ROW WHEN (NEW.stop IS NOT NULL) EXECUTE FUNCTION drover.stop_at_marker();
ALTER TABLE drover.move_marker ENABLE REPLICA TRIGGER drover_stop;

-- Moves whose copies or streams a schema change has spoilt.
CREATE TABLE drover.spoilt_move (id bigint PRIMARY KEY);

-- It changes with whatever a stream doesn't carry: TRUNCATE, most DDL and, in its first word, a promotion.
CREATE FUNCTION drover.moving_digest(move_id bigint, keyspace int) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN drover.timeline() || ' ' || encode(sha256(convert_to(concat(
        ARRAY(SELECT drover.moving_outline(keyspace)), ARRAY(SELECT drover.unguarded_children(keyspace)),
        EXISTS (SELECT FROM drover.spoilt_move WHERE id = move_id),
        ARRAY(
            SELECT (relfilenode, relreplident, relforcerowsecurity, drover.stream_may_stray(t),
                ARRAY(SELECT drover.replica_behavior(t)), ARRAY(SELECT drover.untrusted_code(t)),
                ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = t AND attisdropped ORDER BY 1),
                ARRAY(SELECT index::oid FROM drover.identifying_index
                      WHERE relation = t AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END))::text
            FROM drover.moving_tables(keyspace) t JOIN pg_class c ON c.oid = t ORDER BY c.oid)), 'UTF8')), 'hex');
END $$;

-- Until this transaction ends, nothing but the stream can change the copies: no TRUNCATE, and no drover.hold_copies.
CREATE FUNCTION drover.lock_copies(move_id bigint, keyspace int) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM FROM drover.gate WHERE id = move_id FOR NO KEY UPDATE;
    EXECUTE (SELECT concat_ws(', ', 'LOCK drover.move_marker', string_agg('ONLY ' || t, ', ')) FROM drover.moving_tables(keyspace) t)
        || ' IN ACCESS SHARE MODE';
END $$;

-- Returns the tables' digest. TRUNCATE is left out, as it ignores row filters.
CREATE FUNCTION drover.publish_stream(stream text, move_id bigint, keyspace int, slots int4multirange) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1500ms' AS $$
DECLARE
    tables regclass[] := ARRAY(SELECT drover.moving_tables(keyspace));
    digest text;
BEGIN
    EXECUTE format('CREATE PUBLICATION %I FOR TABLE drover.move_marker WHERE (stream = %L) %s WITH (publish = ''insert, update, delete'')',
        stream, stream, (SELECT string_agg(format(', ONLY %s WHERE (%s)', t, drover.rows_in(t, slots)), '') FROM unnest(tables) t));
    digest := drover.moving_digest(move_id, keyspace);
    IF tables <> ARRAY(SELECT drover.moving_tables(keyspace)) OR EXISTS (SELECT FROM drover.unguarded_children(keyspace))
        OR EXISTS (
            SELECT FROM unnest(tables) t
            WHERE NOT drover.identity_fits(t) OR drover.stream_may_stray(t) OR EXISTS (SELECT FROM drover.replica_behavior(t))
               OR EXISTS (SELECT FROM drover.untrusted_code(t)))
    THEN
        RAISE invalid_table_definition USING MESSAGE = 'a table changed while its publication was made';
    END IF;
    RETURN digest;
END $$;

-- DROP PUBLICATION locks no table, and a write that has just listed its table's publications then fails with XX000. So the
-- tables leave first. DDL that holds one of them keeps it listed rather than wait.
CREATE FUNCTION drover.empty_publication(stream text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1500ms' AS $$
DECLARE
    tables text := (SELECT string_agg('ONLY ' || prrelid::regclass, ', ') FROM pg_publication_rel r
                    JOIN pg_publication p ON p.oid = prpubid WHERE pubname = stream);
BEGIN
    IF tables IS NOT NULL THEN
        EXECUTE format('ALTER PUBLICATION %I DROP TABLE %s', stream, tables);
    END IF;
    RETURN tables IS NOT NULL;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN false;
END $$;

-- A connection string comes by COPY, whose data no log or view shows, and goes in the same transaction.
CREATE UNLOGGED TABLE drover.stream_login (connection text NOT NULL);

-- Changes are applied as each table's owner, unless row security would hold that owner back.
CREATE FUNCTION drover.subscribe(stream text, keyspace int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    connection text;
BEGIN
    DELETE FROM drover.stream_login l RETURNING l.connection INTO STRICT connection;
    PERFORM set_config(name, quiet, true)
    FROM (VALUES ('pg_stat_statements.track', 'none'), ('log_error_verbosity', 'terse')) s (name, quiet)
    WHERE current_setting(name, true) IS NOT NULL AND has_parameter_privilege(name, 'SET');
    EXECUTE format('CREATE SUBSCRIPTION %1$I CONNECTION %2$L PUBLICATION %1$I WITH '
        '(create_slot = false, enabled = false, copy_data = false, streaming = off %3$s)', stream, connection,
        CASE WHEN current_setting('server_version_num')::int >= 160000 AND EXISTS (
            SELECT FROM drover.moving_tables(keyspace) t JOIN pg_class c ON c.oid = t WHERE relforcerowsecurity)
        THEN ', run_as_owner = true' END);
EXCEPTION WHEN OTHERS OR query_canceled THEN
    -- The first error's context quotes the statement.
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM;
END $$;

CREATE VIEW drover.stream_subscription AS
SELECT s.oid, s.subname AS stream, subenabled AS enabled, apply_error_count AS errors,
       (SELECT min(pid) FROM pg_stat_subscription WHERE subid = s.oid) AS pid
FROM pg_subscription s JOIN pg_stat_subscription_stats ON subid = s.oid
WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database());

-- Without its slot, a subscription is dropped with no word to the publisher, which may be down. Its worker is gone then.
CREATE FUNCTION drover.unsubscribe(name text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM drover.stream_subscription WHERE stream = name) THEN
        EXECUTE format('ALTER SUBSCRIPTION %1$I DISABLE; ALTER SUBSCRIPTION %1$I SET (slot_name = NONE); DROP SUBSCRIPTION %1$I', name);
    END IF;
END $$;

CREATE VIEW drover.stream_slot AS
SELECT regexp_replace(slot_name, '_new$', '') AS stream, slot_name, active_pid, confirmed_flush_lsn, wal_status = 'lost' AS lost,
       pg_current_wal_lsn() - restart_lsn AS kept_bytes, greatest(pg_current_wal_lsn() - confirmed_flush_lsn, 0) AS lag_bytes
FROM pg_replication_slots WHERE database = current_database();

-- Fails with 55006 if a subscriber that is still running takes the slot again at once.
CREATE FUNCTION drover.drop_slots(name text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    FOR attempt IN 1..500 LOOP
        EXIT WHEN NOT EXISTS (SELECT FROM drover.stream_slot WHERE stream = name AND active_pid IS NOT NULL);
        PERFORM pg_terminate_backend(active_pid) FROM drover.stream_slot WHERE stream = name;
        PERFORM pg_sleep(0.005);
    END LOOP;
    PERFORM pg_drop_replication_slot(slot_name) FROM drover.stream_slot WHERE stream = name;
END $$;

CREATE FUNCTION drover.send_marker(name text, new_token text, stop_lock bigint DEFAULT NULL) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    DELETE FROM drover.move_marker WHERE stream = name AND starts_with(token, 'trial');
    INSERT INTO drover.move_marker (stream, token, stop) VALUES (name, new_token, stop_lock);
END;

CREATE FUNCTION drover.close_and_mark(move_id bigint, stream text, wait_millis int) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    closing bigint := drover.close_gate(move_id, wait_millis);
BEGIN
    INSERT INTO drover.move_marker VALUES (stream, 'closing ' || closing);
    RETURN closing;
END $$;

-- What commits here after the noted position is this shard's own work, and no longer the stream's.
CREATE FUNCTION drover.open_and_note(move_id bigint, name text, closing bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF drover.open_gate(move_id, closing) THEN
        INSERT INTO drover.move_marker SELECT stream, 'opened' FROM drover.move_marker WHERE stream = name AND token = 'closing ' || closing;
        IF NOT FOUND THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = format('the last writes of move %s have not arrived', move_id);
        END IF;
    END IF;
END $$;

-- Gives back slots that were handed over at that closing and can't be taken: it is a handing over the other way, with
-- the next number. Returns whether that is so, now or from before.
CREATE FUNCTION drover.decline_slots(move_id bigint, number bigint) RETURNS boolean LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.commit_durably();
    UPDATE drover.gate SET term = number + 1, closing = number + 1 WHERE id = move_id AND state = 'away' AND term < number;
    SELECT EXISTS (SELECT FROM drover.gate WHERE id = move_id AND state = 'away' AND term = number + 1);
END;

-- The transactions that hold a move's gate, and the statements that stay at it; given an earlier answer, those that remain.
CREATE FUNCTION drover.gate_holders(move_id bigint, earlier text[]) RETURNS text[] LANGUAGE sql
RETURN ARRAY(
    SELECT holder FROM pg_locks l, LATERAL (
        SELECT CASE objsubid WHEN 1 THEN virtualtransaction
            ELSE concat(l.pid, ' ', (SELECT query_start FROM pg_stat_get_activity(l.pid))) END) h (holder)
    WHERE locktype = 'advisory' AND (classid::bigint << 32) + objid::bigint = drover.gate_lock(move_id)
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (earlier IS NULL OR holder = ANY (earlier)));

-- A runner's sessions are called "drover move ID run CLAIM".
CREATE VIEW drover.move_session AS
SELECT pid, query, name[1]::numeric AS move_id, name[2]::numeric AS claim
FROM pg_stat_activity, regexp_match(application_name, '^drover move ([0-9]+) run ([0-9]+)$') name
WHERE usename = current_user AND datname = current_database() AND name IS NOT NULL;

-- Ends what earlier runners of a move still have here. Ending a session while it subscribes would log its statement.
CREATE FUNCTION drover.end_earlier_runs(move bigint, run bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    FOR attempt IN 1..1000 LOOP
        PERFORM CASE WHEN starts_with(query, 'SELECT drover.subscribe') AND attempt < 20
            THEN pg_cancel_backend(pid) ELSE pg_terminate_backend(pid) END
        FROM drover.move_session WHERE move_id = move AND claim < run;
        IF NOT FOUND THEN
            RETURN;
        END IF;
        PERFORM pg_sleep(0.005), pg_stat_clear_snapshot();
    END LOOP;
    RAISE object_in_use USING MESSAGE = format('an earlier runner of move %s is still at work', move);
END $$;

-- Whether someone has waited for a second or more for a table that the move has locked, or for its snapshot to end.
CREATE FUNCTION drover.move_is_in_the_way(move bigint) RETURNS boolean LANGUAGE sql
RETURN EXISTS (
    SELECT FROM pg_locks
    WHERE NOT granted AND locktype IN ('relation', 'virtualxid') AND waitstart < clock_timestamp() - interval '1 s'
      AND pid NOT IN (SELECT pid FROM drover.move_session)
      AND pg_blocking_pids(pid) && ARRAY(
          SELECT pid FROM drover.move_session s WHERE move_id = move
          AND NOT EXISTS (SELECT FROM pg_locks l WHERE l.pid = s.pid AND NOT granted AND locktype = 'relation')));

REVOKE EXECUTE ON FUNCTION drover.publish_stream, drover.empty_publication, drover.subscribe, drover.unsubscribe, drover.drop_slots, drover.send_marker,
    drover.close_and_mark, drover.open_and_note, drover.decline_slots, drover.lock_copies, drover.end_earlier_runs FROM PUBLIC;
