-- A foreign key on an id alone, between tables of one keyspace, is true on each shard only if parent and child share
-- their shard key. A twin, the same foreign key with the keys added, has PostgreSQL enforce that. The names of twins and
-- of the indexes made for them end in _drover, so a twin also sorts, and after a restore fires, behind its original.

CREATE FUNCTION drover.twin_name(original text) RETURNS name LANGUAGE sql IMMUTABLE
RETURN CASE WHEN octet_length(original) <= 56 THEN original
    ELSE substr((repeat('_', 16) || original)::name, 17) || '_' || left(encode(sha256(convert_to(original, 'UTF8')), 'hex'), 8) END || '_drover';

CREATE FUNCTION drover.column_list(relation oid, numbers int2[]) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT string_agg(quote_ident(name), ', ') FROM unnest(drover.column_names(relation, numbers)) name);

CREATE FUNCTION drover.can_have_twin(f pg_constraint, child drover.table_placement, parent drover.table_placement)
RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN (child).keyspace_id = (parent).keyspace_id AND (child).key_attnum <> ALL ((f).conkey) AND (parent).key_attnum <> ALL ((f).confkey);

-- Each twin that these tables should have as children or parents, and whether it is there as it should be.
CREATE FUNCTION drover.wanted_twins(relations oid[]) RETURNS TABLE (
    child regclass, name name, definition text, validate boolean, twin oid, validated boolean, parent regclass, parent_columns int2[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT f.conrelid, drover.twin_name(f.conname), format('FOREIGN KEY (%s) REFERENCES %s (%s) ON DELETE %s %s %s',
               drover.column_list(f.conrelid, c.key_attnum || f.conkey), p.relation, drover.column_list(f.confrelid, p.key_attnum || f.confkey),
               replace(drover.referential_action(f.confdeltype), '_', ' '),
               CASE WHEN f.confdeltype IN ('n', 'd') THEN format('(%s)', drover.column_list(f.conrelid, coalesce(f.confdelsetcols, f.conkey))) END,
               CASE WHEN f.condeferred THEN 'DEFERRABLE INITIALLY DEFERRED' WHEN f.condeferrable THEN 'DEFERRABLE' END),
           f.convalidated, t.oid, coalesce(t.convalidated, false), p.relation, p.key_attnum || f.confkey
    FROM pg_constraint f
    JOIN drover.table_placement c ON c.relation = f.conrelid
    JOIN drover.table_placement p ON p.relation = f.confrelid
    LEFT JOIN pg_constraint t ON (t.conrelid, t.conname, t.confrelid, t.conkey, t.confkey, t.confdeltype, t.condeferrable, t.condeferred)
        = (f.conrelid, drover.twin_name(f.conname), f.confrelid, c.key_attnum || f.conkey, p.key_attnum || f.confkey, f.confdeltype,
           f.condeferrable, f.condeferred)
    WHERE f.contype = 'f' AND f.conparentid = 0 AND (f.conrelid = ANY (relations) OR f.confrelid = ANY (relations))
      AND CASE WHEN drover.can_have_twin(f, c, p) THEN drover.is_enforced(c) AND pg_get_constraintdef(f.oid) !~ 'NOT ENFORCED$' END
    ORDER BY f.oid;
END;

CREATE FUNCTION drover.twin_index_name(parent regclass, columns int2[]) RETURNS name LANGUAGE sql STABLE
RETURN (SELECT drover.twin_name(array_to_string(relname || drover.column_names(parent, columns), '_')) FROM pg_class WHERE oid = parent);

CREATE FUNCTION drover.has_unique_index(parent regclass, columns int2[]) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM pg_index WHERE indrelid = parent AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL
      AND indnkeyatts = cardinality(columns) AND (indkey::int2[])[0:indnkeyatts - 1] @> columns);

-- A spread table that is distributed before a table that it refers to takes no rows until that is placed too.
CREATE FUNCTION drover.unplaced_parent(child oid) RETURNS regclass LANGUAGE sql STABLE
RETURN (
    SELECT min(confrelid) FROM pg_constraint JOIN drover.table_placement p ON p.relation = confrelid
    WHERE conrelid = child AND contype = 'f' AND p.kind = 'local');

CREATE FUNCTION drover.awaits_parent(child oid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = child AND tgname = 'drover_awaits_parent');

-- The DDL that brings these tables' twins into line, on every shard. fresh lists the tables that were just distributed.
CREATE FUNCTION drover.plan_foreign_keys(relations oid[], fresh oid[]) RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    -- Most DDL needn't pay for planning the query below.
    IF NOT EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND (conrelid = ANY (relations) OR confrelid = ANY (relations)))
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (relations) AND tgname = 'drover_awaits_parent')
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = ANY (relations) AND indexrelid::regclass::text ~ '_drover"?$')
    THEN
        RETURN '[]';
    END IF;
    RETURN to_json(ARRAY(
        WITH wanted AS MATERIALIZED (SELECT * FROM drover.wanted_twins(relations)),
        unwanted AS MATERIALIZED (
            SELECT * FROM pg_constraint
            WHERE contype = 'f' AND conparentid = 0 AND conname LIKE '%\_drover' AND (conrelid = ANY (relations) OR confrelid = ANY (relations))
              AND NOT EXISTS (SELECT FROM wanted WHERE twin = oid))
        SELECT statement FROM (
            SELECT 1, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM unwanted
            UNION
            SELECT 2, format('DROP INDEX %s', indexrelid::regclass) FROM pg_index JOIN pg_class c ON c.oid = indexrelid
            WHERE indrelid = ANY (relations || ARRAY(SELECT confrelid FROM unwanted)) AND relname LIKE '%\_drover'
              AND NOT indisreplident AND NOT relispartition AND pg_has_role(relowner, 'USAGE')
              AND NOT EXISTS (SELECT FROM wanted WHERE parent = indrelid AND parent_columns @> indkey::int2[])
              AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND oid NOT IN (SELECT oid FROM unwanted))
            UNION
            SELECT 3, format('CREATE UNIQUE INDEX %I ON %s (%s)', drover.twin_index_name(parent, parent_columns), parent,
                drover.column_list(parent, parent_columns))
            FROM wanted WHERE twin IS NULL AND NOT drover.has_unique_index(parent, parent_columns)
            UNION
            SELECT 4, format('ALTER TABLE %s ADD CONSTRAINT %I %s %s', child, name, definition, CASE WHEN NOT validate THEN 'NOT VALID' END)
            FROM wanted WHERE twin IS NULL
            UNION
            SELECT 5, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', child, name) FROM wanted WHERE twin IS NOT NULL AND validate AND NOT validated
            UNION
            SELECT 6, CASE WHEN parent IS NULL OR NOT t.spread THEN format('DROP TRIGGER drover_awaits_parent ON %s', relation) ELSE format(
                'CREATE OR REPLACE TRIGGER drover_awaits_parent BEFORE INSERT ON %s FOR EACH ROW '
                'EXECUTE FUNCTION drover.reject_row_until_parent_is_placed(%L)', relation, parent) END
            FROM drover.table_placement t JOIN pg_class c ON c.oid = relation, drover.unplaced_parent(relation) parent
            WHERE relation = ANY (relations) AND NOT relispartition AND (drover.awaits_parent(relation)
                OR (relation = ANY (plan_foreign_keys.fresh) AND t.kind = 'distributed' AND t.spread AND parent IS NOT NULL))
        ) steps (turn, statement) ORDER BY turn, statement));
END $$;

-- The columns that hold the same key as one that is being distributed, as far as foreign keys show it: those that one
-- joins it to, and its namesakes in tables that one joins its table to. The search goes on through undistributed tables.
CREATE FUNCTION drover.key_kin(start_table oid, start_column int2) RETURNS TABLE (relation oid, attnum int2) LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE kin (relation, attnum) AS (
        SELECT start_table, start_column
        UNION
        SELECT other.attrelid, other.attnum
        FROM kin JOIN pg_attribute own ON (own.attrelid, own.attnum) = (kin.relation, kin.attnum)
        JOIN pg_constraint f ON contype = 'f' AND kin.relation IN (conrelid, confrelid)
        JOIN pg_attribute other ON other.attrelid = CASE kin.relation WHEN conrelid THEN confrelid ELSE conrelid END
        WHERE (kin.relation = start_table OR kin.relation NOT IN (SELECT p.relation FROM drover.placed_table p))
          AND ((other.attname = own.attname AND own.attname <> 'id' AND other.atttypid = own.atttypid) OR EXISTS (
              SELECT FROM unnest(conkey, confkey) pair (referring, referenced)
              WHERE (own.attnum, other.attnum) = CASE kin.relation WHEN conrelid THEN (referring, referenced) ELSE (referenced, referring) END)))
    SELECT * FROM kin;
END;

-- Whether a table that will most likely join this one's keyspace has rows, which couldn't follow once that is spread.
CREATE FUNCTION drover.has_kin_with_rows(declared regclass) RETURNS boolean LANGUAGE sql
RETURN EXISTS (
    SELECT FROM drover.table_placement t, drover.key_kin(t.relation, t.key_attnum) kin
    JOIN drover.table_placement other ON other.relation = kin.relation
    WHERE t.relation = declared AND CASE WHEN other.kind = 'local' AND has_table_privilege(kin.relation, 'SELECT')
        AND NOT row_security_active(kin.relation) THEN drover.has_rows(kin.relation) END);
