-- Applies the changes that reference.sql has recorded to another shard's copies, and refuses every other write to them.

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
            FROM (SELECT n, pg_catalog.format('%%s', ROW(%2$s)) AS image FROM wanted_%4$s c) images
        ) wanted JOIN (
            SELECT place, image, row_number() OVER (PARTITION BY image) AS twin FROM (
                SELECT t.ctid AS place, pg_catalog.format('%%s', ROW(%3$s)) AS image FROM ONLY %1$s t
                WHERE EXISTS (SELECT FROM wanted_%4$s c WHERE %5$s) FOR NO KEY UPDATE OF t
            ) locked
        ) present USING (image, twin)$query$,
        leaf, wanted, present, leaf::oid, coalesce(same_key, format(
            'pg_catalog.format(''%%s'', ROW(%s)) = pg_catalog.format(''%%s'', ROW(%s))', present, wanted)))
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
            SELECT r, o, place, added OR renewed AS added, gone OR renewed AS gone, renewed
            FROM (
                SELECT new_image::%1$s AS r, old_image::%1$s AS o, old_image IS NULL AS added, new_image IS NULL AS gone, place
                FROM unnest($1, $2, $3, $4) c(old_image, new_image, relation, place) WHERE relation = %2$s::oid OFFSET 0
            ) c, LATERAL (SELECT %9$L AND NOT added AND NOT gone AND ROW(%4$s) IS DISTINCT FROM ROW(%5$s)) identities (renewed)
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
                + (SELECT count(*) FROM inserted_%2$s) - (SELECT count(*) FROM change_%2$s WHERE renewed) AS n
        )$steps$,
        leaf, leaf::oid,
        CASE WHEN assignments IS NULL THEN format('SELECT FROM ONLY %s t, change_%s c', leaf, leaf::oid)
            ELSE format('UPDATE ONLY %s t SET %s FROM change_%s c', leaf, assignments, leaf::oid) END,
        concat('0', old_identities), concat('0', new_identities), CASE WHEN assignments IS NOT NULL THEN 'RETURNING 1' END,
        '(' || names || ')', new_values,
        -- UPDATE can't give a GENERATED ALWAYS identity a value. Its row is replaced, unless a foreign key would act on that,
        -- or a concurrent check of one could miss the row: then it is left uncounted, and refused.
        NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = leaf
            AND (confdeltype <> 'a' OR confupdtype <> 'a' OR NOT identities <@ confkey)))
    FROM (
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS names,
            string_agg(format('(c.r).%I', attname), ', ' ORDER BY attnum) AS new_values,
            string_agg(format('%1$I = (c.r).%1$I', attname), ', ') FILTER (WHERE attidentity <> 'a') AS assignments,
            string_agg(format(', (c.o).%I', attname), '' ORDER BY attnum) FILTER (WHERE attidentity = 'a') AS old_identities,
            string_agg(format(', (c.r).%I', attname), '' ORDER BY attnum) FILTER (WHERE attidentity = 'a') AS new_identities,
            array_agg(attnum) FILTER (WHERE attidentity = 'a') AS identities
        FROM pg_attribute WHERE attrelid = leaf AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    ) columns
$$;

-- A block that applies the staged changes of some tables. All rows change in one statement, so that foreign keys are
-- checked against the end state, as they were at home. The tables' schemas are on its path, so it names the schema of
-- each function that a user's could match better.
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
            IF pg_catalog.cardinality(relations) IS NULL THEN
                RETURN;
            END IF;
            LOOP
                EXECUTE %2$L INTO places USING old_images, new_images, relations;
                EXIT WHEN pg_catalog.cardinality(pg_catalog.array_remove(places, NULL))
                    = pg_catalog.cardinality(pg_catalog.array_remove(old_images, NULL));
                IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
                    RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update';
                ELSIF last_try THEN
                    RAISE data_corrupted USING MESSAGE = %4$L,
                        HINT = 'Save its rows, TRUNCATE it and load them again, through a router.';
                END IF;
                -- The previous writer of a row may have committed at home and still be prepared here.
                last_try := NOT EXISTS (SELECT FROM pg_locks WHERE pid IS NULL AND relation = ANY (relations));
                PERFORM pg_catalog.pg_sleep(0.005);
            END LOOP;
            -- Rows change in the order that they did at home, which a unique index may depend on.
            PERFORM set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
                set_config('enable_seqscan', 'off', true);
            EXECUTE %3$L INTO applied USING old_images, new_images, relations, places;
            IF applied <> pg_catalog.cardinality(relations) THEN
                RAISE feature_not_supported USING
                    MESSAGE = 'Drover can''t repeat this change on the copies of a reference table',
                    DETAIL = 'It renews a GENERATED ALWAYS identity column where a foreign key has an action or names other columns, or a rule or policy hides some of its rows.',
                    HINT = 'Delete the rows and insert them again.';
            END IF;
        END$block$,
        'TRUNCATE ONLY ' || array_to_string(truncated, ', ONLY ') || ' CASCADE',
        format('WITH %s SELECT pg_catalog.array_agg(place ORDER BY n) FROM pg_catalog.generate_subscripts($1, 1) n LEFT JOIN (%s) found USING (n)',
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

REVOKE ALL ON FUNCTION drover.reference_search, drover.reference_steps, drover.reference_delivery FROM PUBLIC;
GRANT EXECUTE ON FUNCTION drover.stage_reference_changes, drover.apply_reference_changes,
    drover.delivering_reference_changes, drover.guard_reference_copy TO PUBLIC;
