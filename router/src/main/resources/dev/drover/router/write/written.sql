-- PostgreSQL keeps a statement from the rows that it has written itself. When one runs as several, they note those rows
-- here. The notes are hashes in 256 local settings, so they need no rights and go with a savepoint's rollback. Each setting
-- starts with the name of the run that it belongs to. Runs whose names begin with different letters can be under way at once.

CREATE FUNCTION drover.note_of(identity text) RETURNS text LANGUAGE sql STABLE
RETURN encode(substr(sha256(convert_to(identity, getdatabaseencoding())), 1, 15), 'base64');

CREATE FUNCTION drover.notes_name(run text, note text) RETURNS text LANGUAGE sql STABLE
RETURN 'drover.written_' || left(run, 1) || get_byte(decode(note, 'base64'), 0)::text;

CREATE FUNCTION drover.notes(run text, setting text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN starts_with(setting, run) THEN setting ELSE run END;

CREATE FUNCTION drover.note_written(run text, identity text) RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    note text := drover.note_of(identity);
    name text := drover.notes_name(run, note);
    notes text := current_setting(name, true);
BEGIN
    notes := drover.notes(run, notes);
    IF octet_length(notes) > 90000 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'the statement must keep track of more than a million rows on one shard',
            DETAIL = 'It runs in several steps, which must not write a row twice.', HINT = 'Write fewer rows in each statement.';
    END IF;
    PERFORM set_config(name, notes || ' ' || note, true);
    RETURN '0';
END $$;

CREATE FUNCTION drover.was_written(run text, identity text) RETURNS boolean
LANGUAGE plpgsql STABLE COST 1000 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    note text := drover.note_of(identity);
    notes text := current_setting(drover.notes_name(run, note), true);
BEGIN
    RETURN strpos(drover.notes(run, notes), ' ' || note) > 0;
END $$;

-- A row that is carried to another shard was noted on the one that it left, so these two bring that shard's notes along.
CREATE FUNCTION drover.notes_of_run(run text) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT string_agg(substr(drover.notes(run, current_setting(name, true)), length(run) + 1), '')
    FROM generate_series(0, 255) n, drover.notes_name(run, encode(set_byte('\x00', 0, n), 'base64')) name);

CREATE FUNCTION drover.adopt_notes(run text, notes text) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT set_config(name, concat_ws(' ', run, string_agg(DISTINCT note, ' ')), true)
    FROM string_to_table(ltrim(notes || drover.notes_of_run(run)), ' ') note, drover.notes_name(run, note) name GROUP BY name;
END;

-- A row's ctid and table, which identify one that has no key.
CREATE FUNCTION drover.place_of(leaf oid, place tid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(place, leaf::regclass);
END $$;

-- Whether this transaction has deleted a row that an older snapshot shows. Being volatile, this sees the present.
CREATE FUNCTION drover.has_removed(target text, leaf oid, place tid, ended xid) RETURNS boolean LANGUAGE plpgsql STRICT AS $$
DECLARE
    present boolean;
BEGIN
    EXECUTE pg_catalog.format('SELECT EXISTS (SELECT FROM %s WHERE tableoid = $1 AND ctid = $2)', target) INTO present USING leaf, place;
    RETURN CASE WHEN present THEN false ELSE drover.is_own_xid(ended) END;
END $$;

-- The test for a row without a key, by its tableoid, ctid and xmax. It may be the version before the write, which leads to
-- the noted one unless the row has left its shard or partition. Where one can have, movable names the table.
CREATE FUNCTION drover.was_written_at(run text, leaf oid, place tid, ended xid, movable text DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql STABLE COST 1000 AS $$
BEGIN
    IF ended = '0'::pg_catalog.xid THEN
        RETURN drover.was_written(run, drover.place_of(leaf, place));
    END IF;
    place := drover.latest_in_partition(leaf, place);
    RETURN drover.was_written(run, drover.place_of(leaf, place)) OR drover.has_removed(movable, leaf, place, ended) IS TRUE;
END $$;

CREATE FUNCTION drover.conflicts_twice() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE cardinality_violation USING MESSAGE = 'ON CONFLICT DO UPDATE command cannot affect row a second time',
        HINT = 'Ensure that no rows proposed for insertion within the same command have duplicate constrained values.';
END $$;

CREATE FUNCTION drover.merges_changed_row() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE feature_not_supported USING MESSAGE = 'Drover can''t merge into a row that has changed since the statement began',
        DETAIL = 'An earlier write of the WITH, or another transaction, has taken away the match of a source row.',
        HINT = 'Keep the writes to different rows, or run them as separate statements in one transaction.';
END $$;
