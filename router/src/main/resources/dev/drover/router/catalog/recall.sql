-- What each shard does while a table's rows come back to the home shard. It runs as the table's owner.

-- Drops the foreign keys among these tables, and returns the SQL that adds them again.
CREATE FUNCTION drover.suspend_foreign_keys(tables regclass[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    drops text;
    additions text;
BEGIN
    SELECT string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I;', child, conname), ' '),
           string_agg(format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L;',
               child, conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint')), ' ' ORDER BY oid)
    INTO drops, additions
    FROM pg_constraint, CAST(conrelid AS regclass) child
    WHERE contype = 'f' AND conparentid = 0 AND conrelid = ANY (tables) AND confrelid = ANY (tables);
    EXECUTE coalesce(drops, '');
    RETURN additions;
END $$;

-- PostgreSQL alters no table that has checks pending, so this runs them now.
CREATE FUNCTION drover.check_deferred(tables regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pending record;
BEGIN
    FOR pending IN
        SELECT format('%s.%I', connamespace::regnamespace, conname) AS name, condeferred FROM pg_constraint
        WHERE condeferrable AND (conrelid = ANY (tables) OR confrelid = ANY (tables))
    LOOP
        EXECUTE format('SET CONSTRAINTS %s IMMEDIATE', pending.name);
        IF pending.condeferred THEN
            EXECUTE format('SET CONSTRAINTS %s DEFERRED', pending.name);
        END IF;
    END LOOP;
END $$;

-- A call leaves its request in a setting of the transaction, from which the router takes it.
CREATE FUNCTION drover.request_recall(relation regclass, members oid[], key_column text, partner regclass, alone boolean)
RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT set_config('drover.recalls', (coalesce(nullif(current_setting('drover.recalls', true), ''), '[]')::jsonb
        || jsonb_build_object('table', relation::oid::int4, 'members', members::int4[], 'keyColumn', key_column,
            'partner', partner::oid::int4, 'alone', alone))::text, true);
END;

CREATE FUNCTION drover.take_recalls() RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    recalls pg_catalog.text := pg_catalog.current_setting('drover.recalls', true);
BEGIN
    IF recalls OPERATOR(pg_catalog.<>) '' THEN
        PERFORM pg_catalog.set_config('drover.recalls', '', true);
        RETURN recalls;
    END IF;
    RETURN '[]';
END $$;
