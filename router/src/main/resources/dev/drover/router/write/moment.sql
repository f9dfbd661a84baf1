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
