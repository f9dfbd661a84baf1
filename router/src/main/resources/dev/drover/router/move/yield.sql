-- How a move gives way to DDL. All of this happens in the DDL's own transaction, and so not at all if that rolls back.

CREATE FUNCTION drover.spoil_move(move_id bigint, t regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stream name;
BEGIN
    FOR stream IN
        SELECT pubname FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
        WHERE prrelid = t AND pubname ~ format('^drover_move_%s(_back)?$', move_id)
    LOOP
        EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', stream, t);
    END LOOP;
    INSERT INTO drover.spoilt_move VALUES (move_id) ON CONFLICT DO NOTHING;
END $$;

-- After DDL: a table that has lost its replica identity leaves the publications, where its updates would fail. So does
-- one with code that the stream must not run.
CREATE FUNCTION drover.unpublish_unfit_tables() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.spoil_move(m.id, t) FROM drover.moving_slots m, drover.moving_tables(keyspace_id) t
    WHERE CASE WHEN t::oid IN (SELECT unnest(drover.touched())) AND t::oid IN (SELECT prrelid FROM pg_publication_rel)
        THEN NOT drover.identity_fits(t) OR EXISTS (SELECT FROM drover.untrusted_code(t)) END;
END $$;

-- Whether a leaf is one of the tables or a partition of one, and the caller's to alter.
CREATE FUNCTION drover.is_altered_with(leaf regclass, tables regclass[]) RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT pg_has_role(drover.caller(), relowner, 'USAGE') FROM pg_class WHERE oid = leaf)
    AND (leaf = ANY (tables) OR EXISTS (SELECT FROM pg_partition_ancestors(leaf) WHERE relid = ANY (tables)));

-- Before a change of type, which a row filter on the column would forbid.
CREATE FUNCTION drover.unpublish_tables(tables regclass[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.spoil_move(id, t) FROM drover.moving_slots, drover.moving_tables(keyspace_id) t
    WHERE drover.is_altered_with(t, tables);
END $$;

-- Takes the tables out of the streams, and returns the statements that delete their copies.
CREATE FUNCTION drover.give_up_copies(tables regclass[], held bigint[]) RETURNS SETOF text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    copies record;
BEGIN
    FOR copies IN
        SELECT m.id, m.slots, t FROM drover.moving_slots m JOIN drover.gate g USING (id)
        JOIN drover.guarded_keyspace k ON k.id = m.keyspace_id, drover.moving_tables(m.keyspace_id) t
        WHERE g.state = 'away' AND (m.armed OR NOT m.slots && k.owned) AND drover.is_altered_with(t, tables)
        FOR SHARE OF g
    LOOP
        IF copies.id = ANY (held) THEN
            PERFORM drover.refuse(format('make this change to table %s now', copies.t),
                format('A row fails it on a shard where move %s keeps old copies on hold.', copies.id),
                format('Run SELECT drover.release_move(%s) first.', copies.id));
        END IF;
        EXECUTE format('LOCK ONLY %s IN SHARE ROW EXCLUSIVE MODE', copies.t);
        -- No trigger or untrusted code may run as the admin, and an older snapshot could miss one.
        CONTINUE WHEN current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
            OR EXISTS (SELECT FROM drover.replica_behavior(copies.t)) OR EXISTS (SELECT FROM drover.untrusted_code(copies.t));
        PERFORM drover.spoil_move(copies.id, copies.t);
        RETURN NEXT format('DELETE FROM ONLY %s WHERE %s', copies.t, drover.rows_in(copies.t, copies.slots));
    END LOOP;
END $$;

CREATE FUNCTION drover.delete_copies_now(tables regclass[], held bigint[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    before text := current_setting('session_replication_role');
    statement text;
BEGIN
    PERFORM set_config('session_replication_role', 'replica', true);
    FOR statement IN SELECT drover.give_up_copies(tables, held) LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM set_config('session_replication_role', before, true);
END $$;

REVOKE EXECUTE ON FUNCTION drover.spoil_move, drover.give_up_copies FROM PUBLIC;

-- Before DDL that checks rows: copies may be out of date, so where a trial fails, they go. It runs as the client, under
-- the client's search_path.
CREATE FUNCTION drover.clear_way(statement text, tables regclass[], held bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM drover.moving_slots JOIN drover.guarded_table USING (keyspace_id)
        WHERE relation = ANY (tables) AND drover.gate_is_away(id))
    THEN
        PERFORM pg_catalog.set_config('client_min_messages', 'error', true);
        EXECUTE statement;
        RAISE no_data_found;
    END IF;
EXCEPTION
    WHEN integrity_constraint_violation OR data_exception THEN
        PERFORM drover.delete_copies_now(tables, held);
    WHEN no_data_found OR syntax_error_or_access_rule_violation OR feature_not_supported OR dependent_objects_still_exist THEN
        NULL;
END $$;

CREATE FUNCTION drover.gate_is_away(move_id bigint) RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER
RETURN EXISTS (SELECT FROM drover.gate WHERE id = move_id AND state = 'away');
