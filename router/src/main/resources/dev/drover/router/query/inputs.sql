-- What a shard needs to send one step's rows to the next. These functions run with the caller's rights.

-- Text that reads back as the same value, whatever the session's output settings are.
CREATE FUNCTION drover.exact_text(value anyelement) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET extra_float_digits = 3 SET DateStyle = 'ISO' SET IntervalStyle = 'iso_8601'
AS 'SELECT pg_catalog.concat(value)';

-- The value of such text, in the sample's type, whatever the session's input settings are.
CREATE FUNCTION drover.exact_value(value text, sample anyelement) RETURNS anyelement
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET array_nulls = on SET xmloption = content
AS $$
BEGIN
    IF value IS NOT NULL THEN
        sample := value;
    END IF;
    RETURN sample;
END
$$;

-- The chunks of an input that the router has left in cursors: name_0 holds their number, and name_1 and so on one row
-- of arrays each. Unlike a temporary table, cursors suit a transaction that is read-only or will be prepared, and a
-- query can be bound, and so take its snapshot, before they exist.
CREATE FUNCTION drover.input_chunks(name text) RETURNS SETOF record
LANGUAGE plpgsql STABLE STRICT ROWS 100
AS $$
DECLARE
    holder pg_catalog.refcursor := pg_catalog.concat(name, '_0');
    chunks integer;
    chunk record;
BEGIN
    FETCH FIRST FROM holder INTO chunks;
    FOR place IN 1 .. chunks LOOP
        holder := pg_catalog.concat(name, '_', place);
        FETCH FIRST FROM holder INTO chunk;
        RETURN NEXT chunk;
    END LOOP;
END
$$;

GRANT EXECUTE ON FUNCTION drover.exact_text(anyelement), drover.exact_value(text, anyelement),
    drover.input_chunks(text) TO PUBLIC;
