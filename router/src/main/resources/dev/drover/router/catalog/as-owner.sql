-- Changing a table runs its owner's code, such as checks and index expressions, which must not have the admin's rights.
-- So a function does it that belongs to the owner, and that no other transaction sees.

-- Returns the mode that it replaces.
CREATE FUNCTION drover.switch_triggers(mode text) RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    before text := current_setting('session_replication_role');
BEGIN
    PERFORM set_config('session_replication_role', mode, true);
    RETURN before;
END $$;

-- Makes a function beside the table, and returns its name. The caller drops it. The statement's names are resolved here,
-- where no user's function can stand in for one; the table's schema is on the path only for the owner's code.
CREATE FUNCTION drover.lend_function(leaf regclass, runs_as regrole, parameters text, result text, statement text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schema regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = leaf);
    name text := format('%s.drover_carrier_%s_%s', schema, leaf::oid, pg_current_xact_id());
    signature text := format('%s(%s)', name, parameters);
    grantees text;
BEGIN
    EXECUTE format('CREATE FUNCTION %s RETURNS %s LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, %s, pg_temp '
        'SET row_security = on SET constraint_exclusion = off BEGIN ATOMIC %s; END', signature, result, schema, statement);
    -- The admin's default privileges may have given it to others.
    SELECT string_agg(', ' || grantee::regrole, '') INTO grantees FROM pg_proc, aclexplode(proacl)
    WHERE oid = signature::regprocedure AND grantee NOT IN (0, proowner);
    EXECUTE format('REVOKE ALL ON FUNCTION %1$s FROM PUBLIC%2$s; ALTER FUNCTION %1$s OWNER TO %3$s', signature, grantees, runs_as);
    RETURN name;
END $$;

-- Runs a statement that takes the images as $1 and returns a text for each row. Triggers stay silent.
CREATE FUNCTION drover.change_as_owner(relation regclass, statement text, images text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    mode text := drover.switch_triggers('replica');
    runner text := drover.lend_function(relation, (SELECT relowner FROM pg_class WHERE oid = relation), 'text[]', 'text[]',
        format('WITH changed (image) AS (%s) SELECT array_agg(image) FROM changed', statement));
    answer text[];
BEGIN
    EXECUTE format('SELECT %s($1)', runner) INTO answer USING images;
    EXECUTE format('DROP FUNCTION %s(text[])', runner);
    PERFORM drover.switch_triggers(mode);
    RETURN answer;
END $$;

-- An array of a table's rows, from a query for their images. A cast from text could be one that the owner has defined.
CREATE FUNCTION drover.rows_of_images_sql(leaf regclass, images text) RETURNS text LANGUAGE sql STABLE
RETURN format('ARRAY(SELECT read.value FROM (%s) given (image), jsonb_to_record(jsonb_build_object(''value'', image)) read (value %s))',
    images, leaf);

REVOKE EXECUTE ON FUNCTION drover.switch_triggers, drover.lend_function, drover.change_as_owner FROM PUBLIC;
