-- A materialized view can be filled only by its own query, and on the home shard that sees one shard's rows. So a view
-- over distributed tables gets a second branch, which yields the rows that a router has gathered for this refresh.

CREATE UNLOGGED TABLE drover.gathered_batches (
    xact xid8 NOT NULL DEFAULT pg_current_xact_id(),
    position bigint NOT NULL DEFAULT drover.next_position(),
    role name NOT NULL,
    rows jsonb,
    PRIMARY KEY (xact, position)
);
REVOKE ALL ON drover.gathered_batches FROM PUBLIC;

-- A refresh runs as the view's owner, so nobody else can feed it. A batch of no rows shows as one null.
CREATE VIEW drover.gathered_rows WITH (security_barrier) AS
SELECT cells FROM (
    SELECT rows FROM drover.gathered_batches
    WHERE xact = pg_current_xact_id_if_assigned() AND role = current_user ORDER BY position
) batches LEFT JOIN LATERAL jsonb_array_elements(rows) cells ON true;

CREATE FUNCTION drover.gather_rows(rows jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE relkind = 'm' AND relowner = drover.caller()) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be owner of a materialized view';
    END IF;
    -- The view reads these rows from text, under the session's settings.
    IF NOT current_setting('array_nulls')::boolean OR current_setting('xmloption') <> 'content' THEN
        PERFORM drover.refuse(
            'fill a materialized view from several shards with these settings',
            'With array_nulls off or xmloption set to document, values could change on their way.',
            'Set array_nulls to on and xmloption to content for this statement.');
    END IF;
    INSERT INTO drover.gathered_batches (role, rows) VALUES (pg_get_userbyid(drover.caller()), rows);
END $$;

CREATE FUNCTION drover.forget_gathered_rows() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM drover.gathered_batches WHERE xact = pg_current_xact_id_if_assigned()
$$;

-- The query with which to make a view again, so that it can be refreshed over several shards.
CREATE FUNCTION drover.gathering_definition(view regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format(
        'SELECT * FROM (%s) drover_definition WHERE NOT EXISTS (SELECT FROM drover.gathered_rows) '
        'UNION ALL SELECT %s FROM drover.gathered_rows WHERE cells IS NOT NULL',
        rtrim(pg_get_viewdef(view), ';'),
        string_agg(format('pg_catalog.jsonb_array_element_text(cells, %s)::%s', attnum - 1, format_type(atttypid, atttypmod))
            || CASE WHEN attcollation <> 0 THEN ' COLLATE ' || attcollation::regcollation ELSE '' END, ', ' ORDER BY attnum))
    FROM pg_attribute WHERE attrelid = view AND attnum > 0
$$;

GRANT SELECT ON drover.gathered_rows TO PUBLIC;
GRANT EXECUTE ON FUNCTION drover.gather_rows, drover.forget_gathered_rows, drover.gathering_definition TO PUBLIC;
