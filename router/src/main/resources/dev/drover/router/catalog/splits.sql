-- Split columns. All split keys of a keyspace are spread by the same ones, which it has for as long as it has such a key.

CREATE FUNCTION drover.check_split_column(t drover.table_placement) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    a pg_attribute := (SELECT pg_attribute FROM pg_attribute WHERE attrelid = t.relation AND attnum = t.split_attnum);
    unfit text := CASE WHEN a.attnum IS NULL THEN 'The table has no such column.'
        WHEN a.attnum = t.key_attnum THEN 'It is the key.'
        WHEN NOT a.attnotnull THEN 'It is not NOT NULL.'
        WHEN EXISTS (
            SELECT FROM drover.placed_table p JOIN pg_attribute other ON (other.attrelid, other.attname) = (p.relation, p.split_column)
            WHERE p.keyspace_id = t.keyspace_id AND drover.key_type_of(other.atttypid) <> drover.key_type_of(a.atttypid))
        THEN 'Another table''s split column is of another type.'
        ELSE drover.unfit_key(a, false) END;
BEGIN
    IF unfit IS NOT NULL THEN
        PERFORM drover.refuse(format('split keys of table %s by column "%s"', t.relation, t.split_column), unfit,
            'A split column must be a plain NOT NULL column of type smallint, integer, bigint, uuid, text or varchar.');
    END IF;
END $$;

-- A global index that is complete sees every conflict. One that is being filled takes two rows of one key for one.
CREATE FUNCTION drover.check_split_index(i pg_index, t drover.table_placement, what text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (i.indisunique OR i.indisexclusion) AND NOT drover.compares_key(i, t.split_attnum)
        AND (drover.compares_key(i, t.key_attnum) OR (drover.is_enforced(t) AND NOT drover.is_trusted(i.indexrelid)
            AND NOT EXISTS (SELECT FROM drover.global_index g WHERE g.relation = t.relation AND ready AND drover.local_index(g) = i.indexrelid
                AND pg_partition_root(t.relation) IS NULL)))
    THEN
        PERFORM drover.refuse(what || ' for a split key',
            format('It lacks the split column "%s", so rows that conflict could be on different shards.', t.split_column),
            format('Add %I to it, or leave the table unsplit.', t.split_column));
    END IF;
END $$;

CREATE FUNCTION drover.check_split_foreign_key(f pg_constraint, child drover.table_placement, parent drover.table_placement, what text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF coalesce(child.split_column, parent.split_column) IS NOT NULL
        AND ((child.split_attnum, parent.split_attnum) IN (SELECT * FROM unnest(f.conkey, f.confkey))) IS NOT TRUE
    THEN
        PERFORM drover.refuse(what || ' for a split key',
            'It does not join the two tables'' split columns, so parent and child could be on different shards.',
            CASE WHEN f.conkey = ARRAY[child.key_attnum] AND parent.split_column IS NULL THEN format(
                'Run ALTER TABLE %s DROP CONSTRAINT %I, and do without it while a key is split. '
                'Or make %s a reference table, which keeps the foreign key true.', child.relation, f.conname, parent.relation)
            ELSE 'Split both tables by a column of the foreign key, or neither; or drop the foreign key.' END);
    END IF;
END $$;

-- Each name is a column of any of the keyspace's tables, or [schema.]table.column, which goes first.
CREATE FUNCTION drover.named_split_columns(keyspace int, names text[]) RETURNS TABLE (name text, relation regclass, split_column name)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT DISTINCT ON (p.relation) name, p.relation, attname
    FROM unnest(names) WITH ORDINALITY given (name, place), parse_ident(name) path, drover.placed_table p
    JOIN pg_class c ON c.oid = coalesce(pg_partition_root(p.relation), p.relation)
    JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
    WHERE keyspace_id = keyspace AND path = (ARRAY[nspname, relname, attname]::text[])[4 - cardinality(path):]
    ORDER BY p.relation, cardinality(path) DESC, place;
END;

-- Gives the tables their split columns, or refuses. With no names, the keyspace must have its columns already.
CREATE FUNCTION drover.choose_split_columns(keyspace int, names text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables oid[] := drover.tables_of_keyspace(keyspace);
    present text := (
        SELECT string_agg(format('%s.%I', table_name, split_column), ', ') FROM drover.tables
        WHERE keyspace_id = choose_split_columns.keyspace AND split_column IS NOT NULL);
    chosen boolean := (SELECT split_since > 0 FROM drover.keyspace this WHERE id = keyspace);
    unused text := (SELECT unnest(names) EXCEPT SELECT name FROM drover.named_split_columns(keyspace, names) LIMIT 1);
BEGIN
    IF unused IS NOT NULL THEN
        RAISE undefined_column USING MESSAGE = format('no table of the keyspace can be split by "%s"', unused),
            HINT = 'Name one column for each table, as column or as table.column.';
    ELSIF coalesce(names, '{}') = '{}' AND NOT chosen THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the first split of a keyspace must name a column to split by';
    ELSIF chosen AND names <> '{}' AND EXISTS (
        SELECT FROM drover.placed_table p LEFT JOIN drover.named_split_columns(keyspace, names) n USING (relation)
        WHERE keyspace_id = keyspace AND p.split_column IS DISTINCT FROM n.split_column)
    THEN
        PERFORM drover.refuse('split a key by other columns than its keyspace''s', format('Its split keys use %s.', coalesce(present, 'columns of tables that it no longer has')),
            'Name no columns, or undo the other splits first.');
    ELSIF NOT chosen THEN
        UPDATE drover.placed_table p SET split_column = n.split_column FROM drover.named_split_columns(keyspace, names) n
        WHERE n.relation = p.relation;
        UPDATE drover.keyspace this SET version = version + 1, split_since = version + 1 WHERE id = keyspace;
        PERFORM drover.check_split_column(t) FROM drover.table_placement t WHERE keyspace_id = keyspace AND split_column IS NOT NULL;
        PERFORM drover.check_index(indexrelid) FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        WHERE indrelid = ANY (tables) ORDER BY relname LIKE '%\_drover', c.oid;
        PERFORM drover.check_foreign_key(f, true) FROM pg_constraint f WHERE contype = 'f' AND conrelid = ANY (tables) ORDER BY oid;
    END IF;
END $$;

CREATE FUNCTION drover.forget_split_columns(keyspace int) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    UPDATE drover.keyspace this SET split_since = 0
    WHERE id = keyspace AND NOT EXISTS (SELECT FROM drover.placed_key WHERE keyspace_id = keyspace AND parts > 1);
    UPDATE drover.placed_table SET split_column = NULL
    WHERE split_column IS NOT NULL AND keyspace_id IN (SELECT id FROM drover.keyspace this WHERE id = keyspace AND split_since = 0);
END;

REVOKE EXECUTE ON FUNCTION drover.choose_split_columns, drover.forget_split_columns FROM PUBLIC;
