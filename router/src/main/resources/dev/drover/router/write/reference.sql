-- Keeps the copies of reference tables equal. Triggers on the home shard record each changed row. After the statement
-- the router takes the record and applies it on every other shard, in the same transaction.

-- A router may have no more than its client's login, so the record travels sealed: nobody on the way can read it, and a
-- shard applies only what the home shard has recorded.

-- No row of these three tables outlives its transaction.
CREATE UNLOGGED TABLE drover.reference_changes (
    xact xid8 NOT NULL DEFAULT pg_current_xact_id(),
    position bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000),
    relation oid NOT NULL,
    -- With neither image, the table was truncated.
    old_image text,
    new_image text,
    old_place tid,
    new_place tid,
    PRIMARY KEY (xact, position)
);
CREATE UNLOGGED TABLE drover.reference_debts (
    xact xid8 PRIMARY KEY DEFAULT pg_current_xact_id(),
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    relation text NOT NULL
);
CREATE UNLOGGED TABLE drover.reference_deliveries (xact xid8 PRIMARY KEY DEFAULT pg_current_xact_id());

-- Recording, on the home shard ----------------------------------------------------------------------------------------

CREATE FUNCTION drover.refuse_uncarried() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM drover.reference_debts WHERE xact = NEW.xact AND id = NEW.id) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('Drover can''t commit a change to reference table %s that no router carried', NEW.relation),
            DETAIL = 'The table''s copies on the other shards would differ from this one.',
            HINT = 'Write to reference tables through a router.';
    END IF;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER reference_debt_is_paid AFTER INSERT ON drover.reference_debts
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION drover.refuse_uncarried();
ALTER TABLE drover.reference_debts ENABLE ALWAYS TRIGGER reference_debt_is_paid;

-- Images are made by format() and not by a cast, because a table's owner can define the cast.
CREATE FUNCTION drover.record_reference_change() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF pg_sequence_last_value('drover.reference_log_switch') = 1 THEN
        INSERT INTO drover.reference_log
        SELECT TG_RELID, format('%s', OLD), -1 WHERE TG_OP IN ('UPDATE', 'DELETE')
        UNION ALL SELECT TG_RELID, format('%s', NEW), 1 WHERE TG_OP IN ('INSERT', 'UPDATE')
        UNION ALL SELECT TG_RELID, NULL, 0 WHERE TG_OP = 'TRUNCATE';
    END IF;
    IF NOT EXISTS (SELECT FROM drover.reference_debts WHERE xact = pg_current_xact_id()) THEN
        IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
            -- Adding a shard updates this row, so a snapshot from before that fails here.
            PERFORM FROM drover.shard WHERE id = 0 FOR SHARE;
        END IF;
        IF (SELECT count(*) FROM drover.shard) = 1 THEN
            RETURN NULL;
        END IF;
        -- The client may have said SET CONSTRAINTS ALL IMMEDIATE, which would leave the router no turn.
        SET CONSTRAINTS drover.reference_debt_is_paid DEFERRED;
        INSERT INTO drover.reference_debts (relation) VALUES (TG_RELID::regclass::text);
    END IF;
    CASE TG_OP
    WHEN 'INSERT' THEN
        INSERT INTO drover.reference_changes (relation, new_image, new_place)
        VALUES (TG_RELID, format('%s', NEW), NEW.ctid);
    WHEN 'UPDATE' THEN
        INSERT INTO drover.reference_changes (relation, old_image, old_place, new_image, new_place)
        VALUES (TG_RELID, format('%s', OLD), OLD.ctid, format('%s', NEW), NEW.ctid);
    WHEN 'DELETE' THEN
        INSERT INTO drover.reference_changes (relation, old_image, old_place)
        VALUES (TG_RELID, format('%s', OLD), OLD.ctid);
    ELSE
        DELETE FROM drover.reference_changes WHERE xact = pg_current_xact_id() AND relation = TG_RELID;
        INSERT INTO drover.reference_changes (relation) VALUES (TG_RELID);
    END CASE;
    RETURN NULL;
END $$;

-- The tables that hold a reference table's rows: itself, or its partitions.
CREATE FUNCTION drover.reference_leaves(root regclass) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid::regclass FROM pg_class
    WHERE relkind = 'r' AND oid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root))
$$;

-- The transaction's id, or NULL if there is nothing to carry.
CREATE FUNCTION drover.pending_reference_changes() RETURNS xid8
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_current_xact_id_if_assigned() IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT xact FROM drover.reference_debts WHERE xact = pg_current_xact_id());
END $$;

-- Hands over each row's first and last image, in parcels of about a megabyte. Triggers don't fire in the order of the
-- changes when they nest, so a row's versions are linked by their places. receivers gives, by the id of each other
-- shard, the one transaction there in which the parcels are valid.
CREATE FUNCTION drover.take_reference_changes(receivers jsonb) RETURNS SETOF bytea
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
BEGIN
    IF NOT drover.is_home() THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the home shard records changes of reference tables';
    ELSIF current_query() !~ '^SELECT drover[.]take_reference_changes[(]''[^'']*''[)]$' THEN
        -- A router refuses this statement to its clients, but can't see into all the code that they run.
        RAISE insufficient_privilege USING MESSAGE = 'only a router can carry the changes of a reference table';
    ELSIF EXISTS (SELECT FROM drover.shard FULL JOIN jsonb_object_keys(receivers) receiver ON receiver = id::text
                  WHERE id IS DISTINCT FROM 0 AND num_nulls(id, receiver) > 0) THEN
        RAISE serialization_failure USING MESSAGE = 'could not serialize access due to a concurrent change of shards';
    END IF;
    DELETE FROM drover.reference_debts WHERE xact = pg_current_xact_id();
    RETURN QUERY
    WITH RECURSIVE taken AS (
        DELETE FROM drover.reference_changes WHERE xact = pg_current_xact_id() RETURNING *
    ), linked AS (
        SELECT c.*, earlier.position AS follows
        FROM taken c LEFT JOIN taken earlier ON earlier.relation = c.relation AND earlier.new_place = c.old_place
    ), chain AS (
        SELECT position AS first, position AS last, 0 AS steps FROM linked WHERE follows IS NULL
        UNION ALL
        SELECT chain.first, linked.position, steps + 1 FROM chain JOIN linked ON linked.follows = chain.last
    ), net AS (
        SELECT z.position, json_build_array(a.relation::regclass::text, a.old_image, z.new_image) AS change
        FROM (SELECT DISTINCT ON (first) first, last FROM chain ORDER BY first, steps DESC) ends
        JOIN taken a ON a.position = ends.first
        JOIN taken z ON z.position = ends.last
        WHERE a.new_image IS NULL OR a.old_image IS NOT NULL OR z.new_image IS NOT NULL
    )
    SELECT drover.seal('parcel', convert_to(
        json_build_object('receivers', receivers, 'changes', json_agg(change ORDER BY position))::text, 'UTF8'))
    FROM (SELECT *, sum(octet_length(change::text)) OVER (ORDER BY position) / 1048576 AS parcel FROM net) sized
    GROUP BY parcel ORDER BY parcel;
END $$;

-- Applying, on the other shards ---------------------------------------------------------------------------------------

CREATE FUNCTION drover.delivering_reference_changes() RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM drover.reference_deliveries WHERE xact = pg_current_xact_id_if_assigned());
END $$;

CREATE FUNCTION drover.guard_reference_copy() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF drover.delivering_reference_changes() THEN
        IF pg_trigger_depth() = 1 THEN
            RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
        END IF;
        -- A foreign key's action ran on the home shard too, and what it did is part of the delivery.
        IF TG_OP IN ('UPDATE', 'DELETE') AND EXISTS (
            SELECT FROM pg_constraint
            WHERE conrelid = TG_RELID AND (confupdtype IN ('c', 'n', 'd') OR confdeltype IN ('c', 'n', 'd'))
        ) THEN
            RETURN NULL;
        END IF;
    END IF;
    RAISE USING ERRCODE = 'DR001',
        MESSAGE = format('this shard holds only a copy of reference table %s', TG_RELID::regclass),
        DETAIL = 'The home shard owns its rows.',
        HINT = 'Write to reference tables through a router.';
END $$;

CREATE FUNCTION drover.stage_reference_changes(sealed bytea) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parcel jsonb := convert_from(drover.unseal('parcel', sealed), 'UTF8');
BEGIN
    IF drover.is_home() OR pg_current_xact_id()::text IS DISTINCT FROM
        parcel->'receivers'->>(SELECT shard_id::text FROM drover.this_shard)
    THEN
        RAISE insufficient_privilege USING MESSAGE = 'this parcel is meant for another transaction';
    END IF;
    INSERT INTO drover.reference_changes (relation, old_image, new_image)
    SELECT (change ->> 0)::regclass, change ->> 1, change ->> 2
    FROM jsonb_array_elements(parcel->'changes') change;
END $$;

-- A query that locks the rows with the old images in $1, and gives each image's number with its row's place.
CREATE FUNCTION drover.reference_search(leaf regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($query$
        SELECT n, place FROM (
            SELECT n, image, row_number() OVER (PARTITION BY image) AS twin
            FROM (SELECT n, format('%%s', ROW(%2$s)) AS image FROM wanted_%4$s c) images
        ) wanted JOIN (
            SELECT place, image, row_number() OVER (PARTITION BY image) AS twin FROM (
                SELECT t.ctid AS place, format('%%s', ROW(%3$s)) AS image FROM ONLY %1$s t
                WHERE EXISTS (SELECT FROM wanted_%4$s c WHERE %5$s) FOR NO KEY UPDATE OF t
            ) locked
        ) present USING (image, twin)$query$,
        leaf, wanted, present, leaf::oid, coalesce(same_key, format(
            'format(''%%s'', ROW(%s)) = format(''%%s'', ROW(%s))', present, wanted)))
    FROM (
        SELECT string_agg(format('(c.r).%I', attname), ', ' ORDER BY attnum) AS wanted,
            string_agg(format('t.%I', attname), ', ' ORDER BY attnum) AS present
        FROM pg_attribute WHERE attrelid = leaf AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    ) columns, (
        SELECT string_agg(format('t.%1$I OPERATOR(%2$s.%3$s) (c.r).%1$I',
            attname, oprnamespace::regnamespace, oprname), ' AND ') AS same_key
        FROM pg_index CROSS JOIN unnest(indkey::int2[], indclass::oid[]) part(number, class)
        JOIN pg_attribute ON attrelid = indrelid AND attnum = part.number
        JOIN pg_opclass class ON class.oid = part.class
        JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype
        JOIN pg_am method ON method.oid = amopmethod AND amname = 'btree' AND amopstrategy = 3
        JOIN pg_operator operator ON operator.oid = amopopr
        WHERE indrelid = leaf AND indisprimary
    ) key
$$;

-- The steps of a WITH that change one table, given old images in $1, new ones in $2, tables in $3 and places in $4.
-- Counting the previous step's rows makes each step wait for it, so deletions make room before insertions.
CREATE FUNCTION drover.reference_steps(leaf regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($steps$
        change_%2$s AS MATERIALIZED (
            SELECT new_image::%1$s AS r, old_image::%1$s AS o, old_image IS NULL AS added, new_image IS NULL AS gone, place
            FROM unnest($1, $2, $3, $4) c(old_image, new_image, relation, place) WHERE relation = %2$s::oid
        ), deleted_%2$s AS (
            DELETE FROM ONLY %1$s t USING change_%2$s c WHERE c.gone AND t.ctid = c.place RETURNING 1
        ), updated_%2$s AS (%3$s
            WHERE NOT c.gone AND t.ctid = c.place AND ROW(%4$s) IS NOT DISTINCT FROM ROW(%5$s)
            AND (SELECT count(*) FROM deleted_%2$s) >= 0 %6$s
        ), inserted_%2$s AS (
            INSERT INTO %1$s %7$s OVERRIDING SYSTEM VALUE SELECT %8$s FROM change_%2$s c
            WHERE c.added AND (SELECT count(*) FROM updated_%2$s) >= 0 RETURNING 1
        ), done_%2$s AS (
            SELECT (SELECT count(*) FROM deleted_%2$s) + (SELECT count(*) FROM updated_%2$s)
                + (SELECT count(*) FROM inserted_%2$s) AS n
        )$steps$,
        leaf, leaf::oid,
        CASE WHEN assignments IS NULL THEN format('SELECT FROM ONLY %s t, change_%s c', leaf, leaf::oid)
            ELSE format('UPDATE ONLY %s t SET %s FROM change_%s c', leaf, assignments, leaf::oid) END,
        concat('0', old_identities), concat('0', new_identities), CASE WHEN assignments IS NOT NULL THEN 'RETURNING 1' END,
        '(' || names || ')', new_values)
    FROM (
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS names,
            string_agg(format('(c.r).%I', attname), ', ' ORDER BY attnum) AS new_values,
            string_agg(format('%1$I = (c.r).%1$I', attname), ', ') FILTER (WHERE attidentity <> 'a') AS assignments,
            -- UPDATE can't give such a column a value, so a row whose value changed is left uncounted, and refused.
            string_agg(format(', (c.o).%I', attname), '' ORDER BY attnum) FILTER (WHERE attidentity = 'a') AS old_identities,
            string_agg(format(', (c.r).%I', attname), '' ORDER BY attnum) FILTER (WHERE attidentity = 'a') AS new_identities
        FROM pg_attribute WHERE attrelid = leaf AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    ) columns
$$;

-- A block that applies the staged changes of some tables. All rows change in one statement, so that foreign keys are
-- checked against the end state, as they were at home.
CREATE FUNCTION drover.reference_delivery(changed regclass[], truncated regclass[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($block$
        DECLARE
            places tid[];
            applied bigint;
            last_try boolean := false;
        BEGIN
            IF %1$L IS NOT NULL THEN
                EXECUTE %1$L;
            END IF;
            IF cardinality(relations) IS NULL THEN
                RETURN;
            END IF;
            LOOP
                EXECUTE %2$L INTO places USING old_images, new_images, relations;
                EXIT WHEN cardinality(array_remove(places, NULL)) = cardinality(array_remove(old_images, NULL));
                IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
                    RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update';
                ELSIF last_try THEN
                    RAISE data_corrupted USING MESSAGE = %4$L,
                        HINT = 'Save its rows, TRUNCATE it and load them again, through a router.';
                END IF;
                -- The previous writer of a row may have committed at home and still be prepared here.
                last_try := NOT EXISTS (SELECT FROM pg_locks WHERE pid IS NULL AND relation = ANY (relations));
                PERFORM pg_sleep(0.005);
            END LOOP;
            -- Rows change in the order that they did at home, which a unique index may depend on.
            PERFORM set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
                set_config('enable_seqscan', 'off', true);
            EXECUTE %3$L INTO applied USING old_images, new_images, relations, places;
            IF applied <> cardinality(relations) THEN
                RAISE feature_not_supported USING
                    MESSAGE = 'Drover can''t repeat this change on the copies of a reference table',
                    DETAIL = 'It renews a GENERATED ALWAYS identity column, or a rule or policy hides some of its rows.',
                    HINT = 'Delete the rows and insert them again.';
            END IF;
        END$block$,
        'TRUNCATE ONLY ' || array_to_string(truncated, ', ONLY ') || ' CASCADE',
        format('WITH %s SELECT array_agg(place ORDER BY n) FROM generate_subscripts($1, 1) n LEFT JOIN (%s) found USING (n)',
            string_agg(format('wanted_%1$s AS MATERIALIZED (SELECT n, old_image::%2$s AS r FROM unnest($1, $3) '
                'WITH ORDINALITY c(old_image, relation, n) WHERE relation = %1$s::oid AND old_image IS NOT NULL)',
                leaf::oid, leaf), ', '),
            string_agg(drover.reference_search(leaf), ' UNION ALL ')),
        format('WITH %s SELECT %s', string_agg(drover.reference_steps(leaf), ', '),
            string_agg(format('(SELECT n FROM done_%s)', leaf::oid), ' + ')),
        format('this shard''s copy of %s lacks a row that the home shard has', array_to_string(changed, ' or ')))
    FROM unnest(changed) leaf
$$;

-- Changing a table runs its owner's code (checks, index expressions, cascades and their triggers), which must not have
-- the admin's rights. So the work is done by a function that belongs to the owner and that no other transaction sees.
CREATE FUNCTION drover.apply_reference_changes() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET jit = off SET row_security = on AS $$
DECLARE
    batch record;
    runner text;
    scratch text := 'drover_delivery_' || pg_current_xact_id();
BEGIN
    IF drover.is_home() THEN
        RAISE insufficient_privilege USING MESSAGE = 'the home shard holds no copies of reference tables';
    END IF;
    INSERT INTO drover.reference_deliveries DEFAULT VALUES;
    FOR batch IN
        SELECT relowner::regrole AS owner, array_agg(DISTINCT relnamespace::regnamespace::text) AS schemas,
            array_agg(DISTINCT relation::regclass) FILTER (WHERE is_row) AS changed,
            array_agg(relation::regclass) FILTER (WHERE NOT is_row) AS truncated,
            array_agg(old_image ORDER BY position) FILTER (WHERE is_row) AS old_images,
            array_agg(new_image ORDER BY position) FILTER (WHERE is_row) AS new_images,
            array_agg(relation ORDER BY position) FILTER (WHERE is_row) AS relations
        FROM drover.reference_changes JOIN pg_class ON pg_class.oid = relation
        CROSS JOIN LATERAL (SELECT num_nonnulls(old_image, new_image) > 0) kind(is_row)
        WHERE xact = pg_current_xact_id() GROUP BY relowner ORDER BY min(position)
    LOOP
        runner := format('%s.%I', batch.schemas[1], scratch);
        EXECUTE format('CREATE FUNCTION %s(old_images text[], new_images text[], relations oid[]) RETURNS void '
            'LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, %s, pg_temp SET enable_hashjoin = on '
            'SET enable_mergejoin = on SET enable_seqscan = on AS %L',
            runner, array_to_string(batch.schemas, ', '), drover.reference_delivery(batch.changed, batch.truncated));
        EXECUTE format('ALTER FUNCTION %s(text[], text[], oid[]) OWNER TO %s', runner, batch.owner);
        EXECUTE format('SELECT %s($1, $2, $3)', runner) USING batch.old_images, batch.new_images, batch.relations;
        EXECUTE format('DROP FUNCTION %s(text[], text[], oid[])', runner);
    END LOOP;
    DELETE FROM drover.reference_changes WHERE xact = pg_current_xact_id();
    DELETE FROM drover.reference_deliveries WHERE xact = pg_current_xact_id();
END $$;

-- Attaching -----------------------------------------------------------------------------------------------------------

-- Makes a table play its part on this shard: 'home', 'copy' or 'none'. Its owner calls this after any DDL.
CREATE FUNCTION drover.attach_reference(root regclass, part text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    leaf regclass;
    own record;
    was_copy boolean;
    hides_rows boolean;
BEGIN
    FOR leaf IN SELECT drover.reference_leaves(root) LOOP
        was_copy := EXISTS (SELECT FROM pg_trigger WHERE tgrelid = leaf AND tgname = 'drover_reference_guard');
        FOR own IN
            SELECT wanted.*, tgenabled FROM (VALUES
                ('drover_reference_record', 'home', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW', 'record_reference_change'),
                ('drover_reference_record_truncate', 'home', 'BEFORE TRUNCATE', 'STATEMENT', 'record_reference_change'),
                ('drover_reference_guard', 'copy', 'BEFORE INSERT OR UPDATE OR DELETE', 'ROW', 'guard_reference_copy'),
                ('drover_reference_guard_truncate', 'copy', 'BEFORE TRUNCATE', 'STATEMENT', 'guard_reference_copy')
            ) wanted(name, side, events, level, routine) LEFT JOIN pg_trigger ON tgrelid = leaf AND tgname = wanted.name
        LOOP
            IF own.side <> part AND own.tgenabled IS NOT NULL THEN
                EXECUTE format('DROP TRIGGER %I ON %s', own.name, leaf);
            ELSIF own.side = part AND own.tgenabled IS DISTINCT FROM 'A' THEN
                EXECUTE format('CREATE OR REPLACE TRIGGER %I %s ON %s FOR EACH %s EXECUTE FUNCTION drover.%I()',
                    own.name, own.events, leaf, own.level, own.routine);
                EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', leaf, own.name);
            END IF;
        END LOOP;
        -- The user's triggers have run at home, and the rows arrive as they left them.
        FOR own IN
            SELECT tgname FROM pg_trigger WHERE tgrelid = leaf AND NOT tgisinternal AND tgname !~ '^(zzz_)?drover_'
            AND CASE part WHEN 'copy' THEN tgenabled <> 'D' ELSE was_copy AND tgenabled = 'D' END
        LOOP
            EXECUTE format('ALTER TABLE %s %s TRIGGER %I',
                leaf, CASE part WHEN 'copy' THEN 'DISABLE' ELSE 'ENABLE' END, own.tgname);
        END LOOP;
        hides_rows := part = 'copy' AND (SELECT relforcerowsecurity FROM pg_class WHERE oid = leaf);
        IF hides_rows <> EXISTS (SELECT FROM pg_policy WHERE polrelid = leaf AND polname = 'drover_reference') THEN
            EXECUTE format(CASE WHEN hides_rows
                THEN 'CREATE POLICY drover_reference ON %s USING ((SELECT drover.delivering_reference_changes()))'
                ELSE 'DROP POLICY drover_reference ON %s' END, leaf);
        END IF;
    END LOOP;
END $$;

-- Images are written and read under settings with which text loses nothing.
DO $$
DECLARE
    routine text;
BEGIN
    FOREACH routine IN ARRAY ARRAY['record_reference_change', 'apply_reference_changes'] LOOP
        EXECUTE format('ALTER FUNCTION drover.%I SET search_path = pg_catalog, pg_temp SET DateStyle = ISO, YMD '
            'SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 SET bytea_output = hex '
            'SET lc_monetary = "C" SET xmloption = content SET array_nulls = on', routine);
    END LOOP;
END $$;

REVOKE ALL ON drover.reference_changes, drover.reference_debts, drover.reference_deliveries
FROM PUBLIC;
REVOKE ALL ON FUNCTION drover.refuse_uncarried, drover.reference_search,
    drover.reference_steps, drover.reference_delivery FROM PUBLIC;
GRANT EXECUTE ON FUNCTION drover.pending_reference_changes, drover.take_reference_changes,
    drover.stage_reference_changes, drover.apply_reference_changes, drover.delivering_reference_changes,
    drover.attach_reference, drover.reference_leaves, drover.record_reference_change, drover.guard_reference_copy
TO PUBLIC;
