-- Refuses what the shards, each on its own, can't enforce. While the home shard has all of a table's rows, it can.

CREATE FUNCTION drover.check_family(t drover.table_placement) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    other record;
BEGIN
    FOR other IN
        SELECT p.*, child.relispartition, child.relkind
        FROM pg_inherits i
        JOIN pg_class child ON child.oid = i.inhrelid
        JOIN drover.table_placement p ON p.relation = CASE i.inhrelid WHEN t.relation THEN i.inhparent ELSE i.inhrelid END
        WHERE (i.inhrelid = t.relation OR i.inhparent = t.relation) AND (p.kind <> 'local' OR t.kind <> 'local')
    LOOP
        IF NOT other.relispartition OR other.relkind = 'f' THEN
            PERFORM drover.refuse(format('distribute %s together with %s', t.relation, other.relation),
                'One inherits from the other, or is a foreign table.', 'Use declarative partitions that are ordinary tables.');
        ELSIF (other.kind, other.keyspace_id, other.key_column, other.split_column)
            IS DISTINCT FROM (t.kind, t.keyspace_id, t.key_column, t.split_column)
        THEN
            PERFORM drover.refuse(format('join %s and %s in one partitioned table', t.relation, other.relation),
                'They are distributed differently.', 'Attach an undistributed table, or one with the same key in the same keyspace.');
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION drover.check_key(t drover.table_placement) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF t.key_attnum IS NULL OR NOT EXISTS (
        SELECT FROM pg_attribute a, drover.keyspace k
        WHERE (a.attrelid, a.attnum, k.id) = (t.relation, t.key_attnum, t.keyspace_id)
          AND drover.key_type_of(a.atttypid) = k.key_type AND drover.unfit_key(a, k.ranged) IS NULL)
        OR (NOT t.fresh AND drover.guarded_column(t.relation) IS NULL)
    THEN
        PERFORM drover.refuse(format('drop or change the key of table %s, or its guard', t.relation),
            format('Column "%s" decides which shard holds each row.', t.key_column),
            'Create a table with the new key, distribute it, and copy the rows.');
    END IF;
    PERFORM drover.check_split_column(t) WHERE t.split_column IS NOT NULL;
    IF t.fresh AND t.spread THEN
        PERFORM drover.require_keys(t.relation, t.key_column);
    END IF;
END $$;

-- Rows that conflict must have equal keys, and so be on one shard, or else meet in a global index.
CREATE FUNCTION drover.check_index(index oid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    i pg_index := (SELECT pg_index FROM pg_index WHERE indexrelid = index);
    t drover.table_placement := (SELECT p FROM drover.table_placement p WHERE relation = i.indrelid);
    what text := format('enforce %s constraint "%s" on table %s', CASE WHEN i.indisexclusion THEN 'exclusion' ELSE 'unique' END,
        (SELECT relname FROM pg_class WHERE oid = index), t.relation);
BEGIN
    PERFORM drover.check_split_index(i, t, what) WHERE t.split_column IS NOT NULL;
    IF NOT (i.indisunique OR i.indisexclusion) OR drover.compares_key(i, t.key_attnum) OR drover.is_trusted(index) THEN
        RETURN;
    ELSIF i.indisexclusion THEN
        PERFORM drover.refuse(what,
            format('It does not compare the shard key "%s" for equality, so rows that conflict could be on different shards.', t.key_column),
            format('Add %I WITH = to it.', t.key_column));
    ELSIF NOT i.indimmediate THEN
        PERFORM drover.refuse(what, format('It lacks the shard key "%s", and a global index can''t be deferred.', t.key_column),
            format('Make it NOT DEFERRABLE, or add %I to it.', t.key_column));
    ELSIF 0 = ANY (drover.index_inputs(index)) OR i.indnkeyatts >= current_setting('max_index_keys')::int THEN
        PERFORM drover.refuse(what, format('It lacks the shard key "%s", and uses the whole row or too many columns.', t.key_column),
            'Index fewer columns, by their names.');
    END IF;
END $$;

-- Routers read a column's own default, and give each shard a range of its sequence. They do neither for a domain's.
CREATE FUNCTION drover.check_domain_defaults(relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unread record;
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = relation AND (SELECT typdefaultbin IS NOT NULL FROM pg_type WHERE oid = atttypid))
    THEN
        RETURN;
    END IF;
    SELECT a.attname, a.atttypid::regtype AS domain, pg_get_expr(t.typdefaultbin, 0) AS expression INTO unread
    FROM pg_attribute a
    JOIN pg_type t ON t.oid = a.atttypid AND t.typdefaultbin IS NOT NULL
    JOIN pg_depend d ON d.classid = 'pg_type'::regclass AND d.objid = t.oid
    WHERE a.attrelid = relation AND NOT a.atthasdef AND (d.refclassid = 'pg_class'::regclass OR EXISTS (
        SELECT FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
        WHERE d.refclassid = 'pg_proc'::regclass AND p.oid = d.refobjid AND lanname NOT IN ('c', 'internal')));
    IF FOUND THEN
        PERFORM drover.refuse(format('use the default of domain %s in distributed table %s', unread.domain, relation),
            'It uses a sequence or a function, which would see one shard alone.',
            format('First run ALTER TABLE %s ALTER %I SET DEFAULT %s.', relation, unread.attname, unread.expression));
    END IF;
END $$;

-- Until commit, the table that is referred to may yet be distributed. spreading says that the rows are about to leave home.
CREATE FUNCTION drover.check_foreign_key(f pg_constraint, committing boolean, spreading boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    child drover.table_placement := (SELECT p FROM drover.table_placement p WHERE relation = f.conrelid);
    parent drover.table_placement := (SELECT p FROM drover.table_placement p WHERE relation = f.confrelid);
    what text := format('enforce foreign key "%s" from %s to %s', f.conname, child.relation, parent.relation);
BEGIN
    PERFORM drover.check_split_foreign_key(f, child, parent, what) WHERE child.keyspace_id = parent.keyspace_id;
    IF parent.kind = 'reference' OR NOT (child.spread OR parent.spread OR spreading) THEN
        RETURN;
    ELSIF parent.kind = 'local' THEN
        IF (committing AND NOT drover.awaits_parent(child.relation)) OR (child.fresh AND drover.has_rows(child.relation)) THEN
            PERFORM drover.refuse(what, format('Only the home shard has the rows of %s.', parent.relation),
                format('First call create_reference_table%s on %s.',
                    CASE child.kind WHEN 'distributed' THEN ' or create_distributed_table' END, parent.relation));
        END IF;
    ELSIF child.kind = 'local' THEN
        IF spreading OR drover.has_rows(child.relation) THEN
            PERFORM drover.refuse(what, format('%s has rows and is not distributed.', child.relation),
                CASE WHEN parent.spread THEN 'Drop the foreign key, distribute both tables in one keyspace, then add it again.'
                    ELSE format('Distribute %s in the same keyspace, or drop the foreign key.', child.relation) END);
        END IF;
    ELSIF child.keyspace_id IS DISTINCT FROM parent.keyspace_id
        OR NOT (drover.can_have_twin(f, child, parent) OR (child.key_attnum, parent.key_attnum) IN (SELECT * FROM unnest(f.conkey, f.confkey)))
    THEN
        PERFORM drover.refuse(what, 'The rows that it joins could be on different shards.',
            format('Distribute both tables by a column that parent and child have in common, in one keyspace, or make %s a reference table.',
                parent.relation));
    END IF;
END $$;

CREATE FUNCTION drover.check_tables(relations oid[], committing boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    t drover.table_placement;
BEGIN
    FOR t IN
        SELECT p.* FROM drover.table_placement p JOIN pg_class c ON c.oid = p.relation
        WHERE c.oid = ANY (relations) AND c.relkind IN ('r', 'p', 'f') ORDER BY c.oid
    LOOP
        PERFORM drover.check_family(t);
        -- An older snapshot could miss rows. The system column's entry dates from the table's creation.
        IF t.fresh AND current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
            AND pg_relation_size(t.relation) > 0
            AND (SELECT age(xmin) > 0 FROM pg_attribute WHERE attrelid = t.relation AND attname = 'ctid')
        THEN
            PERFORM drover.refuse(format('distribute %s in this transaction', t.relation),
                'Its snapshot may not show all of the table''s rows.', 'Use isolation level READ COMMITTED.');
        END IF;
        IF t.kind = 'distributed' THEN
            PERFORM drover.check_key(t);
            IF drover.is_enforced(t) THEN
                PERFORM drover.check_index(indexrelid) FROM pg_index WHERE indrelid = t.relation AND (indisunique OR indisexclusion);
                PERFORM drover.check_domain_defaults(t.relation);
            END IF;
        END IF;
    END LOOP;
    PERFORM drover.check_foreign_key(f, committing) FROM pg_constraint f WHERE contype = 'f' AND conrelid = ANY (relations);
END $$;

-- Routers don't see into a session's temporary objects, and take them to need the home shard alone.
CREATE FUNCTION drover.check_temporary_objects() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    spread_table regclass;
BEGIN
    WITH RECURSIVE reached (catalog, object) AS (
        SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema()
        UNION
        SELECT next.* FROM reached r, LATERAL (
            SELECT d.refclassid, d.refobjid FROM pg_depend d
            WHERE (d.classid, d.objid) = (r.catalog, r.object) AND r.catalog <> 'pg_class'::regclass
              AND d.refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass)
            UNION ALL
            SELECT 'pg_rewrite'::regclass::oid, w.oid FROM pg_rewrite w JOIN pg_class c ON c.oid = ev_class
            WHERE r.catalog = 'pg_class'::regclass AND ev_class = r.object AND c.relkind <> 'm'
            UNION ALL
            SELECT 'pg_proc'::regclass::oid, tgfoid FROM drover.user_trigger
            WHERE r.catalog = 'pg_class'::regclass AND tgrelid = r.object
            UNION ALL
            -- A body that is a string has no recorded dependencies, so each of its words may be a name.
            SELECT named.* FROM pg_proc p, regexp_split_to_table(p.prosrc || ' ' || lower(p.prosrc), '\W+') word, LATERAL (
                SELECT tableoid, oid FROM pg_class WHERE relname = word::name
                UNION ALL SELECT tableoid, oid FROM pg_proc WHERE proname = word::name AND oid >= 16384) named
            WHERE r.catalog = 'pg_proc'::regclass AND p.oid = r.object) next)
    SELECT relation INTO spread_table FROM reached JOIN drover.table_placement ON relation = object
    WHERE catalog = 'pg_class'::regclass AND kind = 'distributed' AND spread;
    IF FOUND THEN
        PERFORM drover.refuse(format('let a temporary view, function, trigger or rule use table %s', spread_table),
            'It would see the home shard''s rows alone.', 'Make the object an ordinary one, or copy the rows to a temporary table.');
    END IF;
END $$;
