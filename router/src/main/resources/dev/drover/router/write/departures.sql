-- The row versions that changes of key have deleted here, to insert them on another shard. Statements that ran meanwhile
-- look here to tell such a row from one that is gone for good. It is logged because a prepared transaction outlives a crash.
CREATE TABLE drover.departure (
    mover xid8 NOT NULL,
    leaf  oid NOT NULL,
    place tid NOT NULL
);
CREATE INDEX ON drover.departure (mover);

-- The table, and all that it is a partition or a child of.
CREATE FUNCTION drover.lineage(leaf oid) RETURNS SETOF oid LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE line (member) AS (SELECT leaf UNION SELECT inhparent FROM pg_inherits JOIN line ON inhrelid = member)
    SELECT member FROM line;
END;

CREATE FUNCTION drover.caller_may(leaf oid, privilege text) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM drover.lineage(leaf) AS member WHERE has_table_privilege(drover.caller(), member, privilege));

CREATE FUNCTION drover.record_departure(leaf oid, place tid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    -- A transaction's first departure clears those that every snapshot shows. Above read committed that could fail it.
    IF current_setting('transaction_isolation') IN ('read committed', 'read uncommitted')
        AND NOT EXISTS (SELECT FROM drover.departure WHERE mover = pg_current_xact_id())
    THEN
        DELETE FROM drover.departure WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM drover.departure
            WHERE mover < pg_snapshot_xmin(pg_current_snapshot())
              AND age(mover::xid) > (SELECT max(age(backend_xmin)) FROM pg_stat_activity)
            FOR UPDATE SKIP LOCKED));
    END IF;
    INSERT INTO drover.departure VALUES (pg_current_xact_id(), leaf, place);
END $$;
REVOKE EXECUTE ON FUNCTION drover.record_departure FROM PUBLIC;

CREATE FUNCTION drover.note_departure(leaf oid, place tid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT has_table_privilege(drover.caller(), leaf, 'DELETE') AND NOT drover.caller_may(leaf, 'DELETE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for table %s', leaf::regclass);
    END IF;
    PERFORM drover.record_departure(leaf, place);
    RETURN true;
END $$;

-- For each of the tables, by its number, from which others have moved rows since the snapshot: how many, and a VALUES list
-- of their tableoid and ctid. There is no list if it would be long, or if the caller may not read those columns.
CREATE FUNCTION drover.departures_since(since pg_snapshot, tables text[]) RETURNS TABLE (number bigint, total bigint, places text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM drover.departure WHERE mover >= pg_snapshot_xmin(since)) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH recent AS (
        SELECT leaf, count(*) AS departed, array_agg(place) AS tids FROM drover.departure
        WHERE mover >= pg_snapshot_xmin(since) AND NOT pg_visible_in_snapshot(mover, since)
          AND mover IS DISTINCT FROM pg_current_xact_id_if_assigned()
        GROUP BY leaf)
    SELECT asked.n, sum(departed)::bigint,
           CASE WHEN sum(departed) <= 10000 AND has_table_privilege(drover.caller(), c.oid, 'SELECT') THEN
               'VALUES ' || string_agg((
                   SELECT string_agg(format('(%L::pg_catalog.oid, %L::pg_catalog.tid)', leaf, one), ', ')
                   FROM unnest(tids[:10000]) AS one), ', ')
           END
    FROM recent CROSS JOIN LATERAL drover.lineage(leaf) AS member
    JOIN pg_class c ON c.oid = member JOIN pg_namespace s ON s.oid = c.relnamespace
    JOIN unnest(tables) WITH ORDINALITY AS asked (name, n) ON parse_ident(asked.name) = ARRAY[s.nspname, c.relname]::text[] COLLATE "default"
    GROUP BY asked.n, c.oid;
END $$;
