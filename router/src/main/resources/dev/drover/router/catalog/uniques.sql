-- Keeps unique indexes without the key off the rows that a shard holds for a move without owning them.
--
-- Whether a value is taken is for the global index to say. A copy that still has a value which its owner's row has given
-- up must not refuse it, so while slots move a trigger looks for such a copy. It gives the stream a moment to bring the
-- change. Failing that it deletes the copy, and marks the move as spoilt, so that the copy is never taken for whole.
-- A row that is to be carried away (carrying.sql) first takes its new key here, and so meets copies in the other unique indexes too.
--
-- The trigger also has a row that changes slots written whole. Logical replication makes an INSERT of an update that
-- enters its filter, and would lack the unchanged TOAST values. Its name puts it after the users' triggers.

-- Whether the trigger takes every copy out of the way of a new row. It runs as the admin, and so not on untrusted code.
CREATE FUNCTION drover.makes_room(guarded oid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = guarded AND tgname = 'zzz_drover_room' AND tgenabled = 'O')
    AND NOT EXISTS (SELECT FROM drover.untrusted_code(guarded));

-- Whether no other trigger can change an updated row after it.
CREATE FUNCTION drover.writes_whole_rows(guarded oid) RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT max(tgname) FROM pg_trigger WHERE tgrelid = guarded AND tgenabled IN ('O', 'A') AND tgtype & 19 = 19)
    IS NOT DISTINCT FROM 'zzz_drover_room';

CREATE FUNCTION drover.has_large_values(guarded oid) RETURNS boolean LANGUAGE sql
RETURN (SELECT pg_relation_size(nullif(reltoastrelid, 0)) > 0 FROM pg_class WHERE oid = guarded) IS TRUE;

-- The columns of NEW, with the generated ones that a BEFORE trigger lacks.
CREATE FUNCTION drover.new_columns_sql(guarded regclass) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT string_agg(CASE WHEN attgenerated = '' THEN quote_ident(attname)
        ELSE format('(%s)::%s AS %I', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod), attname) END, ', ')
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = guarded AND attnum > 0 AND NOT attisdropped);

-- The query for the copies in NEW's way in the indexes that have the key, or in those that lack it; null if there can be none.
CREATE FUNCTION drover.rival_copies_sql(guarded regclass, keyed boolean) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres
SET extra_float_digits = 3 SET standard_conforming_strings = on
RETURN (
    SELECT string_agg(format(
        'SELECT stored.place, stored.slot FROM (SELECT ctid, %5$s, %2$s FROM ONLY %1$s WHERE %3$s) stored (place, slot, %6$s), '
        '(SELECT %2$s FROM (SELECT %8$s FROM (SELECT drover_new.*) given) written WHERE %3$s) written (%6$s) '
        'WHERE %4$s AND NOT drover.owns_row(%7$s::oid, stored.place)',
        guarded, parts.expressions, coalesce(pg_get_expr(indpred, indrelid), 'true'), parts.same,
        drover.guard_call_sql(guarded, 'slot', ''), parts.names, guarded::oid, drover.new_columns_sql(guarded)), ' UNION ')
    FROM pg_index
    JOIN pg_attribute key ON key.attrelid = indrelid AND key.attname = drover.guarded_column(guarded)
    CROSS JOIN LATERAL (
        SELECT string_agg(pg_get_indexdef(indexrelid, n, false) || coalesce(' COLLATE ' || nullif(indcollation[n - 1], 0)::regcollation, ''),
                   ', ' ORDER BY n) AS expressions,
               string_agg('v' || n, ', ' ORDER BY n) AS names,
               string_agg(format('(stored.v%1$s OPERATOR(%2$s.%3$s) written.v%1$s OR (%4$L AND stored.v%1$s IS NULL AND written.v%1$s IS NULL))',
                   n, oprnamespace::regnamespace, oprname, indnullsnotdistinct), ' AND ') AS same
        FROM generate_series(1, indnkeyatts) n
        JOIN pg_opclass c ON c.oid = indclass[n - 1]
        JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = 3
        JOIN pg_operator o ON o.oid = amopopr) parts
    WHERE indrelid = guarded AND indisunique AND NOT indisexclusion AND keyed = (key.attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))
      AND (indimmediate OR NOT keyed) AND NOT EXISTS (SELECT FROM drover.untrusted_code(guarded)));

CREATE FUNCTION drover.evict_copy(guarded regclass, keyspace int, place tid, slot int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT slot <@ drover.hold_copies(keyspace) THEN
        RETURN;
    END IF;
    PERFORM drover.change_as_owner(guarded,
        format('DELETE FROM ONLY %s WHERE ctid = ANY ($1::tid[]) RETURNING NULL::text', guarded), ARRAY[place::text]);
    INSERT INTO drover.spoilt_move SELECT id FROM drover.moving_slots WHERE keyspace_id = keyspace AND slot <@ slots
    ON CONFLICT DO NOTHING;
END $$;

-- The trigger's work on the copies that a query finds. Waiting for one can't save a move that is spoilt already.
CREATE FUNCTION drover.eviction_step(rivals text, keyspace int) RETURNS text LANGUAGE sql STABLE STRICT
RETURN format($code$BEGIN
                FOR drover_try IN 0..20 LOOP
                    EXIT WHEN NOT EXISTS (%1$s);
                    IF drover_try = 20 OR NOT EXISTS (SELECT FROM (%1$s) rival WHERE NOT drover.is_spoilt(%2$s, rival.slot)) THEN
                        FOR drover_rival IN %1$s LOOP
                            PERFORM drover.evict_copy(TG_RELID, %2$s, drover_rival.place, drover_rival.slot);
                        END LOOP;
                        EXIT;
                    END IF;
                    PERFORM pg_sleep(0.005);
                END LOOP;
            EXCEPTION WHEN undefined_function OR undefined_table OR undefined_object THEN
                -- An index's function needs its caller's search_path.
                NULL;
            END;$code$, rivals, keyspace);

CREATE FUNCTION drover.is_spoilt(keyspace int, slot int) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM drover.spoilt_move JOIN drover.moving_slots USING (id) WHERE keyspace_id = keyspace AND slot <@ slots);
END $$;

-- Whether it is worth a trigger to keep copies out of the way of a table's carried rows: its keys are meant to change, or it has
-- a trigger before each update anyway. Any other table would pay for that with every update.
CREATE FUNCTION drover.expects_carrying(guarded oid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM drover.user_trigger WHERE tgrelid = guarded AND tgtype & 19 = 19) OR EXISTS (
    SELECT FROM pg_constraint JOIN pg_attribute ON attrelid = guarded AND attname = drover.guarded_column(guarded)
    WHERE confupdtype = 'c' AND ((conrelid = guarded AND attnum = ANY (conkey)) OR (confrelid = guarded AND attnum = ANY (confkey))));

-- Dropping a trigger would make readers wait. If the table is busy it stays, doing nothing, until a later DDL or move.
CREATE FUNCTION drover.drop_trigger_unless_busy(guarded regclass, trigger_name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5ms' AS $$
BEGIN
    EXECUTE format('DROP TRIGGER %I ON %s', trigger_name, guarded);
EXCEPTION WHEN lock_not_available THEN
    NULL;
END $$;

CREATE FUNCTION drover.retire_room(guarded regclass, routine text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5ms' AS $$
DECLARE
    unused regprocedure;
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS ''BEGIN RETURN NEW; END''', routine);
    PERFORM drover.drop_trigger_unless_busy(guarded, 'zzz_drover_room');
    BEGIN
        FOR unused IN
            SELECT oid FROM pg_proc p WHERE pronamespace = 'drover'::regnamespace AND proname ~ '^make_room_\d+$'
            AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = p.oid)
        LOOP
            EXECUTE format('DROP FUNCTION %s', unused);
        END LOOP;
    EXCEPTION WHEN lock_not_available THEN
        NULL;
    END;
END $$;

-- Each global index has a trigger that keeps ON CONFLICT off the copies (index-code.sql). Even idle it costs an insert
-- a tenth of its time on the shard, so it is there only while slots move.
CREATE FUNCTION drover.guard_arbiters(guarded regclass, moving boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    i record;
BEGIN
    FOR i IN
        SELECT g.id, name, tgenabled FROM drover.global_index g CROSS JOIN CAST('drover_index_copies_' || g.id AS name) name
        LEFT JOIN pg_trigger ON (tgrelid, tgname) = (guarded, name) WHERE g.relation = guarded
    LOOP
        IF moving AND i.tgenabled IS DISTINCT FROM 'O' THEN
            EXECUTE format('CREATE OR REPLACE TRIGGER %1$I BEFORE INSERT ON %2$s FOR EACH ROW '
                'WHEN (current_setting(''drover.arbiters'', true) LIKE ''%%,%3$s,%%'') EXECUTE FUNCTION drover_index.keep_%3$s()',
                i.name, guarded, i.id);
        ELSIF NOT moving AND i.tgenabled IS NOT NULL THEN
            PERFORM drover.drop_trigger_unless_busy(guarded, i.name);
        END IF;
    END LOOP;
END $$;

-- Gives a table its triggers or takes them away, as is due now. Giving them waits so long for the table's writers, and then
-- fails with 55P03; 0 is no limit. It is called again after any DDL on the table.
CREATE FUNCTION drover.guard_uniques(guarded regclass, wait_millis int DEFAULT 0) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    keyspace int := (SELECT min(keyspace_id) FROM drover.guarded_table JOIN drover.moving_slots USING (keyspace_id) WHERE relation = guarded);
    rivals text := CASE WHEN keyspace IS NOT NULL THEN drover.rival_copies_sql(guarded, false) END;
    keyed_rivals text := CASE WHEN keyspace IS NOT NULL THEN drover.rival_copies_sql(guarded, true) END;
    routine text := 'drover.make_room_' || guarded::oid;
    present pg_trigger := (SELECT t FROM pg_trigger t WHERE tgrelid = guarded AND tgname = 'zzz_drover_room');
    due boolean := keyspace IS NOT NULL AND (rivals IS NOT NULL OR present.oid IS NOT NULL OR drover.has_large_values(guarded)
        OR (keyed_rivals IS NOT NULL AND drover.expects_carrying(guarded)));
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = guarded AND relkind = 'r' AND pg_has_role(drover.caller(), relowner, 'USAGE')) THEN
        RETURN;
    END IF;
    PERFORM set_config('lock_timeout', wait_millis::text, true);
    PERFORM drover.guard_arbiters(guarded, keyspace IS NOT NULL);
    IF NOT due THEN
        PERFORM drover.retire_room(guarded, routine) WHERE present.oid IS NOT NULL;
        RETURN;
    END IF;
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp '
        'SET standard_conforming_strings = on AS %L', routine, format($code$#variable_conflict use_column
        DECLARE
            drover_new ALIAS FOR NEW;
            drover_rival record;
        BEGIN
            IF TG_RELID <> %1$s THEN
                RETURN NEW;
            ELSIF TG_OP = 'UPDATE' AND %2$s <> %3$s THEN
                -- An array holds its elements whole.
                NEW := (ARRAY[NEW])[1];
                %5$s
            END IF;
            %4$s
            RETURN NEW;
        END$code$, guarded::oid, drover.guard_call_sql(guarded, 'slot', 'OLD.'), drover.guard_call_sql(guarded, 'slot', 'drover_new.'),
        drover.eviction_step(rivals, keyspace), drover.eviction_step(keyed_rivals, keyspace)));
    -- A trigger before INSERT slows COPY down.
    IF present.tgfoid IS DISTINCT FROM routine::regproc OR (rivals IS NOT NULL AND present.tgtype & 4 = 0) THEN
        EXECUTE format('CREATE OR REPLACE TRIGGER zzz_drover_room BEFORE %s UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION %s()',
            CASE WHEN rivals IS NOT NULL THEN 'INSERT OR' END, guarded, routine);
    END IF;
END $$;

REVOKE EXECUTE ON FUNCTION drover.evict_copy, drover.drop_trigger_unless_busy, drover.retire_room, drover.guard_arbiters FROM PUBLIC;
