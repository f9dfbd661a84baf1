-- Keeps the copies of reference tables equal. Triggers on the home shard record each changed row. After the statement
-- the router takes the record and applies it on every other shard, in the same transaction (reference-copies.sql).

-- A router may have no more than its client's login, so the record travels sealed: nobody on the way can read it, and a
-- shard applies only what the home shard has recorded.

-- No row of these three tables outlives its transaction.
CREATE UNLOGGED TABLE drover.reference_changes (
    xact xid8 NOT NULL DEFAULT pg_current_xact_id(),
    position bigint NOT NULL DEFAULT drover.next_position(),
    relation oid NOT NULL,
    -- With neither image, the table was truncated.
    old_image text,
    new_image text,
    old_place tid,
    new_place tid,
    PRIMARY KEY (xact, position)
);
CREATE UNLOGGED TABLE drover.reference_debts (
    xact xid8 PRIMARY KEY DEFAULT pg_current_xact_id(),
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    relation text NOT NULL
);
CREATE UNLOGGED TABLE drover.reference_deliveries (xact xid8 PRIMARY KEY DEFAULT pg_current_xact_id());

CREATE FUNCTION drover.refuse_uncarried() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM drover.reference_debts WHERE xact = NEW.xact AND id = NEW.id) THEN
        RETURN NULL;
    ELSIF drover.is_fired_by_code() THEN
        SET CONSTRAINTS drover.reference_debt_is_paid DEFERRED;
        DELETE FROM drover.reference_debts WHERE xact = NEW.xact;
        INSERT INTO drover.reference_debts SELECT NEW.*;
    ELSE
        RAISE feature_not_supported USING
            MESSAGE = format('Drover can''t commit a change to reference table %s that no router carried', NEW.relation),
            DETAIL = 'The table''s copies on the other shards would differ from this one.',
            HINT = 'Write to reference tables through a router.';
    END IF;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER reference_debt_is_paid AFTER INSERT ON drover.reference_debts
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION drover.refuse_uncarried();
ALTER TABLE drover.reference_debts ENABLE ALWAYS TRIGGER reference_debt_is_paid;

-- Images are made by format() and not by a cast, because a table's owner can define the cast.
CREATE FUNCTION drover.record_reference_change() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF pg_sequence_last_value('drover.reference_log_switch') = 1 THEN
        INSERT INTO drover.reference_log
        SELECT TG_RELID, format('%s', OLD), -1 WHERE TG_OP IN ('UPDATE', 'DELETE')
        UNION ALL SELECT TG_RELID, format('%s', NEW), 1 WHERE TG_OP IN ('INSERT', 'UPDATE')
        UNION ALL SELECT TG_RELID, NULL, 0 WHERE TG_OP = 'TRUNCATE';
    END IF;
    IF NOT EXISTS (SELECT FROM drover.reference_debts WHERE xact = pg_current_xact_id()) THEN
        IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
            -- Adding a shard updates this row, so a snapshot from before that fails here.
            PERFORM FROM drover.shard WHERE id = 0 FOR SHARE;
        END IF;
        IF (SELECT count(*) FROM drover.shard) = 1 THEN
            RETURN NULL;
        END IF;
        -- The client may have said SET CONSTRAINTS ALL IMMEDIATE, which would leave the router no turn.
        SET CONSTRAINTS drover.reference_debt_is_paid DEFERRED;
        INSERT INTO drover.reference_debts (relation) VALUES (TG_RELID::regclass::text);
    END IF;
    CASE TG_OP
    WHEN 'INSERT' THEN
        INSERT INTO drover.reference_changes (relation, new_image, new_place)
        VALUES (TG_RELID, format('%s', NEW), NEW.ctid);
    WHEN 'UPDATE' THEN
        INSERT INTO drover.reference_changes (relation, old_image, old_place, new_image, new_place)
        VALUES (TG_RELID, format('%s', OLD), OLD.ctid, format('%s', NEW), NEW.ctid);
    WHEN 'DELETE' THEN
        INSERT INTO drover.reference_changes (relation, old_image, old_place)
        VALUES (TG_RELID, format('%s', OLD), OLD.ctid);
    ELSE
        DELETE FROM drover.reference_changes WHERE xact = pg_current_xact_id() AND relation = TG_RELID;
        INSERT INTO drover.reference_changes (relation) VALUES (TG_RELID);
    END CASE;
    RETURN NULL;
END $$;

-- The tables that hold a reference table's rows: itself, or its partitions.
CREATE FUNCTION drover.reference_leaves(root regclass) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid::regclass FROM pg_class
    WHERE relkind = 'r' AND oid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root))
$$;

-- The transaction's id, or NULL if there is nothing to carry.
CREATE FUNCTION drover.pending_reference_changes() RETURNS xid8
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_current_xact_id_if_assigned() IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT xact FROM drover.reference_debts WHERE xact = pg_current_xact_id());
END $$;

-- Hands over each row's first and last image, in parcels of about a megabyte. Triggers don't fire in the order of the
-- changes when they nest, so a row's versions are linked by their places. receivers gives, by the id of each other
-- shard, the one transaction there in which the parcels are valid.
CREATE FUNCTION drover.take_reference_changes(receivers jsonb) RETURNS SETOF bytea
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
BEGIN
    IF NOT drover.is_home() THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the home shard records changes of reference tables';
    ELSIF current_query() !~ '^SELECT drover[.]take_reference_changes[(]''[^'']*''[)]$' THEN
        -- A router refuses this statement to its clients, but can't see into all the code that they run.
        RAISE insufficient_privilege USING MESSAGE = 'only a router can carry the changes of a reference table';
    ELSIF EXISTS (SELECT FROM drover.shard FULL JOIN jsonb_object_keys(receivers) receiver ON receiver = id::text
                  WHERE id IS DISTINCT FROM 0 AND num_nulls(id, receiver) > 0) THEN
        RAISE serialization_failure USING MESSAGE = 'could not serialize access due to a concurrent change of shards';
    ELSIF (SELECT sum(coalesce(octet_length(old_image), 0) + coalesce(octet_length(new_image), 0))
           FROM drover.reference_changes WHERE xact = pg_current_xact_id()) > 256 * 1024 * 1024
    THEN
        -- Each other shard applies them in one statement, which takes ten times their size in memory.
        RAISE program_limit_exceeded USING MESSAGE = 'one statement can change at most 256 MB of rows in reference tables',
            HINT = 'Change them in several statements, which may share a transaction.';
    END IF;
    DELETE FROM drover.reference_debts WHERE xact = pg_current_xact_id();
    RETURN QUERY
    WITH RECURSIVE taken AS (
        DELETE FROM drover.reference_changes WHERE xact = pg_current_xact_id() RETURNING *
    ), linked AS (
        SELECT c.*, earlier.position AS follows
        FROM taken c LEFT JOIN taken earlier ON earlier.relation = c.relation AND earlier.new_place = c.old_place
    ), chain AS (
        SELECT position AS first, position AS last, 0 AS steps FROM linked WHERE follows IS NULL
        UNION ALL
        SELECT chain.first, linked.position, steps + 1 FROM chain JOIN linked ON linked.follows = chain.last
    ), net AS (
        SELECT z.position, json_build_array(a.relation::regclass::text, a.old_image, z.new_image) AS change
        FROM (SELECT DISTINCT ON (first) first, last FROM chain ORDER BY first, steps DESC) ends
        JOIN taken a ON a.position = ends.first
        JOIN taken z ON z.position = ends.last
        WHERE a.new_image IS NULL OR a.old_image IS NOT NULL OR z.new_image IS NOT NULL
    )
    SELECT drover.seal('parcel', convert_to(
        json_build_object('receivers', receivers, 'changes', json_agg(change ORDER BY position))::text, 'UTF8'))
    FROM (SELECT *, sum(octet_length(change::text)) OVER (ORDER BY position) / 1048576 AS parcel FROM net) sized
    GROUP BY parcel ORDER BY parcel;
END $$;

REVOKE ALL ON drover.reference_changes, drover.reference_debts, drover.reference_deliveries FROM PUBLIC;
REVOKE ALL ON FUNCTION drover.refuse_uncarried FROM PUBLIC;
GRANT EXECUTE ON FUNCTION drover.pending_reference_changes, drover.take_reference_changes, drover.reference_leaves,
    drover.record_reference_change TO PUBLIC;
