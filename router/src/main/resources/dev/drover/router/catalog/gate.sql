-- The gate: how slots change hands between two shards. transit.sql gives the order of the calls.

-- open: this shard owns the slots. closed: it does, and their writes wait. away: it doesn't.
-- Closings are numbered across both shards, and term is the last one that was handed over. A row outlives its move,
-- because a running transaction may have a guard that still asks for it.
CREATE TABLE drover.gate (
    id      bigint PRIMARY KEY,
    state   text NOT NULL CHECK (state IN ('open', 'closed', 'away')),
    closing bigint NOT NULL DEFAULT 0,
    term    bigint NOT NULL DEFAULT 0
);

CREATE FUNCTION drover.commit_durably() RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') <> 'remote_apply';
END;

CREATE FUNCTION drover.gate_lock(gate_id bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (1146244950::bigint << 32) + gate_id;

-- A shard's routers must have this epoch to open a connection. It bars one that was frozen and given up on.
CREATE FUNCTION drover.require_epoch(least_epoch bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.commit_durably();
    UPDATE drover.this_shard SET epoch = least_epoch WHERE epoch < least_epoch;
END;

CREATE FUNCTION drover.create_gate(gate_id bigint, keyspace int, moving int4multirange, peer_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owned int4multirange;
BEGIN
    PERFORM drover.commit_durably();
    SELECT k.owned INTO STRICT owned FROM drover.guarded_keyspace k WHERE id = keyspace FOR NO KEY UPDATE;
    INSERT INTO drover.gate VALUES (gate_id, CASE WHEN moving <@ owned THEN 'open' ELSE 'away' END) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        INSERT INTO drover.moving_slots VALUES (gate_id, keyspace, moving, peer_name);
        PERFORM drover.compile_guard(keyspace);
    END IF;
END $$;

-- Whoever changes a keyspace's guard holds its row.
CREATE FUNCTION drover.lock_moving_slots(gate_id bigint) RETURNS drover.moving_slots
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.commit_durably();
    PERFORM FROM drover.guarded_keyspace
    WHERE id = (SELECT keyspace_id FROM drover.moving_slots WHERE id = gate_id) FOR NO KEY UPDATE;
    RETURN (SELECT m FROM drover.moving_slots m WHERE id = gate_id);
END $$;

-- From now on the guard asks the gate about these slots.
CREATE FUNCTION drover.arm_gate(gate_id bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    m drover.moving_slots := drover.lock_moving_slots(gate_id);
BEGIN
    IF m.id IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('move %s has no gate on this shard', gate_id);
    ELSIF m.armed THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM drover.moving_slots WHERE keyspace_id = m.keyspace_id AND slots && m.slots AND armed)
        OR NOT EXISTS (
            SELECT FROM drover.gate g, drover.guarded_keyspace k WHERE g.id = gate_id AND k.id = m.keyspace_id
            AND CASE g.state WHEN 'away' THEN NOT m.slots && k.owned ELSE m.slots <@ k.owned END)
    THEN
        RAISE object_in_use USING MESSAGE = format('another move has taken on slots of move %s', gate_id);
    END IF;
    UPDATE drover.moving_slots SET armed = true, armed_term = (SELECT term FROM drover.gate WHERE id = gate_id) WHERE id = gate_id;
    PERFORM drover.compile_guard(m.keyspace_id);
END $$;

-- The guard goes back to a constant, with the slots on the side that the gate has left them on.
CREATE FUNCTION drover.disarm_gate(gate_id bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    m drover.moving_slots := drover.lock_moving_slots(gate_id);
    state text;
BEGIN
    IF m.armed IS NOT TRUE THEN
        RETURN;
    END IF;
    SELECT g.state INTO state FROM drover.gate g WHERE id = gate_id;
    IF state = 'closed' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('the gate of move %s is closed', gate_id);
    END IF;
    UPDATE drover.moving_slots SET armed = false WHERE id = gate_id;
    UPDATE drover.guarded_keyspace
    SET owned = CASE state WHEN 'open' THEN owned + m.slots ELSE owned - m.slots END,
        owners = CASE state WHEN 'open' THEN owners ELSE jsonb_build_array(jsonb_build_array(m.slots::text, m.peer)) || owners END,
        epoch = greatest(epoch, (SELECT s.epoch FROM drover.this_shard s))
    WHERE id = m.keyspace_id;
    PERFORM drover.compile_guard(m.keyspace_id);
END $$;

-- Fails with 55006 while rows remain that only this move accounts for: routers are about to stop filtering them.
CREATE FUNCTION drover.drop_gate(gate_id bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    m drover.moving_slots := drover.lock_moving_slots(gate_id);
    gone int4multirange;
    unclean regclass;
BEGIN
    IF m.id IS NULL THEN
        RETURN;
    END IF;
    PERFORM drover.disarm_gate(gate_id);
    DELETE FROM drover.moving_slots WHERE id = gate_id;
    gone := m.slots - (SELECT owned FROM drover.guarded_keyspace WHERE id = m.keyspace_id)
        - (SELECT coalesce(range_agg(slots), '{}') FROM drover.moving_slots WHERE keyspace_id = m.keyspace_id);
    SELECT t INTO unclean FROM drover.guarded_tables(m.keyspace_id) t JOIN pg_class c ON c.oid = t
    WHERE CASE WHEN c.relkind = 'r' AND NOT isempty(gone) THEN drover.has_rows(t, drover.rows_in(t, gone)) END LIMIT 1;
    IF FOUND THEN
        RAISE object_in_use USING MESSAGE = format('table %s still holds rows of move %s', unclean, gate_id);
    END IF;
    PERFORM drover.compile_guard(m.keyspace_id);
END $$;

-- The transactions that have written or locked rows of the keyspace, and so may have an older guard; given an earlier
-- answer, those of it that remain. A prepared transaction has another name after a restart, and always counts then.
CREATE FUNCTION drover.older_writers(gate_id bigint, earlier text[] DEFAULT NULL) RETURNS text[] LANGUAGE sql
RETURN ARRAY(
    SELECT DISTINCT virtualtransaction FROM pg_locks
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND relation IN (SELECT t::oid FROM drover.moving_slots, drover.guarded_tables(keyspace_id) t WHERE id = gate_id)
      AND mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock', 'SIReadLock') AND pid IS DISTINCT FROM pg_backend_pid()
      AND (earlier IS NULL OR virtualtransaction = ANY (earlier) OR starts_with(virtualtransaction, '-1/')));

-- Waits for the transactions that have passed the gate, or fails with 55P03, and keeps others out until this one ends.
CREATE FUNCTION drover.hold_gate(gate_id bigint, wait_millis int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    PERFORM drover.commit_durably(), set_config('lock_timeout', greatest(wait_millis, 1)::text, true);
    -- Disarming waits for this row.
    PERFORM FROM drover.moving_slots WHERE id = gate_id AND armed FOR SHARE;
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('the gate of move %s is not armed', gate_id);
    END IF;
    PERFORM pg_advisory_xact_lock(drover.gate_lock(gate_id));
END $$;

-- Returns the closing's number, or NULL if this shard doesn't own the slots. It overrules any earlier closing.
CREATE FUNCTION drover.close_gate(gate_id bigint, wait_millis int) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    number bigint;
BEGIN
    -- Those who wait at a closed gate hold its lock, and have written nothing that could commit.
    UPDATE drover.gate SET closing = closing + 1 WHERE id = gate_id AND state = 'closed' RETURNING closing INTO number;
    IF NOT FOUND THEN
        PERFORM drover.hold_gate(gate_id, wait_millis);
        UPDATE drover.gate SET state = 'closed', closing = closing + 1 WHERE id = gate_id AND state <> 'away'
        RETURNING closing INTO number;
    END IF;
    PERFORM drover.commit_durably();
    RETURN number;
END $$;

-- Takes back that closing, or with NULL any. Returns whether this shard owns the slots.
CREATE FUNCTION drover.reopen_gate(gate_id bigint, number bigint DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.commit_durably();
    UPDATE drover.gate SET state = 'open' WHERE id = gate_id AND state = 'closed' AND closing = coalesce(number, closing);
    RETURN EXISTS (SELECT FROM drover.gate WHERE id = gate_id AND state <> 'away');
END $$;

-- The decision. Returns whether the slots were given away at that closing, now or before.
CREATE FUNCTION drover.hand_over(gate_id bigint, number bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.commit_durably();
    UPDATE drover.gate SET state = 'away', term = number WHERE id = gate_id AND state = 'closed' AND closing = number;
    RETURN EXISTS (SELECT FROM drover.gate WHERE id = gate_id AND state = 'away' AND term = number);
END $$;

-- Takes the slots that the other shard has handed over. Returns false if that was done before.
CREATE FUNCTION drover.open_gate(gate_id bigint, number bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.commit_durably();
    UPDATE drover.gate SET state = 'open', term = number, closing = number
    WHERE id = gate_id AND state = 'away' AND term < number;
    RETURN FOUND;
END $$;

REVOKE EXECUTE ON FUNCTION drover.require_epoch, drover.create_gate, drover.lock_moving_slots, drover.arm_gate,
    drover.disarm_gate, drover.drop_gate, drover.older_writers, drover.hold_gate, drover.close_gate, drover.reopen_gate,
    drover.hand_over, drover.open_gate FROM PUBLIC;

-- What routers and the guard ask. With hold, an answer of "open" stays true until the transaction ends. Under READ
-- COMMITTED it waits so long for a closed gate that it would hold, and for slots that are to arrive at least_term.
-- Each statement has a snapshot of its own, and an older snapshot fails on the row lock rather than pass.
CREATE FUNCTION drover.pass_gate(gate_id bigint, hold boolean, least_term bigint, wait_millis int, OUT state text, OUT term bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fresh boolean := current_setting('transaction_isolation') IN ('read committed', 'read uncommitted');
    deadline timestamptz := clock_timestamp() + wait_millis * interval '1 ms';
BEGIN
    IF hold THEN
        PERFORM pg_advisory_xact_lock_shared(drover.gate_lock(gate_id));
    END IF;
    LOOP
        IF hold AND NOT fresh AND NOT current_setting('transaction_read_only')::boolean THEN
            SELECT g.state, g.term INTO state, term FROM drover.gate g WHERE id = gate_id FOR SHARE;
        ELSE
            SELECT g.state, g.term INTO state, term FROM drover.gate g WHERE id = gate_id;
        END IF;
        IF NOT FOUND THEN
            state := 'away';
            term := 0;
        END IF;
        EXIT WHEN NOT fresh OR NOT ((hold AND state = 'closed') OR term < least_term) OR clock_timestamp() >= deadline;
        PERFORM pg_sleep(0.001);
    END LOOP;
END $$;

-- As pass_gate, for code that commits: an answer of "open" stays true until leave_gates. The second lock tells the mover so.
CREATE FUNCTION drover.stay_at_gate(gate_id bigint, least_term bigint, wait_millis int, OUT state text, OUT term bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    SELECT * INTO state, term FROM drover.pass_gate(gate_id, true, least_term, wait_millis);
    IF state = 'open' THEN
        PERFORM pg_advisory_lock_shared(drover.gate_lock(gate_id)),
            pg_advisory_lock_shared((drover.gate_lock(gate_id) >> 32)::int, gate_id::int);
    END IF;
END $$;

-- Outside a transaction, it gives up every gate that the session stays at.
CREATE FUNCTION drover.leave_gates() RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT CASE objsubid WHEN 1 THEN pg_advisory_unlock_shared(drover.gate_lock(objid::bigint))
        ELSE pg_advisory_unlock_shared(classid::int, objid::int) END
    FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() AND classid::bigint = drover.gate_lock(0) >> 32;
END;
