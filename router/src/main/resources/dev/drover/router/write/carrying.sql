-- Takes a row that a statement has given another shard's key to that shard, in the same transaction. The statement runs as
-- it came, so its views, policies, rights and results are PostgreSQL's own.
--
--   where it runs   expect_leaving_rows(), and then the statement. Trigger Drover_guard_leaving records and deletes each such
--                   row, before foreign keys would look for its parent here; Drover_guard_entering does so for one that has also
--                   changed partitions. take_leaving_rows() gives them sealed.
--   on each owner   stage_arriving_rows(parcel, numbers, run) for each parcel, and then insert_arriving_rows(run)

-- No row of these two tables outlives its transaction. An arriving row has no place, slot or key.
CREATE UNLOGGED TABLE drover.carried_row (
    xact     xid8 NOT NULL DEFAULT pg_current_xact_id(),
    position bigint NOT NULL DEFAULT drover.next_position(),
    leaf     regclass NOT NULL,
    image    text NOT NULL,
    place    tid,
    slot     int,
    key      text
);
CREATE INDEX ON drover.carried_row (xact, leaf, place);

-- The tables whose rows no router has taken yet, each with the function that deletes them and its row of pg_proc.
CREATE UNLOGGED TABLE drover.carrying_debt (
    xact       xid8 NOT NULL DEFAULT pg_current_xact_id(),
    leaf       regclass NOT NULL,
    remover    text NOT NULL,
    definition text NOT NULL,
    PRIMARY KEY (xact, leaf)
);

CREATE FUNCTION drover.require_rows_carried() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    owed regclass := (SELECT leaf FROM drover.carrying_debt WHERE xact = pg_current_xact_id_if_assigned() LIMIT 1);
BEGIN
    IF owed IS NOT NULL THEN
        RAISE SQLSTATE 'DR001' USING
            MESSAGE = format('shard %s does not own the new key of a row of table %s', (SELECT name FROM drover.this_shard), owed),
            DETAIL = 'No router has taken the row to its owner.', HINT = 'Write through a Drover router.';
    END IF;
END $$;

CREATE FUNCTION drover.refuse_uncarried_rows() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.require_rows_carried();
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER rows_are_carried AFTER INSERT ON drover.carrying_debt
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION drover.refuse_uncarried_rows();
ALTER TABLE drover.carrying_debt ENABLE ALWAYS TRIGGER rows_are_carried;

-- Whether a table has users' triggers that fire before each inserted row, and that an arriving row must therefore pass by.
CREATE FUNCTION drover.has_triggers_to_pass(leaf oid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM drover.user_trigger WHERE tgrelid = leaf AND tgenabled = 'O' AND tgtype & 7 = 7);

-- The role that deletes and inserts a table's carried rows (as-owner.sql). It is the admin only for a trusted owner.
CREATE FUNCTION drover.carrier_of(leaf regclass) RETURNS regrole LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    t pg_class := (SELECT c FROM pg_class c WHERE oid = leaf);
    action text := format('move a row of table %s to another shard', leaf);
    telling text := (
        SELECT format('TRIGGER %I', tgname) FROM drover.user_trigger WHERE tgrelid = leaf AND tgenabled = 'O' AND tgtype & 4 <> 0
          AND NOT (tgtype & 3 = 3 AND tgname < 'zzz_drover_guard_arrival')
        UNION ALL SELECT drover.replica_behavior(leaf) LIMIT 1);
    exempt regrole[] := ARRAY(
        SELECT oid FROM pg_roles WHERE (rolsuper OR rolbypassrls) AND (oid = t.relowner OR rolname = current_user));
BEGIN
    IF telling IS NULL AND drover.has_triggers_to_pass(leaf) THEN
        IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = leaf AND tgname = 'zzz_drover_guard_arrival' AND tgenabled = 'R') THEN
            PERFORM drover.refuse(action, 'Drover has yet to prepare it for rows that must not set off its INSERT triggers.',
                format('Run ALTER TABLE %s ENABLE REPLICA TRIGGER zzz_drover_guard_arrival through a router.', leaf));
        END IF;
        PERFORM drover.require_trusted_code(action, ARRAY[leaf]);
    END IF;
    IF telling IS NOT NULL THEN
        PERFORM drover.refuse(action, format('Deleting the row here and inserting it there could set off %s.', telling),
            'Insert the row under its new key and delete the old one, in one transaction.');
    ELSIF NOT has_parameter_privilege('session_replication_role', 'SET') THEN
        PERFORM drover.refuse(action, 'Drover''s admin may not silence its triggers.',
            format('Run GRANT SET ON PARAMETER session_replication_role TO %I.', current_user));
    ELSIF NOT pg_has_role(t.relowner, 'USAGE') THEN
        PERFORM drover.refuse(action, format('Its owner is %s, and Drover''s admin is no member of that role.', t.relowner::regrole),
            format('Run GRANT %s TO %I, or give the table another owner.', t.relowner::regrole, current_user));
    ELSIF t.relrowsecurity AND t.relforcerowsecurity AND t.relowner <> ALL (exempt) THEN
        IF exempt = '{}' OR NOT drover.may_run_as_admin(t.relowner) THEN
            PERFORM drover.refuse(action, 'Its policies bind its owner too, so only Drover''s admin can do that.',
                format('Give %I BYPASSRLS. If role %s may have the admin''s rights, run GRANT EXECUTE ON FUNCTION drover.trusted TO %2$s.',
                    current_user, t.relowner::regrole));
        END IF;
        PERFORM drover.require_trusted_code(action, ARRAY[leaf]);
        RETURN exempt[1];
    ELSIF NOT (has_schema_privilege(t.relowner, t.relnamespace, 'CREATE') OR (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)) THEN
        PERFORM drover.refuse(action, 'Its owner does that, in a function that it must be able to create.',
            format('Run GRANT CREATE ON SCHEMA %s TO %s.', t.relnamespace::regnamespace, t.relowner::regrole));
    END IF;
    -- Code that is called while triggers are silent could write past those of other tables.
    PERFORM drover.require_safe_planning(action, leaf);
    RETURN t.relowner;
END $$;

-- Leaving ---------------------------------------------------------------------------------------------------------------

-- Anybody can change the setting, so rows from before the router's statement must not pass for that one's. A statement
-- that inserts no rows may say so: what it seems to insert has changed partitions. With a run, it notes the keys that rows give up.
CREATE FUNCTION drover.expect_leaving_rows(never_inserts boolean DEFAULT false, run text DEFAULT '') RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.require_rows_carried(), set_config('drover.carrying', 'on', true),
        set_config('drover.never_inserts', never_inserts::text, true), set_config('drover.vacating', run, true);
END $$;

CREATE FUNCTION drover.note_vacated_key(spelling text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    run text := current_setting('drover.vacating');
    key text := encode(convert_to(spelling, 'UTF8'), 'hex');
BEGIN
    PERFORM drover.note_written(run, key) WHERE NOT drover.was_written(run, key);
END $$;

CREATE FUNCTION drover.remover_definition(remover text) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT p::text FROM pg_proc p WHERE oid = (remover || '(tid)')::regprocedure);

CREATE FUNCTION drover.owe_rows(leaf regclass) RETURNS drover.carrying_debt LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    debt drover.carrying_debt := ROW(pg_current_xact_id(), leaf, '', '');
    runs_as regrole := drover.carrier_of(leaf);
    mode text := drover.switch_triggers('replica');
BEGIN
    debt.remover := drover.lend_function(leaf, runs_as, 'tid', 'text[]', format(
        'DELETE FROM ONLY %s WHERE ctid = $1 RETURNING ARRAY[%s::text, '
        'concat(encode(convert_to(drover.spelling(%I), ''UTF8''), ''hex''), '':'', coalesce(%s, 0))]',
        leaf, drover.guard_call_sql(leaf, 'slot', ''), drover.guarded_column(leaf),
        coalesce(drover.bucket_sql(leaf, drover.split_column(leaf), ''), '0')));
    debt.definition := drover.remover_definition(debt.remover);
    PERFORM drover.switch_triggers(mode);
    -- The client may have said SET CONSTRAINTS ALL IMMEDIATE, which would leave the router no turn.
    SET CONSTRAINTS drover.rows_are_carried DEFERRED;
    INSERT INTO drover.carrying_debt SELECT debt.*;
    RETURN debt;
END $$;

-- The image is made by format() and not by a cast, because a table's owner can define the cast.
CREATE FUNCTION drover.record_leaving_row() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET enable_seqscan = off SET jit = off AS $$
DECLARE
    debt drover.carrying_debt := (SELECT d FROM drover.carrying_debt d WHERE xact = pg_current_xact_id() AND leaf = TG_RELID::regclass);
    image text := format('%s', NEW);
    mode text;
    removed text[];
BEGIN
    IF debt.leaf IS NULL THEN
        debt := drover.owe_rows(TG_RELID);
    END IF;
    -- The owner's triggers run between two rows, and could have put code of theirs where it runs while triggers are silent.
    IF drover.remover_definition(debt.remover) IS DISTINCT FROM debt.definition THEN
        RAISE insufficient_privilege USING MESSAGE = format('function %s has been altered', debt.remover);
    ELSIF EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = TG_RELID AND stxexprs IS NOT NULL) THEN
        PERFORM drover.carrier_of(TG_RELID);
    END IF;
    mode := drover.switch_triggers('replica');
    EXECUTE format('SELECT %s($1)', debt.remover) INTO removed USING NEW.ctid;
    PERFORM drover.switch_triggers(mode);
    -- If the statement has changed the row again, the guard rejects it.
    IF removed IS NOT NULL THEN
        -- No stream may take the passing version for a change of its owner's. One that is yet to start waits for this transaction.
        PERFORM drover.hold_copies(keyspace_id) FROM drover.moving_slots WHERE keyspace_id = TG_ARGV[0]::int AND removed[1]::int <@ slots
            AND EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database());
        -- PostgreSQL itself tells other writers of a row that has changed partitions.
        PERFORM drover.record_departure(TG_RELID, OLD.ctid) WHERE TG_OP = 'UPDATE';
        INSERT INTO drover.carried_row (leaf, image, place, slot, key) VALUES (TG_RELID, image, NEW.ctid, removed[1]::int, removed[2]);
    END IF;
    RETURN NULL;
END $$;

-- Whether the statement under way has recorded and deleted this row version.
CREATE FUNCTION drover.has_left(relation regclass, version tid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM drover.carried_row WHERE xact = pg_current_xact_id_if_assigned() AND leaf = relation AND place = version);
END $$;

CREATE FUNCTION drover.rows_purpose() RETURNS text LANGUAGE sql STABLE RETURN format('parcel of rows for %s', session_user);

-- Hands the rows over in parcels of about 256 kB, each good for one login and a day. This shard's mapping may be older than
-- the router's, so keys gives each row's key, as the hexadecimal digits of its text, and its bucket.
CREATE FUNCTION drover.take_leaving_rows() RETURNS TABLE (keys text, parcel text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    removers text;
    mode text;
BEGIN
    IF current_query() IS DISTINCT FROM 'SELECT * FROM drover.take_leaving_rows()' THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a router can carry rows to other shards';
    END IF;
    PERFORM set_config('drover.carrying', '', true), set_config('drover.never_inserts', '', true);
    WITH paid AS (DELETE FROM drover.carrying_debt WHERE xact = pg_current_xact_id_if_assigned() RETURNING remover)
    SELECT string_agg(remover || '(tid)', ', ') INTO removers FROM paid;
    IF removers IS NULL THEN
        RETURN;
    END IF;
    mode := drover.switch_triggers('replica');
    EXECUTE 'DROP FUNCTION ' || removers;
    PERFORM drover.switch_triggers(mode);
    RETURN QUERY
    WITH taken AS (DELETE FROM drover.carried_row WHERE xact = pg_current_xact_id() AND place IS NOT NULL RETURNING *)
    SELECT string_agg(key, ',' ORDER BY position), drover.seal_json(drover.rows_purpose(), json_build_object(
               'until', extract(epoch FROM clock_timestamp()) + 86400,
               'rows', json_agg(json_build_array(leaf, relowner::regrole, position, image, key) ORDER BY position)))
    FROM (SELECT *, sum(octet_length(image) + 100) OVER (ORDER BY slot, position) / 262144 AS number FROM taken) sized
    JOIN pg_class c ON c.oid = leaf GROUP BY number;
END $$;

-- Arriving --------------------------------------------------------------------------------------------------------------

-- numbers says which of the parcel's rows, counted from 1, are this shard's. The guard will check that. run is the one
-- given to expect_leaving_rows.
CREATE FUNCTION drover.stage_arriving_rows(sealed text, numbers int[], run text DEFAULT '') RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    parcel jsonb := drover.unseal_json(drover.rows_purpose(), sealed);
    staged bigint;
BEGIN
    IF (parcel ->> 'until')::numeric < extract(epoch FROM clock_timestamp()) THEN
        RAISE insufficient_privilege USING MESSAGE = 'these rows left their shard more than a day ago', HINT = 'Check the clocks of the shards.';
    ELSIF run <> '' AND EXISTS (
        SELECT FROM unnest(numbers) number WHERE drover.was_written(run, split_part(parcel -> 'rows' -> number - 1 ->> 4, ':', 1)))
    THEN
        PERFORM drover.refuse('give a row a key that another row gives up in the same statement',
            'On one server the cascade from that row could take this one along, but it has run before this one reaches the shard.',
            'Change the keys one at a time, or first to values that no row has.');
    END IF;
    INSERT INTO drover.carried_row (position, leaf, image)
    SELECT (item ->> 2)::bigint, c.oid, item ->> 3 FROM jsonb_array_elements(parcel -> 'rows') WITH ORDINALITY given (item, number)
    JOIN pg_class c ON c.oid = (item ->> 0)::regclass AND relowner = (item ->> 1)::regrole
    WHERE number IN (SELECT unnest(numbers));
    GET DIAGNOSTICS staged = ROW_COUNT;
    IF staged <> cardinality(numbers) THEN
        PERFORM drover.refuse('move these rows to another shard',
            format('Their table has another owner on shard %s.', (SELECT name FROM drover.this_shard)), 'Change its owner through a router.');
    END IF;
END $$;

-- PostgreSQL applies rules before a statement starts, and fires triggers as it runs. Calling this in between leaves out the
-- former, and keeps foreign keys, the guard and global indexes.
CREATE FUNCTION drover.resume_triggers() RETURNS boolean LANGUAGE sql SECURITY DEFINER
RETURN drover.switch_triggers('origin') IS NOT NULL;

-- The users' BEFORE INSERT triggers are passed by in the same way. Triggers are silenced as each row sets out, and
-- zzz_drover_guard_arrival, which fires only then and after theirs would have, resumes them before the row is checked.
-- The owner's statement must do the silencing, so it is given a pass that no other code sees.
CREATE UNLOGGED TABLE drover.silence_pass (pass uuid PRIMARY KEY DEFAULT gen_random_uuid());

CREATE FUNCTION drover.silence_triggers(shown uuid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM drover.silence_pass WHERE pass = shown) THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a row that changes shards can pass by triggers';
    END IF;
    PERFORM set_config('drover.silenced', 'on', true), drover.switch_triggers('replica');
    RETURN true;
END $$;

CREATE FUNCTION drover.end_silence() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('drover.silenced', '', true), drover.resume_triggers();
    RETURN NEW;
END $$;

-- One statement for all of a role's tables, given in $1 for the images in $2, so that foreign keys are checked at its end.
-- $3 is the pass, and $4 the run, if any, under which to note the rows' places (written.sql).
CREATE FUNCTION drover.arrival_sql(leaves regclass[]) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT format('WITH %s SELECT', string_agg(format(
        'arrived_%3$s AS (INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM unnest(%4$s) WHERE (SELECT drover.resume_triggers())%5$s '
        'RETURNING CASE WHEN $4 <> '''' THEN drover.note_written($4, drover.place_of(tableoid, ctid)) END)',
        leaf, drover.copied_columns(leaf), leaf::oid, drover.rows_of_images_sql(leaf,
            format('SELECT image FROM unnest($1, $2) staged (leaf, image) WHERE leaf = %s::oid', leaf::oid)),
        CASE WHEN drover.has_triggers_to_pass(leaf) THEN ' AND drover.silence_triggers($3)' END), ', '))
    FROM unnest(leaves) leaf);

-- The detail of a violation shows values as the owner may see them.
CREATE FUNCTION drover.hides_values(leaf regclass) RETURNS boolean LANGUAGE sql STABLE
RETURN NOT drover.caller_may(leaf, 'SELECT') OR EXISTS (SELECT FROM drover.lineage(leaf) member JOIN pg_class c ON c.oid = member WHERE relrowsecurity);

CREATE FUNCTION drover.insert_arriving_rows(run text DEFAULT '') RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET jit = off AS $$
DECLARE
    batch record;
    inserter text;
    given uuid;
    mode text;
    message text;
    schema text;
    relation text;
    violated text;
BEGIN
    IF (SELECT sum(octet_length(image) + 100) FROM drover.carried_row WHERE xact = pg_current_xact_id() AND place IS NULL) > 128 * 1024 * 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'one statement can carry at most 128 MB of rows to a shard when it changes their keys',
            HINT = 'Change the keys of fewer rows in each statement.';
    END IF;
    FOR batch IN
        WITH staged AS (DELETE FROM drover.carried_row WHERE xact = pg_current_xact_id() AND place IS NULL RETURNING *),
        tables AS MATERIALIZED (SELECT leaf, drover.carrier_of(leaf) AS runs_as FROM staged GROUP BY leaf)
        SELECT runs_as, array_agg(DISTINCT leaf) AS tables, array_agg(leaf::oid ORDER BY position) AS leaves,
               array_agg(image ORDER BY position) AS images
        FROM staged JOIN tables USING (leaf) GROUP BY runs_as ORDER BY min(position)
    LOOP
        BEGIN
            mode := drover.switch_triggers('replica');
            inserter := drover.lend_function(batch.tables[1], batch.runs_as, 'oid[], text[], uuid, text', 'void', drover.arrival_sql(batch.tables));
            INSERT INTO drover.silence_pass DEFAULT VALUES RETURNING pass INTO given;
            EXECUTE format('SELECT %s($1, $2, $3, $4)', inserter) USING batch.leaves, batch.images, given, run;
            DELETE FROM drover.silence_pass WHERE pass = given;
            PERFORM drover.switch_triggers('replica');
            EXECUTE format('DROP FUNCTION %s(oid[], text[], uuid, text)', inserter);
            PERFORM drover.switch_triggers(mode);
        EXCEPTION WHEN integrity_constraint_violation THEN
            IF NOT EXISTS (SELECT FROM unnest(batch.tables) leaf WHERE drover.hides_values(leaf)) THEN
                RAISE;
            END IF;
            GET STACKED DIAGNOSTICS message = MESSAGE_TEXT, schema = SCHEMA_NAME, relation = TABLE_NAME, violated = CONSTRAINT_NAME;
            RAISE USING ERRCODE = SQLSTATE, MESSAGE = message, SCHEMA = schema, TABLE = relation, CONSTRAINT = violated;
        END;
        -- From PostgreSQL 18 on, a deferred check runs as the role that wrote the row. Only the router sees its error.
        IF current_setting('server_version_num')::int >= 180000 AND EXISTS (
            SELECT FROM pg_constraint WHERE conrelid = ANY (batch.tables) AND condeferrable AND contype <> 't' AND drover.hides_values(conrelid))
        THEN
            RAISE INFO USING ERRCODE = 'DR003', MESSAGE = 'the violations of this transaction may show hidden values';
        END IF;
    END LOOP;
END $$;

REVOKE EXECUTE ON FUNCTION drover.require_rows_carried, drover.refuse_uncarried_rows, drover.carrier_of, drover.owe_rows FROM PUBLIC;
