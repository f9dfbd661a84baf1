-- What each shard knows of routers. A router may have any role's login, so every function here checks its caller.

-- A router proves who it is with a secret of its own, from which its public id follows.
CREATE FUNCTION drover.router_id(secret uuid) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN encode(substr(sha256(uuid_send(secret)), 1, 16), 'hex')::uuid;

CREATE FUNCTION drover.may_speak_for(backend_pid int) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- In an older view of the processes, the pid may still be the caller's.
    PERFORM pg_stat_clear_snapshot();
    RETURN drover.session_is_admin()
        OR EXISTS (SELECT FROM pg_stat_get_activity(backend_pid) WHERE pg_get_userbyid(usesysid) = session_user);
END $$;

-- A router's term counts its joinings. The table has no key, so that no caller's open transaction can hold up another.
CREATE UNLOGGED TABLE drover.backend (
    pid           int NOT NULL,
    router_id     uuid NOT NULL,
    term          int NOT NULL,
    registered_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON drover.backend (pid);

CREATE FUNCTION drover.register_backend(secret uuid, term int, backend_pid int) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT drover.may_speak_for(backend_pid) THEN
        IF NOT EXISTS (SELECT FROM pg_stat_get_activity(backend_pid)) THEN
            RAISE connection_failure USING MESSAGE = 'the new connection was lost';
        END IF;
        RAISE insufficient_privilege USING MESSAGE = format('process %s is no connection of role %s', backend_pid, session_user);
    END IF;
    INSERT INTO drover.backend (pid, router_id, term) VALUES (backend_pid, drover.router_id(secret), term);
    DELETE FROM drover.backend WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM drover.backend
        WHERE registered_at < now() - interval '1 minute' AND pid NOT IN (SELECT pid FROM pg_stat_get_activity(NULL))
        FOR UPDATE SKIP LOCKED));
END $$;

-- Expelling ---------------------------------------------------------------------------------------------------------

-- These routers may use no new connection until they have joined for a later term.
CREATE TABLE drover.barred_router (
    id        uuid NOT NULL,
    term      int NOT NULL,
    barred_by xid8 NOT NULL DEFAULT pg_current_xact_id(),
    barred_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON drover.barred_router (id);
GRANT SELECT ON drover.barred_router TO PUBLIC;

CREATE FUNCTION drover.expelled_by(expulsion text) RETURNS TABLE (id uuid, term int) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM json_to_recordset(drover.unseal_json('expulsion', expulsion)) r (id uuid, term int);
END;

CREATE FUNCTION drover.bar_routers(expulsion text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO drover.barred_router (id, term)
    SELECT * FROM drover.expelled_by(expulsion) EXCEPT SELECT id, term FROM drover.barred_router;
    DELETE FROM drover.barred_router WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM drover.barred_router WHERE barred_at < now() - interval '1 year' FOR UPDATE SKIP LOCKED));
$$;

CREATE FUNCTION drover.try_to_end(backend_pid int) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_terminate_backend(backend_pid);
    RETURN true;
EXCEPTION WHEN insufficient_privilege THEN
    RETURN false;
END $$;

CREATE FUNCTION drover.require_fresh_snapshots() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE invalid_transaction_state USING MESSAGE = 'routers can be judged only at READ COMMITTED';
    END IF;
    PERFORM pg_stat_clear_snapshot();
END $$;

-- Once the bars have been committed. Returns the receipt, and how many connections the admin had no right to end.
-- A process that started after its registration merely has the same pid.
CREATE FUNCTION drover.end_backends(expulsion text) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    backend record;
    spared int := 0;
BEGIN
    PERFORM drover.require_fresh_snapshots();
    IF EXISTS (
        SELECT * FROM drover.expelled_by(expulsion) EXCEPT
        SELECT id, term FROM drover.barred_router WHERE barred_by IS DISTINCT FROM pg_current_xact_id_if_assigned())
    THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'these routers have not been barred';
    END IF;
    FOR backend IN
        SELECT b.pid, bool_or(a.backend_start <= b.registered_at) AS same
        FROM drover.expelled_by(expulsion) e JOIN drover.backend b ON b.router_id = e.id AND b.term <= e.term
        JOIN pg_stat_activity a USING (pid) GROUP BY b.pid
    LOOP
        spared := spared + CASE WHEN backend.same THEN (NOT drover.try_to_end(backend.pid))::int ELSE (backend.same IS NULL)::int END;
    END LOOP;
    RETURN json_build_object('spared', spared, 'receipt',
        drover.seal_json('receipt', json_build_array((SELECT shard_id FROM drover.this_shard), left(expulsion, 64))));
END $$;

-- Locks that routers hold for a moment --------------------------------------------------------------------------------

-- A prepared transaction would keep such a lock with no process to end, and one that has notified can't be prepared.
CREATE FUNCTION drover.forbid_prepare() RETURNS void LANGUAGE sql RETURN pg_notify('drover_nobody', '');

-- Ends the sessions of ordinary roles that hold one, and have kept someone waiting for five seconds. Every router
-- calls this now and then. Returns their roles.
CREATE FUNCTION drover.end_stallers() RETURNS SETOF name
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    staller record;
BEGIN
    PERFORM pg_stat_clear_snapshot();
    FOR staller IN
        WITH locks AS MATERIALIZED (SELECT * FROM pg_locks)
        SELECT DISTINCT holder.pid, waiter.pid AS waiter, (SELECT pg_get_userbyid(usesysid) FROM pg_stat_get_activity(holder.pid)) AS role
        FROM locks waiter
        JOIN locks holder ON holder.granted AND holder.locktype = waiter.locktype AND CASE waiter.locktype
            WHEN 'transactionid' THEN holder.transactionid = waiter.transactionid
            WHEN 'relation' THEN (holder.database, holder.relation) = (waiter.database, waiter.relation) END
        JOIN locks own ON own.pid = holder.pid AND own.granted
            AND own.database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND (own.relation, own.mode) IN (
                (to_regclass('drover.commit_barrier')::oid, 'ShareLock'),
                (to_regclass('drover.statement_total')::oid, 'ShareRowExclusiveLock'),
                (to_regclass('drover.cluster')::oid, 'RowExclusiveLock'),
                (to_regclass('drover.router')::oid, 'RowExclusiveLock'),
                (to_regclass('drover.guarded_keyspace')::oid, 'RowExclusiveLock'))
        WHERE NOT waiter.granted AND waiter.waitstart < clock_timestamp() - interval '5 s'
    LOOP
        CONTINUE WHEN drover.session_is_admin(staller.role) IS NOT FALSE OR staller.pid <> ALL (pg_blocking_pids(staller.waiter));
        IF drover.try_to_end(staller.pid) THEN
            RETURN NEXT staller.role;
        END IF;
    END LOOP;
END $$;

-- Guards --------------------------------------------------------------------------------------------------------------

-- An order that is repeated later changes nothing: the keyspace is known by then, and a later shard isn't named in it.
CREATE FUNCTION drover.obey_keyspace_order(sealed text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given json := drover.unseal_json('keyspace order', sealed);
    keyspace int := given->'keyspace'->>'id';
BEGIN
    PERFORM drover.forbid_prepare();
    IF given->>'removed' IS NOT NULL THEN
        PERFORM drover.forget_keyspace((given->>'removed')::int);
    ELSIF (given->'shards')::jsonb @> (SELECT to_jsonb(shard_id) FROM drover.this_shard)
        AND NOT EXISTS (SELECT FROM drover.guarded_keyspace WHERE id = keyspace)
    THEN
        PERFORM drover.define_keyspace(
            keyspace, given->'keyspace'->>'keyType', (given->'keyspace'->>'ranges')::json, (given->>'epoch')::bigint,
            (given->'keyspace'->>'mapping')::jsonb);
    END IF;
END $$;

REVOKE EXECUTE ON FUNCTION drover.expelled_by, drover.try_to_end FROM PUBLIC;
