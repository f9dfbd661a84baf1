-- Keeps foreign keys to reference tables off the rows that a shard holds for a move without owning them.
--
-- Such a copy lags behind its owner's row. Checked against it, a delete would fail for a child that is gone; and a
-- cascade would destroy the copy of a child that has meanwhile been given another parent. So before a reference row
-- changes, the copies that refer to it are taken out, and at the commit they are put back as they were. The owner
-- checks and cascades, and the move's stream brings the result.

CREATE UNLOGGED TABLE drover.set_aside (
    id       uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    relation regclass NOT NULL,
    images   text[] NOT NULL,
    due      boolean NOT NULL DEFAULT false
);

CREATE FUNCTION drover.holds_moving_slots() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM drover.moving_slots);
END $$;

CREATE FUNCTION drover.unowned_slots(keyspace int) RETURNS int4multirange LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(range_agg(m.slots), '{}')
           - (k.owned - coalesce(range_agg(m.slots) FILTER (WHERE m.armed), '{}'))
           - coalesce(range_agg(m.slots) FILTER (WHERE m.armed AND g.state <> 'away'), '{}')
    FROM drover.guarded_keyspace k JOIN drover.moving_slots m ON m.keyspace_id = k.id JOIN drover.gate g ON g.id = m.id
    WHERE k.id = keyspace GROUP BY k.id);

-- Before copies are deleted. Returns the slots of those that may be, and keeps a cutover from making them this shard's own
-- rows until the transaction ends. Just after a cutover the old owner's changes still stream to the new one, until the
-- mover disarms its gate.
CREATE FUNCTION drover.hold_copies(keyspace int) RETURNS int4multirange LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '60 s';
BEGIN
    WHILE EXISTS (
        SELECT FROM drover.moving_slots m JOIN drover.gate g USING (id)
        WHERE keyspace_id = keyspace AND armed AND state = 'away' AND term > armed_term)
    LOOP
        IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') OR clock_timestamp() > deadline THEN
            RAISE serialization_failure USING MESSAGE = 'could not serialize access due to a concurrent move';
        END IF;
        PERFORM pg_sleep(0.005);
    END LOOP;
    PERFORM FROM drover.gate
    WHERE state = 'away' AND id IN (SELECT id FROM drover.moving_slots WHERE keyspace_id = keyspace) FOR SHARE;
    RETURN coalesce(drover.unowned_slots(keyspace), '{}');
END $$;

CREATE FUNCTION drover.set_copies_aside() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    child record;
    places text[];
BEGIN
    FOR child IN
        SELECT t.relation, t.keyspace_id, drover.rows_in(t.relation, unowned, 't.') AS is_copy,
               string_agg(format('t.%I OPERATOR(%s.%s) ($1).%I', own.attname, oprnamespace::regnamespace, oprname, parent.attname), ' AND ') AS refers,
               string_agg(format('format(''%%L'', ($1).%1$I) = format(''%%L'', ($2).%1$I)', parent.attname), ' AND ') AS stays
        FROM pg_constraint f
        JOIN drover.guarded_table t ON t.relation = f.conrelid
        JOIN pg_class c ON c.oid = f.conrelid AND c.relkind = 'r'
        CROSS JOIN drover.unowned_slots(t.keyspace_id) unowned
        CROSS JOIN unnest(f.conkey, f.confkey, f.conffeqop) pair (referring, referenced, operator)
        JOIN pg_attribute own ON (own.attrelid, own.attnum) = (f.conrelid, referring)
        JOIN pg_attribute parent ON (parent.attrelid, parent.attnum) = (f.confrelid, referenced)
        JOIN pg_operator o ON o.oid = operator
        WHERE f.contype = 'f' AND NOT isempty(unowned)
          AND f.confrelid IN (SELECT TG_RELID UNION SELECT relid::oid FROM pg_partition_ancestors(TG_RELID))
        GROUP BY f.oid, t.relation, t.keyspace_id, unowned
    LOOP
        PERFORM drover.require_safe_planning(format('change table %s during this move', TG_RELID::regclass), child.relation);
        EXECUTE format('SELECT array_agg(t.ctid::text) FROM ONLY %s t WHERE NOT ($3 AND %s) AND %s AND %s',
            child.relation, child.stays, child.refers, child.is_copy)
        INTO places USING OLD, coalesce(NEW, OLD), TG_OP = 'UPDATE';
        CONTINUE WHEN places IS NULL;
        places := drover.change_as_owner(child.relation, format(
            'DELETE FROM ONLY %s t WHERE t.ctid = ANY ($1::tid[]) AND %s RETURNING format(''%%s'', t.*)',
            child.relation, drover.rows_in(child.relation, drover.hold_copies(child.keyspace_id), 't.')), places);
        -- The client may have said SET CONSTRAINTS ALL IMMEDIATE.
        SET CONSTRAINTS drover.copies_are_put_back DEFERRED;
        INSERT INTO drover.set_aside (relation, images) SELECT child.relation, places WHERE places IS NOT NULL;
    END LOOP;
    RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
END $$;

-- It fires twice, so that the copies come back after any deferred foreign key has been checked.
CREATE FUNCTION drover.put_copies_back() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF NOT NEW.due THEN
        SET CONSTRAINTS drover.copies_are_put_back DEFERRED;
        UPDATE drover.set_aside SET due = true WHERE id = NEW.id;
        RETURN NULL;
    END IF;
    PERFORM drover.change_as_owner(NEW.relation, format(
        'INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM unnest(%3$s) RETURNING NULL::text',
        NEW.relation, drover.copied_columns(NEW.relation), drover.rows_of_images_sql(NEW.relation, 'SELECT unnest($1)')), NEW.images);
    DELETE FROM drover.set_aside WHERE id = NEW.id;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER copies_are_put_back AFTER INSERT OR UPDATE ON drover.set_aside
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION drover.put_copies_back();

REVOKE EXECUTE ON FUNCTION drover.hold_copies, drover.put_copies_back FROM PUBLIC;
