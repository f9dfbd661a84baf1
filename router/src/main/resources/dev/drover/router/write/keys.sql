-- What a router asks PostgreSQL about keys that it can't work out itself.

-- The text of a key as it would be stored, or NULL if its type doesn't accept it.
CREATE FUNCTION drover.stored_key(spelling bytea, encoding name, type text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stored text;
BEGIN
    -- The first cast admits nothing but a type's name.
    PERFORM type::regtype;
    EXECUTE format('SELECT drover.spelling(CAST($1 AS %s))', type) INTO stored USING convert_from(spelling, encoding);
    RETURN stored;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;

-- PostgreSQL draws an identity for anyone who may insert, but nextval() wants a right on the sequence.
CREATE FUNCTION drover.next_identity(target regclass, identity_column text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT has_any_column_privilege(coalesce(nullif(current_setting('role'), 'none'), session_user), target, 'INSERT')
        OR NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = target AND attname = identity_column AND attidentity <> '')
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for table %s', (SELECT relname FROM pg_class WHERE oid = target));
    END IF;
    RETURN nextval(pg_get_serial_sequence(target::text, identity_column));
END $$;

GRANT EXECUTE ON FUNCTION drover.stored_key, drover.next_identity TO PUBLIC;
