-- Replica identity. A publication's row filter may use only its columns, or else the users' UPDATEs fail. A table whose
-- own won't do is lent another until its moves are over.

CREATE TABLE drover.lent_identity (
    relation     regclass PRIMARY KEY,
    own          "char" NOT NULL,
    own_index    regclass,
    lent         "char" NOT NULL
);

CREATE FUNCTION drover.placing_columns(t regclass) RETURNS name[] LANGUAGE sql STABLE
RETURN drover.guarded_column(t) || array_remove(ARRAY[drover.split_column(t)], NULL);

-- The indexes that could be a replica identity.
CREATE VIEW drover.identifying_index AS
SELECT indrelid::regclass AS relation, indexrelid::regclass AS index, indisprimary, indisreplident, names,
       drover.placing_columns(indrelid) <@ names AS has_key
FROM pg_index, LATERAL (
    SELECT array_agg(attname ORDER BY place), bool_and(attnotnull AND attgenerated = '')
    FROM generate_series(0, indnkeyatts - 1) place JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[place])
) c (names, plain)
WHERE indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND plain
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = indrelid AND condeferrable);

-- From 18 on, updates fail over a generated column that isn't published. Without a primary key, whole rows are compared.
CREATE FUNCTION drover.full_identity_works(t regclass) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('server_version_num')::int >= 180000
        AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = t AND attgenerated <> '' AND NOT attisdropped)
    THEN
        RETURN false;
    ELSIF NOT EXISTS (SELECT FROM drover.identifying_index WHERE relation = t AND indisprimary) THEN
        EXECUTE format('SELECT DISTINCT * FROM ONLY %s LIMIT 0', t);
    END IF;
    RETURN true;
EXCEPTION WHEN undefined_function THEN
    RETURN false;
END $$;

CREATE FUNCTION drover.identity_fits(t regclass) RETURNS boolean LANGUAGE sql
RETURN (
    SELECT CASE relreplident WHEN 'f' THEN drover.full_identity_works(t) ELSE EXISTS (
        SELECT FROM drover.identifying_index WHERE relation = t AND has_key
        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) END
    FROM pg_class WHERE oid = t);

-- The columns of a unique index that has to be built first, if one has to and can be.
CREATE FUNCTION drover.identity_columns(t regclass) RETURNS text LANGUAGE sql
RETURN (
    SELECT (SELECT string_agg(quote_ident(name), ', ')
            FROM unnest(names || ARRAY(SELECT unnest(drover.placing_columns(t)) EXCEPT SELECT unnest(names))) name)
    FROM drover.identifying_index
    WHERE relation = t AND NOT drover.identity_fits(t)
      AND NOT EXISTS (SELECT FROM drover.identifying_index WHERE relation = t AND has_key)
      AND (SELECT attnotnull FROM pg_attribute WHERE attrelid = t AND attname = drover.guarded_column(t))
    ORDER BY indisprimary DESC, names LIMIT 1);

-- What follows REPLICA IDENTITY, of what the table has now.
CREATE FUNCTION drover.best_identity(t regclass) RETURNS text LANGUAGE sql
RETURN coalesce(
    (SELECT format('USING INDEX %I', relname) FROM drover.identifying_index JOIN pg_class c ON c.oid = index
     WHERE relation = t AND has_key ORDER BY indisprimary DESC, names LIMIT 1),
    CASE WHEN drover.full_identity_works(t) THEN 'FULL' END);

CREATE FUNCTION drover.built_identity(t regclass) RETURNS SETOF regclass LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT indexrelid::regclass FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    WHERE indrelid = t AND starts_with(relname, 'drover_identity_');
END;

-- Statements, each to be run by itself.
CREATE FUNCTION drover.identity_builds(t regclass) RETURNS SETOF text LANGUAGE sql SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT statement FROM drover.identity_columns(t) columns, LATERAL (
        SELECT 1, format('DROP INDEX CONCURRENTLY %s', unfinished) FROM drover.built_identity(t) unfinished
        UNION ALL
        SELECT 2, format('CREATE UNIQUE INDEX CONCURRENTLY drover_identity_%s ON %s (%s)', t::oid, t, columns)) s (place, statement)
    WHERE columns IS NOT NULL ORDER BY place;
END;

-- The transactions that use a table, but for vacuum; given an earlier answer, those of it that remain.
CREATE FUNCTION drover.table_users(t oid, earlier text[]) RETURNS text[] LANGUAGE sql
RETURN ARRAY(
    SELECT DISTINCT virtualtransaction FROM pg_locks
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND relation = t AND granted
      AND mode NOT IN ('ShareUpdateExclusiveLock', 'SIReadLock') AND (earlier IS NULL OR virtualtransaction = ANY (earlier)));

-- Waiting for the first lock holds up no writer, and makes autovacuum give way.
CREATE FUNCTION drover.lock_briefly(t regclass, wait_millis int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1500ms' AS $$
BEGIN
    EXECUTE format('LOCK ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', t);
    PERFORM set_config('lock_timeout', wait_millis::text, true);
    EXECUTE format('LOCK ONLY %s IN ACCESS EXCLUSIVE MODE', t);
END $$;

CREATE FUNCTION drover.lend_identity(t regclass, wait_millis int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    best text := drover.best_identity(t);
BEGIN
    IF drover.identity_fits(t) OR best IS NULL THEN
        RETURN;
    END IF;
    PERFORM drover.lock_briefly(t, wait_millis);
    INSERT INTO drover.lent_identity
    SELECT t, relreplident, (SELECT indexrelid FROM pg_index WHERE indrelid = t AND indisreplident),
           CASE best WHEN 'FULL' THEN 'f' ELSE 'i' END
    FROM pg_class WHERE oid = t
    ON CONFLICT (relation) DO UPDATE SET lent = excluded.lent;
    EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY %s', t, best);
END $$;

-- Under FULL a subscriber finds a row by its primary key alone. If that lacks the shard key and the copy is gone, it may
-- find a row that this shard owns, which has taken the same id since. So a trigger keeps each stream to its own slots.
CREATE FUNCTION drover.stream_may_stray(t regclass) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM pg_class c JOIN pg_index ON indrelid = c.oid AND indisprimary
    JOIN pg_attribute ON attrelid = c.oid AND attname = drover.guarded_column(t)
    WHERE c.oid = t AND relreplident = 'f' AND attnum <> ALL ((indkey::int2[])[0:indnkeyatts - 1])
      AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t AND tgname = 'drover_stream' AND tgenabled = 'R'));

-- A worker serves one subscription all its life, and so can keep the test in a setting. Anyone can make that setting, so
-- this must have no rights but its caller's, who is the admin in a worker.
CREATE FUNCTION drover.skip_stray_change() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    setting text := 'drover.stream_test_' || TG_RELID;
    test text := nullif(current_setting(setting, true), '');
    is_copy boolean;
BEGIN
    IF test IS NULL THEN
        test := set_config(setting, coalesce((
            SELECT drover.rows_in(TG_RELID, slots, '($1).') FROM drover.moving_slots, drover.stream_subscription
            WHERE pid = pg_backend_pid() AND stream ~ format('^drover_move_%s(_back)?$', id)), 'true'), false);
    END IF;
    EXECUTE 'SELECT ' || test INTO is_copy USING OLD;
    IF is_copy THEN
        RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    END IF;
    RETURN NULL;
END $$;

-- Only a subscription's worker runs no query.
CREATE FUNCTION drover.confine_stream(t regclass, wait_millis int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.lock_briefly(t, wait_millis);
    EXECUTE format('CREATE OR REPLACE TRIGGER drover_stream BEFORE UPDATE OR DELETE ON %1$s FOR EACH ROW '
        'WHEN (current_query() IS NULL) EXECUTE FUNCTION drover.skip_stray_change(); '
        'ALTER TABLE ONLY %1$s ENABLE REPLICA TRIGGER drover_stream', t);
END $$;

-- An identity that the user has set meanwhile stays.
CREATE FUNCTION drover.restore_identity(t regclass, wait_millis int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    loan drover.lent_identity;
    built regclass;
    confined boolean := EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t AND tgname = 'drover_stream');
BEGIN
    DELETE FROM drover.lent_identity WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation);
    IF NOT confined AND NOT EXISTS (SELECT FROM drover.lent_identity WHERE relation = t)
        AND NOT EXISTS (SELECT FROM drover.built_identity(t))
    THEN
        RETURN;
    END IF;
    PERFORM drover.lock_briefly(t, wait_millis);
    IF EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = t AND pubname ~ '^drover_move_') THEN
        RETURN;
    END IF;
    DELETE FROM drover.lent_identity WHERE relation = t RETURNING * INTO loan;
    IF loan.lent = (SELECT relreplident FROM pg_class WHERE oid = t) THEN
        EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY %s', t, CASE loan.own WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING'
            ELSE coalesce((SELECT 'USING INDEX ' || quote_ident(relname) FROM pg_class WHERE oid = loan.own_index), 'DEFAULT') END);
    END IF;
    FOR built IN SELECT drover.built_identity(t) LOOP
        EXECUTE format('DROP INDEX %s', built);
    END LOOP;
    IF confined THEN
        EXECUTE format('DROP TRIGGER IF EXISTS drover_stream ON %s', t);
    END IF;
END $$;

REVOKE EXECUTE ON FUNCTION drover.lend_identity, drover.confine_stream, drover.restore_identity FROM PUBLIC;
