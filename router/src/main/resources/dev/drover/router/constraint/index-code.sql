-- Writes the table and the functions of one global index, from PostgreSQL's own definition of the local index.
-- An entry is (locator, key, v1, v2, ...): its own shard key, the row's, and the indexed values with the index's types,
-- collations and operator classes. So equality is PostgreSQL's, and the locator must only be equal where the values are.

CREATE FUNCTION drover.without_domains(type oid) RETURNS oid LANGUAGE sql STABLE
RETURN (
    WITH RECURSIVE chain (link) AS (
        SELECT type UNION ALL SELECT typbasetype FROM chain JOIN pg_type ON oid = link WHERE typtype = 'd')
    SELECT link FROM chain JOIN pg_type ON oid = link WHERE typtype <> 'd');

CREATE FUNCTION drover.collate_clause(collation_oid oid) RETURNS text LANGUAGE sql STABLE
RETURN coalesce((SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = collation_oid), '');

-- hashed_as is null for a type that has no hash to match its equality, or one that differs by server, as an enum's does.
-- key_type is set if values are equal exactly when they are as shard keys, and plain if they are as the column's own.
CREATE FUNCTION drover.index_parts(index oid)
RETURNS TABLE (place int, expression text, type_sql text, collation_sql text, class text, equals text, hashed_as text, key_type text,
    plain boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET standard_conforming_strings = on SET quote_all_identifiers = off
BEGIN ATOMIC
    SELECT attnum, pg_get_indexdef(indexrelid, attnum, false), format_type(type, -1),
           drover.collate_clause(indcollation[attnum - 1]), format('%s.%I', c.opcnamespace::regnamespace, c.opcname),
           format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname),
           (SELECT format_type(h.opcintype, -1)
            FROM pg_opclass h JOIN pg_am m ON m.oid = h.opcmethod AND amname = 'hash'
            JOIN pg_type t ON t.oid = h.opcintype AND typtype = 'b'
            JOIN pg_amop e ON e.amopfamily = h.opcfamily AND e.amopopr = o.oid
            JOIN pg_amproc ON amprocfamily = h.opcfamily AND amproclefttype = h.opcintype AND amprocnum = 2
            WHERE h.opcintype = c.opcintype AND h.opcdefault),
           CASE WHEN c.oid < 16384 AND NOT EXISTS (
               SELECT FROM pg_collation WHERE oid = indcollation[attnum - 1] AND NOT collisdeterministic)
           THEN CASE c.opcintype::regtype::text WHEN 'text' THEN 'text' WHEN 'uuid' THEN 'uuid'
               WHEN 'smallint' THEN 'integer' WHEN 'integer' THEN 'integer' WHEN 'bigint' THEN 'integer' END END,
           c.opcdefault AND EXISTS (
               SELECT FROM pg_attribute a WHERE (a.attrelid, a.attnum, a.attcollation) = (indrelid, indkey[part.attnum - 1], indcollation[part.attnum - 1]))
    FROM pg_index
    JOIN pg_attribute part ON attrelid = indexrelid AND attnum BETWEEN 1 AND indnkeyatts
    CROSS JOIN drover.without_domains(CASE atttypid WHEN 'cstring'::regtype THEN 'name'::regtype ELSE atttypid::regtype END) type
    JOIN pg_opclass c ON c.oid = indclass[attnum - 1]
    JOIN pg_amop ON amopfamily = c.opcfamily AND amoplefttype = c.opcintype AND amoprighttype = c.opcintype AND amopstrategy = 3
    JOIN pg_operator o ON o.oid = amopopr
    WHERE indexrelid = index ORDER BY attnum;
END;

-- The columns that an index's values and predicate are made from. 0 is the whole row.
CREATE FUNCTION drover.index_inputs(index oid) RETURNS int2[] LANGUAGE sql STABLE
RETURN ARRAY(
    SELECT number FROM pg_index, unnest((indkey::int2[])[0:indnkeyatts - 1]) number WHERE indexrelid = index AND number <> 0
    UNION
    SELECT found[1]::int2 FROM pg_index, regexp_matches(concat(indexprs, indpred), ':varattno (\d+)', 'g') found
    WHERE indexrelid = index ORDER BY 1);

-- The pieces of SQL that the rest is made of. They call the entry at hand drover_entry, and a stored one drover_stored.
CREATE TYPE drover.index_sql AS (
    columns text, classes text, names text, fields text, parameters text, expressions text, predicate text, entered text,
    locator text, same_values text, shown text, key_column name, key_type text, inputs text, locals text, nulls_equal boolean);

CREATE FUNCTION drover.index_sql(g drover.global_index) RETURNS drover.index_sql
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET standard_conforming_strings = on SET quote_all_identifiers = off
BEGIN ATOMIC
    SELECT p.columns, p.classes, p.names, p.fields, p.parameters, p.expressions, coalesce(pg_get_expr(indpred, indrelid), 'true'),
           CASE WHEN indnullsnotdistinct THEN 'true' ELSE format('num_nulls(%s) = 0', p.fields) END,
           CASE WHEN g.block_width IS NOT NULL THEN format('(greatest(drover_entry.v1, %1$s) - %1$s) / %2$s', g.block_base + 1, g.block_width)
               WHEN indnkeyatts = 1 AND p.key_type IS NOT NULL AND NOT indnullsnotdistinct THEN drover.slot_sql(p.key_type, 'drover_entry.v1')
               ELSE coalesce(p.hash, '0') END,
           p.same_values, p.shown, k.attname,
           CASE WHEN k.atttypid IN ('int2'::regtype, 'int4'::regtype) THEN 'bigint' ELSE format_type(k.atttypid, -1) END,
           i.inputs, i.locals, indnullsnotdistinct
    FROM pg_index
    JOIN pg_attribute k ON k.attrelid = indrelid AND k.attname = drover.guarded_column(indrelid)
    CROSS JOIN LATERAL (
        SELECT string_agg(format('v%s %s%s%s', place, type_sql, collation_sql, CASE WHEN NOT indnullsnotdistinct THEN ' NOT NULL' END), ', ') AS columns,
               string_agg(format('v%s %s', place, class), ', ') AS classes, string_agg('v' || place, ', ') AS names,
               string_agg('drover_entry.v' || place, ', ') AS fields, string_agg(CASE key_type WHEN 'integer' THEN 'bigint' ELSE type_sql END, ', ') AS parameters,
               string_agg(format('(%s)::%s%s', expression, type_sql, collation_sql), ', ') AS expressions,
               string_agg(CASE WHEN hashed_as IS NOT NULL THEN
                   format('hash_array_extended(ARRAY[drover_entry.v%1$s::%2$s], %1$s)', place, hashed_as) END, ' # ') AS hash,
               string_agg(format('(drover_stored.v%1$s %2$s drover_entry.v%1$s' || CASE WHEN indnullsnotdistinct THEN
                   ' OR (drover_stored.v%1$s IS NULL AND num_nulls(drover_stored.v%1$s, drover_entry.v%1$s) = 2))' ELSE ')' END,
                   place, equals), ' AND ') AS same_values,
               string_agg(format('CASE num_nulls(drover_entry.v%1$s) WHEN 0 THEN concat(drover_entry.v%1$s) END', place), ', ') AS shown,
               min(key_type) AS key_type
        FROM drover.index_parts(indexrelid)) p
    CROSS JOIN LATERAL (
        SELECT string_agg(format('%%1$s.%I', replace(attname, '%', '%%')), ', ' ORDER BY attnum) AS inputs,
               string_agg(replace(format('"%s" %s%s := ', replace(attname, '"', '""'), format_type(drover.without_domains(atttypid), -1),
                   drover.collate_clause(attcollation)), '%', '%%') || format('%%1$s.%I;', replace(attname, '%', '%%')), ' ' ORDER BY attnum) AS locals
        FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY (drover.index_inputs(indexrelid) || k.attnum)) i
    WHERE indexrelid = drover.index_named(g.relation, g.index_name);
END;

-- A query for the table's row that has the values of the entry at hand.
CREATE FUNCTION drover.row_query(g drover.global_index, s drover.index_sql) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('SELECT FROM (SELECT ctid, %I, %s FROM ONLY %s WHERE %s) drover_stored (place, key, %s) WHERE %s',
    (s).key_column, (s).expressions, (g).relation, (s).predicate, (s).names, (s).same_values);

-- The trigger's work for the old or the new row. It leaves to the router what it can't do at once, conflicts included,
-- as the entry in the way may be about to go. Ownership is asked within the statement that writes: only the lock on the entries
-- brings a running transaction's guard up to date, and has a move wait for it.
CREATE FUNCTION drover.trigger_step(g drover.global_index, s drover.index_sql, change int) RETURNS text LANGUAGE sql STABLE
RETURN format($step$
        <<drover_step>>
        DECLARE %1$s
        BEGIN%2$s
            drover_entry := ROW(0, "%3$s", %4$s%5$s);
            IF %6$s THEN
                drover_entry.locator := %7$s;
                %9$s AND drover.keyspace_%8$s_owns(drover_entry.locator)%12$s;
                EXIT drover_step WHEN drover_found;
                PERFORM drover.record_entry('drover_index.entries_%10$s', %11$s, drover_entry);
            END IF;
        END;$step$,
    format((s).locals, CASE change WHEN 1 THEN 'drover_new' ELSE 'drover_old' END),
    ' EXIT drover_step WHEN (' || nullif((s).predicate, 'true') || ') IS NOT TRUE;', replace((s).key_column, '"', '""'),
    (s).expressions, CASE WHEN (s).nulls_equal THEN ', NULL' END, (s).entered, (s).locator, (g).keyspace_id,
    CASE change WHEN 1 THEN format(
        -- With an older snapshot, a conflict would be reported as a failure to serialize.
        'INSERT INTO drover_index.entries_%s SELECT drover_entry.locator, drover_entry.key, %s '
        'WHERE current_setting(''transaction_isolation'') = ''read committed''', (g).id, (s).fields)
    ELSE format(
        'DELETE FROM drover_index.entries_%s drover_stored WHERE drover_stored.locator = drover_entry.locator '
        'AND drover_stored.key = drover_entry.key AND %s', (g).id, (s).same_values) END,
    (g).id, change, CASE change WHEN 1 THEN ' ON CONFLICT DO NOTHING' END);

-- During a move, ON CONFLICT must not act on a copy of another shard's row, which may be out of date. The router names its
-- indexes in drover.arbiters, and takes this error to mean that the row's owner must be asked. Once it has asked in vain it adds
-- "stale", which leaves the copy to trigger zzz_drover_room.
CREATE FUNCTION drover.copies_step(g drover.global_index, s drover.index_sql) RETURNS text LANGUAGE sql STABLE
RETURN format($step$
        DECLARE %1$s
        BEGIN
            IF (%2$s) THEN
                drover_entry := ROW(0, NULL, %3$s%4$s);
            END IF;
        END;
        IF drover_entry.locator = 0 AND EXISTS (%5$s AND NOT drover.owns_row(TG_RELID, drover_stored.place))
            AND NOT (current_setting('drover.arbiters') LIKE '%%stale' AND drover.makes_room(TG_RELID))
        THEN
            PERFORM drover.reject_duplicate(%6$s, false, ARRAY[%7$s], -1);
        END IF;$step$,
    format((s).locals, 'drover_new'), (s).predicate, (s).expressions, CASE WHEN (s).nulls_equal THEN ', NULL' END, drover.row_query(g, s),
    (g).id, (s).shown);

-- A short cut for an id from the column's own sequence, whose entry nearly always belongs here.
CREATE FUNCTION drover.issued_step(g drover.global_index, s drover.index_sql) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT format($step$
    INSERT INTO drover_index.entries_%1$s SELECT %2$s, drover_new.%3$I, %4$s
    WHERE %4$s IS NOT NULL AND %5$s AND current_setting('transaction_isolation') = 'read committed'
    ON CONFLICT DO NOTHING;
    IF drover_found THEN
        RETURN NEW;
    END IF;$step$, (g).id, locator, (s).key_column, id, drover.surely_owns_sql((g).keyspace_id, 'integer', '(' || locator || ')'))
    FROM pg_index JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[0]), format('drover_new.%I', attname) id,
        replace((s).locator, 'drover_entry.v1', id) locator
    WHERE indexrelid = drover.index_named((g).relation, (g).index_name) AND (g).block_width IS NOT NULL AND indpred IS NULL
      AND NOT indnullsnotdistinct);

-- PL/pgSQL prepares each expression again in each transaction, so an insert meets as few as it can.
CREATE FUNCTION drover.trigger_code(g drover.global_index, s drover.index_sql) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT format($code$#variable_conflict use_variable
DECLARE
    drover_old ALIAS FOR OLD;
    drover_new ALIAS FOR NEW;
    drover_found ALIAS FOR FOUND;
    drover_entry drover_index.entries_%1$s;
BEGIN
    IF TG_OP <> 'INSERT' OR TG_WHEN = 'BEFORE'%9$s THEN
        IF TG_OP = 'UPDATE' AND record_image_eq(ROW(%2$s), ROW(%3$s)) AND %8$s IS NOT TRUE THEN
            RETURN NEW;
        ELSIF TG_OP = 'TRUNCATE' THEN
            PERFORM drover.record_truncation('drover_index.entries_%1$s', TG_RELID);
            RETURN NULL;
        ELSIF TG_WHEN = 'BEFORE' THEN%6$s
            RETURN NEW;
        ELSIF TG_OP = 'INSERT' THEN
            RETURN NULL;
        END IF;%4$s
        IF TG_OP = 'DELETE' OR %8$s THEN
            RETURN NULL;
        END IF;
    END IF;%7$s%5$s
    RETURN NEW;
END$code$, (g).id, format((s).inputs, 'OLD'), format((s).inputs, 'NEW'), drover.trigger_step(g, s, -1), drover.trigger_step(g, s, 1),
    drover.copies_step(g, s), drover.issued_step(g, s), has_left, CASE WHEN relispartition THEN ' OR ' || has_left END)
    -- A row that has left for another shard gets its new entry there. One that has changed partitions on its way was inserted.
    FROM pg_class, concat('(current_setting(''drover.carrying'', true) = ''on'' AND drover.has_left(TG_RELID, NEW.ctid))') has_left
    WHERE oid = (g).relation);

-- Applies the changes whose slots this shard owns, and counts them.
CREATE FUNCTION drover.apply_code(g drover.global_index, s drover.index_sql) RETURNS text LANGUAGE sql STABLE
RETURN format($code$
DECLARE
    item record;
    drover_entry drover_index.entries_%1$s;
    holder drover_index.entries_%1$s;
    applied int := 0;
BEGIN
    <<items>>
    FOR item IN SELECT * FROM drover.entries_to_apply('drover_index.entries_%1$s', drover_index.open_%1$s($1)) LOOP
        drover_entry := item.image::drover_index.entries_%1$s;
        IF item.change = -2 AND $1 IS NOT NULL THEN
            PERFORM drover.clear_entries('drover_index.entries_%1$s');
        ELSIF item.change = -2 OR NOT drover.keyspace_%2$s_owns(drover_entry.locator) THEN
            IF $1 IS NULL THEN
                PERFORM drover.refuse_uncarried_entry(%1$s);
            END IF;
        ELSIF item.change = -1 THEN
            applied := applied + 1;
            DELETE FROM %3$s AND drover_stored.key = drover_entry.key;
            IF NOT FOUND THEN
                -- The row's writer may have committed there and still be prepared here. An insertion waits for it.
                %4$s ON CONFLICT DO NOTHING;
                DELETE FROM %3$s AND drover_stored.key = drover_entry.key;
            END IF;
        ELSE
            applied := applied + 1;
            LOOP
                IF item.change = 2 OR current_setting('transaction_isolation') NOT IN ('repeatable read', 'serializable') THEN
                    %4$s ON CONFLICT DO NOTHING;
                    CONTINUE items WHEN FOUND;
                    SELECT * INTO holder FROM %3$s;
                    EXIT WHEN FOUND;
                ELSE
                    BEGIN
                        %4$s;
                        CONTINUE items;
                    EXCEPTION WHEN unique_violation THEN
                        SELECT * INTO holder FROM %3$s;
                        EXIT;
                    END;
                END IF;
            END LOOP;
            IF item.change = 1 OR holder.key <> drover_entry.key THEN
                PERFORM drover.reject_duplicate(%1$s, item.change = 2, ARRAY[%5$s],
                    CASE WHEN $1 IS NOT NULL THEN coalesce(drover.keyspace_%6$s_slot(holder.key), -1) END);
            END IF;
        END IF;
    END LOOP;
    RETURN applied;
END$code$, (g).id, (g).keyspace_id,
    format('drover_index.entries_%s drover_stored WHERE drover_stored.locator = drover_entry.locator AND %s', (g).id, (s).same_values),
    format('INSERT INTO drover_index.entries_%s VALUES (drover_entry.locator, drover_entry.key, %s)', (g).id, (s).fields), (s).shown,
    (SELECT keyspace_id FROM drover.guarded_table WHERE relation = (g).relation));

-- The key of the row with some values, for a caller who may read the whole table. A missing entry proves that there is no
-- such row only if no commit is under way here, as the row's shard may have finished it already.
CREATE FUNCTION drover.find_code(g drover.global_index, s drover.index_sql) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format($code$
DECLARE
    drover_entry drover_index.entries_%1$s;
BEGIN
    absent := false;
    drover_entry := ROW(0, NULL, %2$s);
    IF %3$s AND has_table_privilege(coalesce(nullif(current_setting('role'), 'none'), session_user), %4$L::regclass, 'SELECT') THEN
        drover_entry.locator := %5$s;
        entry_slot := drover.slot_of(drover_entry.locator);
        FOR turn IN 1..2 LOOP
            SELECT encode(convert_to(drover.spelling(drover_stored.key), 'UTF8'), 'hex') INTO row_key
            FROM drover_index.entries_%1$s drover_stored
            WHERE drover_stored.locator = drover_entry.locator AND %6$s;
            absent := absent AND NOT FOUND;
            EXIT WHEN FOUND OR turn = 2;
            absent := NOT EXISTS (SELECT FROM pg_prepared_xact());
        END LOOP;
    END IF;
EXCEPTION WHEN numeric_value_out_of_range THEN
    absent := false;
END$code$, (g).id, replace((s).names, 'v', '$') || CASE WHEN (s).nulls_equal THEN ', NULL' ELSE '' END,
    (SELECT (NOT relrowsecurity)::text FROM pg_class WHERE oid = (g).relation), (g).relation, (s).locator, (s).same_values);

-- Makes the index's functions. The one that opens its parcels stays the admin's.
CREATE FUNCTION drover.index_functions(g drover.global_index) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (
    SELECT format($sql$
        CREATE OR REPLACE FUNCTION drover_index.open_%1$s(text) RETURNS json STRICT %2$s
        AS 'BEGIN RETURN drover.unseal_json(drover.parcel_purpose(%1$s), $1); END';
        CREATE OR REPLACE FUNCTION drover_index.keep_%1$s() RETURNS trigger %2$s %3$s AS %4$L;
        CREATE OR REPLACE FUNCTION drover_index.apply_%1$s(text) RETURNS int %2$s
        SET IntervalStyle = postgres SET lc_monetary = "C" SET array_nulls = on SET enable_seqscan = off SET jit = off AS %5$L;
        CREATE OR REPLACE FUNCTION drover_index.find_%1$s(%6$s, OUT entry_slot int, OUT row_key text, OUT absent boolean) %2$s
        SET enable_seqscan = off SET jit = off AS %7$L$sql$,
        (g).id, 'LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp',
        -- How a constant is read depends on these.
        CASE WHEN s.expressions || s.predicate ~ '''' THEN
            'SET standard_conforming_strings = on SET IntervalStyle = postgres SET array_nulls = on' END,
        drover.trigger_code(g, s), drover.apply_code(g, s), s.parameters, drover.find_code(g, s))
    FROM drover.index_sql(g) s);

-- A move needs a replica identity, whose columns can't be null.
CREATE FUNCTION drover.entry_table_sql(g drover.global_index) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (
    SELECT format('CREATE %1$s TABLE drover_index.entries_%2$s (locator bigint NOT NULL, key %3$s NOT NULL, %4$s' || CASE WHEN s.nulls_equal
        THEN ', identity uuid DEFAULT gen_random_uuid(), PRIMARY KEY (locator, identity)); '
            || 'CREATE UNIQUE INDEX ON drover_index.entries_%2$s (locator, %5$s) NULLS NOT DISTINCT'
        ELSE '); CREATE UNIQUE INDEX entries_%2$s_key ON drover_index.entries_%2$s (locator, %5$s); '
            || 'ALTER TABLE drover_index.entries_%2$s REPLICA IDENTITY USING INDEX entries_%2$s_key' END,
        (SELECT 'UNLOGGED' FROM pg_class WHERE oid = (g).relation AND relpersistence = 'u'), (g).id, s.key_type, s.columns, s.classes)
    FROM drover.index_sql(g) s);

-- A query for the entries that a table's rows should have, without their locators.
CREATE FUNCTION drover.entry_query(g drover.global_index, s drover.index_sql, condition text DEFAULT 'true') RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('SELECT * FROM (SELECT %I, %s FROM ONLY %s WHERE (%s) AND %s) drover_entry (key, %s) WHERE %s',
    (s).key_column, (s).expressions, (g).relation, (s).predicate, condition, (s).names, (s).entered);
