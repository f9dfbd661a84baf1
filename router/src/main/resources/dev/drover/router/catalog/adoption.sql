-- Coming from plain PostgreSQL, and going back to it.

-- The sessions on the home shard that no router made, and whose roles may use these tables, or any view or function that
-- runs with its owner's rights.
CREATE FUNCTION drover.direct_clients(relations regclass[], privileges text) RETURNS TABLE (pid int, client text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT a.pid, format('role %I from %s%s', a.usename, coalesce(host(client_addr), 'a local socket'),
        ' (' || nullif(application_name, '') || ')')
    FROM pg_stat_activity a
    WHERE datname = current_database() AND backend_type = 'client backend' AND application_name !~ '^drover'
      AND NOT EXISTS (SELECT FROM drover.backend b WHERE b.pid = a.pid AND registered_at >= backend_start)
      AND cardinality(relations) > 0
      AND EXISTS (
          SELECT FROM pg_roles r WHERE pg_has_role(usesysid, r.oid, 'MEMBER') AND (
              EXISTS (SELECT FROM drover.outline o
                      WHERE (o.oid = ANY (relations) OR relkind = 'v')
                        AND (has_table_privilege(r.oid, o.oid, privileges)
                             OR has_any_column_privilege(r.oid, o.oid, replace(privileges, ', DELETE', ''))))
              OR EXISTS (SELECT FROM pg_proc p WHERE p.oid >= 16384 AND prosecdef AND pronamespace <> 'drover'::regnamespace
                           AND has_function_privilege(r.oid, p.oid, 'EXECUTE'))));
END;

-- What users have made that would go with schema drover.
CREATE VIEW drover.dependent_object AS
SELECT DISTINCT format('%s uses %s', pg_describe_object(d.classid, d.objid, 0), pg_describe_object(d.refclassid, d.refobjid, 0)) AS line
FROM pg_depend d, pg_identify_object(d.refclassid, d.refobjid, 0) used, pg_identify_object(d.classid, d.objid, 0) owner
WHERE d.deptype = 'n' AND d.refobjid >= 16384 AND used.schema IN ('drover', 'drover_index')
  AND owner.identity !~ '(^|\s)drover(_index)?\.' AND owner.identity !~ '^((zzz_)?d|"D)rover_\w+"? on '
  AND owner.schema IS DISTINCT FROM 'drover' AND owner.schema IS DISTINCT FROM 'drover_index'
  AND NOT (d.classid = 'pg_proc'::regclass AND d.objid IN (SELECT oid FROM drover.unqualified_call))
  AND used.identity <> 'drover.gathered_rows';

CREATE FUNCTION drover.require_uninstallable() RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owners text := (SELECT string_agg(DISTINCT shard, ' ') FROM drover.slots WHERE shard <> (SELECT name FROM drover.shard WHERE id = 0));
    dependents text := (SELECT string_agg(line, E'\n' ORDER BY line) FROM drover.dependent_object);
    routers text := (SELECT string_agg(format('%s, started %s', coalesce(host(address), 'local'), date_trunc('second', started_at)), E'\n')
                     FROM drover.routers);
BEGIN
    IF owners IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the home shard doesn''t have all the rows',
            HINT = format('Bring them there with "drover shard drain %s".', owners);
    ELSIF dependents IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING MESSAGE = 'objects of yours depend on schema drover', DETAIL = dependents,
            HINT = 'Change or drop them first.';
    ELSIF routers IS NOT NULL THEN
        RAISE object_in_use USING MESSAGE = 'routers are still running', DETAIL = routers,
            HINT = 'Point the application at the home shard, then stop them.';
    END IF;
END $$;

-- The tables that are undistributed together with one, and their partitions. It refuses what would break a foreign key.
CREATE FUNCTION drover.recall_group(relation regclass, cascading boolean, way_out text) RETURNS oid[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    members oid[] := ARRAY[relation::oid];
    link record;
    move bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM drover.placed_table p WHERE p.relation = recall_group.relation AND settled) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table %s is not distributed', relation);
    ELSIF pg_partition_root(relation) <> relation OR relation::text ~ '^drover_index\.' THEN
        PERFORM drover.refuse(format('change the distribution of %s alone', relation), 'It is a part of another table.',
            'Name that table.');
    ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        PERFORM drover.refuse(format('change the distribution of %s in this transaction', relation),
            'Its snapshot may not show all of the table''s rows.', 'Use isolation level READ COMMITTED.');
    END IF;
    LOOP
        members := ARRAY(SELECT unnest(members) UNION SELECT relid FROM unnest(members) member, pg_partition_tree(member) ORDER BY 1);
        SELECT conname, other.relation INTO link
        FROM pg_constraint f
        JOIN drover.table_placement other ON other.relation = CASE WHEN conrelid = ANY (members) THEN confrelid ELSE conrelid END
        WHERE contype = 'f' AND (conrelid = ANY (members)) <> (confrelid = ANY (members)) AND (other.spread OR cascading)
          AND (other.kind = 'distributed' OR (other.kind = 'reference' AND confrelid = ANY (members)))
        ORDER BY f.oid LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF NOT cascading THEN
            PERFORM drover.refuse(format('change the distribution of %s alone', relation),
                format('Foreign key "%s" ties it to %s.', link.conname, link.relation), way_out);
        END IF;
        members := members || coalesce(pg_partition_root(link.relation), link.relation)::oid;
    END LOOP;
    SELECT relname INTO link FROM pg_class WHERE oid = ANY (members) AND NOT pg_has_role(drover.caller(), relowner, 'USAGE');
    IF FOUND THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', link.relname);
    END IF;
    -- This lock keeps new moves off.
    PERFORM FROM drover.keyspace WHERE id IN (SELECT keyspace_id FROM drover.placed_table p WHERE p.relation = ANY (members)) FOR SHARE;
    SELECT min(m.id) INTO move FROM drover.open_move m JOIN drover.placed_table p USING (keyspace_id) WHERE p.relation = ANY (members);
    IF move IS NOT NULL THEN
        RAISE object_in_use USING MESSAGE = format('move %s of table %s has not ended', move, relation),
            HINT = format('Wait for it, or end it with "drover moves finish %1$s" or "drover moves cancel %1$s".', move);
    END IF;
    RETURN members;
END $$;

-- Makes tables undistributed in the catalog, and returns them as they were. The router then gathers their rows.
CREATE FUNCTION drover.unplace(members oid[]) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables json := drover.describe_tables(members);
BEGIN
    IF EXISTS (SELECT FROM pg_class WHERE oid = ANY (members) AND NOT pg_has_role(drover.caller(), relowner, 'USAGE')) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be owner of the tables';
    END IF;
    PERFORM nextval('drover.schema_changes');
    DELETE FROM drover.placed_table WHERE relation = ANY (members);
    RETURN tables;
END $$;

-- Locks the tables to undistribute. Those that refer to them count as touched, so that they stop waiting to be distributed.
CREATE FUNCTION drover.lock_recalled(members oid[]) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.lock_out_vacuum(ARRAY(
        SELECT unnest(members) UNION SELECT conrelid FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
        WHERE confrelid = ANY (members) AND pg_has_role(relowner, 'USAGE') ORDER BY 1)::regclass[]);
    SELECT drover.lock_gently(members::regclass[], 'ACCESS EXCLUSIVE');
END;

REVOKE EXECUTE ON FUNCTION drover.direct_clients FROM PUBLIC;
