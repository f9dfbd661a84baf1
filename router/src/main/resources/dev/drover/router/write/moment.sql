-- Lets the later steps of a read-committed statement read in the snapshot that it began with. A STABLE function shares
-- the snapshot of the query that calls it, and so does a cursor that it opens. The router binds a query that calls
-- open_asked once for each row, and fetches one row whenever it has something to ask. All runs with the caller's rights.

CREATE FUNCTION drover.open_asked(turn integer) RETURNS void
LANGUAGE plpgsql STABLE SET cursor_tuple_fraction = 1 SET array_nulls = on SET xmloption = content AS $$
DECLARE
    question pg_catalog.refcursor := 'drover_question';
    answer pg_catalog.refcursor;
    query pg_catalog.text;
BEGIN
    FETCH question INTO answer, query;
    OPEN answer NO SCROLL FOR EXECUTE query;
END $$;

-- SQL for a parameter's value.
CREATE FUNCTION drover.as_constant(value anyelement) RETURNS text LANGUAGE sql STABLE
AS $$SELECT pg_catalog.format('(%L::%s)', drover.exact_text(value), pg_catalog.format_type(pg_catalog.pg_typeof(value), -1))$$;

-- Where the latest version of a row is; or the given place, if there is no later one. PostgreSQL wants the right to read
-- the very partition, which a role that reads through the parent lacks.
CREATE FUNCTION drover.latest_in_partition(leaf regclass, place tid) RETURNS tid
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT currtid2(leaf::text, place) WHERE drover.caller_may(leaf, 'SELECT')
$$;

-- Fails if another transaction has given one of these row versions a successor with another key. A write that went by
-- their keys has missed that row. The key is an expression over "t". Being volatile, this sees the latest commits.
CREATE FUNCTION drover.require_same_keys(target regclass, key text, leaves oid[], places tid[], keys text[]) RETURNS void
LANGUAGE plpgsql STRICT AS $$
DECLARE
    changed boolean;
BEGIN
    EXECUTE pg_catalog.format($query$
        WITH listed AS MATERIALIZED (
            SELECT leaf, key, CASE WHEN pg_catalog.has_table_privilege(leaf, 'SELECT')
                THEN pg_catalog.currtid2(leaf::pg_catalog.regclass::pg_catalog.text, place)
                ELSE drover.latest_in_partition(leaf, place) END AS latest
            FROM ROWS FROM (pg_catalog.unnest($1), pg_catalog.unnest($2), pg_catalog.unnest($3)) AS given (leaf, place, key))
        SELECT EXISTS (
            SELECT FROM listed, LATERAL (
                SELECT %s AS key, t.xmin AS writer FROM %s t WHERE t.ctid = listed.latest AND t.tableoid = listed.leaf OFFSET 0) now
            WHERE CASE WHEN now.key COLLATE pg_catalog."C" <> listed.key THEN NOT drover.is_own_xid(now.writer) END)
        $query$, key, target) INTO changed USING leaves, places, keys;
    IF changed THEN
        RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update',
            DETAIL = pg_catalog.format('The write runs in several steps, and another transaction has changed the primary key of a row of %s.', target),
            HINT = 'The transaction might succeed if retried.';
    END IF;
END $$;

-- For the xmin of a recent row that the caller sees. Its own transaction may have written that under any savepoint.
CREATE FUNCTION drover.is_own_xid(writer xid) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_catalog.pg_xact_status(
        (near + ((writer::pg_catalog.text::pg_catalog.int8 - near + 2147483648) & 4294967295) - 2147483648)::pg_catalog.text::pg_catalog.xid8) = 'in progress'
    FROM (SELECT pg_catalog.pg_snapshot_xmax(pg_catalog.pg_current_snapshot())::pg_catalog.text::pg_catalog.int8) AS snapshot (near)
$$;
