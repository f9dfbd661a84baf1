-- Adding, draining and removing shards, and how DDL and writes to reference tables keep step with that.

-- A drained shard is given no slots.
CREATE TABLE drover.drained_shard (shard_id int PRIMARY KEY REFERENCES drover.shard ON DELETE CASCADE);
GRANT SELECT ON drover.drained_shard TO PUBLIC;

CREATE FUNCTION drover.shard_named(name text) RETURNS int
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_id int := (SELECT id FROM drover.shards s WHERE s.name = shard_named.name);
BEGIN
    IF found_id IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('shard "%s" does not exist', name),
            HINT = format('The shards are %s.', (SELECT string_agg(s.name, ', ' ORDER BY id) FROM drover.shards s));
    END IF;
    RETURN found_id;
END $$;

-- DDL shares this lock, and a change to the set of shards takes it alone.
CREATE TABLE drover.schema_lock ();

-- Counts DDL as it begins, so that whoever copies the schema without that lock can tell whether the copy is still true.
CREATE SEQUENCE drover.schema_changes;

CREATE FUNCTION drover.begin_schema_change(is_ddl boolean) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOCK drover.schema_lock IN ROW SHARE MODE;
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        -- A change to the set of shards updates this row, so a snapshot from before that fails here.
        PERFORM FROM drover.shard WHERE id = 0 FOR SHARE;
    END IF;
    IF is_ddl THEN
        PERFORM nextval('drover.schema_changes');
    END IF;
    RETURN json_build_object('transactionId', pg_current_xact_id(), 'shardIds', ARRAY(SELECT id FROM drover.shard ORDER BY id));
END $$;

-- While a new shard copies the reference tables, their changes are logged here: +1 for a row that came, -1 for one that
-- went, and no image for TRUNCATE. The switch is a sequence because every snapshot sees its latest value.
CREATE SEQUENCE drover.reference_log_switch MINVALUE 0 MAXVALUE 1;
CREATE UNLOGGED TABLE drover.reference_log (relation oid NOT NULL, image text, sign int NOT NULL);

-- The tables that hold the reference tables' rows.
CREATE VIEW drover.reference_leaf AS
SELECT o.relation FROM drover.outline o JOIN drover.placed_table p ON p.relation = o.oid
WHERE relkind = 'r' AND keyspace_id IS NULL;

CREATE FUNCTION drover.request_job(kind text, arguments jsonb) RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    SELECT pg_notify('drover_job', '');
    INSERT INTO drover.job (kind, arguments, requested_by)
    VALUES (kind, jsonb_strip_nulls(arguments), pg_get_userbyid(drover.caller())) RETURNING id;
END;

CREATE FUNCTION drover.require_server_url(url text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (url ~* '^postgres(ql)?://[^@]+$' AND url !~* '[?&](user|password)=') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a server''s URL must be postgresql://host:port/database, with no login',
            HINT = 'Routers log in there as they do on the home shard.';
    END IF;
END $$;

-- Returns the job's id. Routers reach the new shard with their own login, so the URL holds none. With no URL, a dev
-- process makes a local server.
CREATE FUNCTION drover.add_shard(
    name text, url text DEFAULT NULL, cut_off_clients boolean DEFAULT false, dry_run boolean DEFAULT false)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (name ~ '^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid shard name "%s"', name),
            HINT = 'Use up to 63 letters, digits, _, . and -, starting with a letter or a digit.';
    ELSIF url IS NOT NULL THEN
        PERFORM drover.require_server_url(url);
    END IF;
    RETURN drover.request_job('add_shard', jsonb_build_object(
        'name', name, 'url', url, 'cut_off_clients', cut_off_clients::text, 'dry_run', dry_run::text));
END $$;

CREATE FUNCTION drover.require_removable(name text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    removed int := drover.shard_named(name);
    slots bigint := (SELECT sum(last_slot - first_slot + 1) FROM drover.slot_range WHERE shard_id = removed);
BEGIN
    IF removed = 0 THEN
        PERFORM drover.refuse(format('remove shard %s', name),
            'It is the home shard, which holds the catalog and the tables that aren''t distributed.',
            'Drain it to take its slots away. To leave Drover, drain the others and uninstall.');
    ELSIF slots > 0 THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('shard "%s" still owns %s slots', name, slots),
            HINT = format('Move them with "drover shard drain %s".', name);
    END IF;
END $$;

CREATE FUNCTION drover.require_no_moves(name text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    move bigint := (SELECT min(id) FROM drover.open_move WHERE drover.shard_named(name) IN (source_id, target_id));
BEGIN
    IF move IS NOT NULL THEN
        RAISE object_in_use USING MESSAGE = format('move %s still needs shard "%s"', move, name),
            HINT = 'Finish or cancel it, and wait for its clean-up. "drover moves" shows it.';
    END IF;
END $$;

-- Returns the job's id.
CREATE FUNCTION drover.remove_shard(name text) RETURNS bigint LANGUAGE sql SECURITY DEFINER
BEGIN ATOMIC
    SELECT drover.require_removable(name), drover.require_no_moves(name);
    SELECT drover.request_job('remove_shard', jsonb_build_object('name', name));
END;

CREATE FUNCTION drover.undrain_shard(name text) RETURNS void LANGUAGE sql SECURITY DEFINER
BEGIN ATOMIC
    DELETE FROM drover.drained_shard WHERE shard_id = (SELECT drover.shard_named(name));
    SELECT drover.shard_named(name);
END;

REVOKE EXECUTE ON FUNCTION drover.request_job, drover.add_shard, drover.remove_shard, drover.undrain_shard FROM PUBLIC;
