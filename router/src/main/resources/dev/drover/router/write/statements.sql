-- What a router writes into a statement, so that it means on several shards what it would on one server.

-- Tells the router that the calling statement has its snapshot, then waits while the router holds the lock.
CREATE FUNCTION drover.await_turn(turnstile bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    RAISE INFO USING ERRCODE = 'DR100', MESSAGE = 'the statement has its snapshot';
    PERFORM pg_advisory_xact_lock_shared(turnstile);
    -- Leaving the block by an error gives the lock back, of which a long transaction could collect thousands.
    RAISE SQLSTATE 'DR100';
EXCEPTION WHEN SQLSTATE 'DR100' THEN
    RETURN NULL;
END $$;

-- PostgreSQL's functions of these names, at a given time.
CREATE FUNCTION drover.now(timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN $1;
CREATE FUNCTION drover.transaction_timestamp(timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN $1;
CREATE FUNCTION drover.statement_timestamp(timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN $1;
CREATE FUNCTION drover."current_timestamp"(timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN $1;
CREATE FUNCTION drover."current_date"(timestamptz) RETURNS date LANGUAGE sql STABLE PARALLEL SAFE RETURN $1::date;
CREATE FUNCTION drover."current_time"(timestamptz) RETURNS timetz LANGUAGE sql STABLE PARALLEL SAFE RETURN $1::timetz;
CREATE FUNCTION drover."localtimestamp"(timestamptz) RETURNS timestamp LANGUAGE sql STABLE PARALLEL SAFE RETURN $1::timestamp;
CREATE FUNCTION drover."localtime"(timestamptz) RETURNS time LANGUAGE sql STABLE PARALLEL SAFE RETURN $1::time;

-- Waits, without a place in any lock's queue, until the transactions that use these relations now have ended. If they
-- take longer than two seconds or lock_timeout, the DDL that follows waits for them as PostgreSQL has it.
CREATE FUNCTION drover.await_users(relations regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + least(nullif(current_setting('lock_timeout')::interval, '0'), '2 s');
    users text[];
BEGIN
    LOOP
        users := ARRAY(
            SELECT virtualtransaction FROM pg_locks
            WHERE relation = ANY (relations) AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
              AND granted AND mode IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')
              AND pid IS DISTINCT FROM pg_backend_pid() AND (users IS NULL OR virtualtransaction = ANY (users)));
        EXIT WHEN users = '{}' OR clock_timestamp() > deadline;
        PERFORM pg_sleep(0.005);
    END LOOP;
END $$;

-- Whether the current role has a privilege on all of a relation (NULL), on each of these columns, or on any one ('{}').
CREATE FUNCTION drover.role_may(privilege text, schema name, relation name, columns text[]) RETURNS boolean LANGUAGE sql STABLE
RETURN (
    SELECT has_schema_privilege(n.oid, 'USAGE') AND CASE
        WHEN columns IS NULL THEN has_table_privilege(c.oid, privilege)
        WHEN columns = '{}' THEN has_any_column_privilege(c.oid, privilege)
        ELSE (SELECT bool_and(has_column_privilege(c.oid, one, privilege)) FROM unnest(columns) AS one) END
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = schema AND relname = relation);

-- For a source row of a MERGE that had a match when the statement began, and so has no key to be inserted with.
CREATE FUNCTION drover.lost_match() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update',
        DETAIL = 'The MERGE runs in several steps, and another transaction has taken away a row that it had matched.',
        HINT = 'The transaction might succeed if retried.';
END $$;

-- A cursor that stands in for one over several shards, for WHERE CURRENT OF. A savepoint's rollback may have closed it.
CREATE FUNCTION drover.close_stand_in(stand_in refcursor) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_cursors WHERE name = stand_in::text) THEN
        CLOSE stand_in;
    END IF;
END $$;

-- Whether a row version that a cursor has locked is still the latest. A policy that hides it makes it seem deleted.
CREATE FUNCTION drover.is_current(target text, leaf regclass, place tid) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    present boolean;
BEGIN
    EXECUTE pg_catalog.format('SELECT EXISTS (SELECT FROM %s WHERE tableoid = $1 AND ctid = $2)', target)
        INTO present USING leaf::pg_catalog.oid, place;
    IF NOT present AND pg_catalog.row_security_active(target) AND drover.latest_in_partition(leaf, place) = place THEN
        RAISE feature_not_supported USING MESSAGE = 'Drover can''t go on with this locking cursor over several shards',
            DETAIL = 'Its next row has been deleted, or a policy now hides it.', HINT = 'Fetch all its rows before you write.';
    END IF;
    RETURN present;
END $$;

CREATE FUNCTION drover.open_stand_in(stand_in refcursor, target text, leaf regclass, place tid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    latest pg_catalog.tid := drover.latest_in_partition(leaf, place);
BEGIN
    PERFORM drover.close_stand_in(stand_in);
    OPEN stand_in NO SCROLL FOR EXECUTE
        pg_catalog.format('SELECT FROM %s WHERE tableoid = $1 AND ctid = $2 FOR KEY SHARE', target) USING leaf::pg_catalog.oid, latest;
    MOVE stand_in;
    IF NOT FOUND THEN
        RAISE feature_not_supported USING MESSAGE = 'Drover can''t use WHERE CURRENT OF on a row that is gone',
            DETAIL = 'Since the cursor fetched it, the row has been deleted or hidden, or has left its shard or partition.',
            HINT = 'Name the row by its primary key.';
    END IF;
END $$;
