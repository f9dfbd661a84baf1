-- The calls that users make. They only record what is asked; the router then carries it out, in the same transaction.
-- They run under the caller's search_path, which is the one that colocate_with must be read in.

-- A DO block runs on every shard, and only the home shard's call counts.
CREATE FUNCTION drover.call_counts_here(call text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('drover.router_follows', true) IS DISTINCT FROM 'on' THEN
        PERFORM drover.refuse(format('run %s here', call), 'A router must carry the call out on every shard.',
            'Connect through a Drover router, and make the call in a SELECT or a DO block.');
    END IF;
    RETURN drover.is_home();
END $$;

CREATE FUNCTION drover.create_distributed_table(
    table_name regclass, distribution_column text, distribution_type text DEFAULT 'hash',
    colocate_with text DEFAULT 'default', shard_count int DEFAULT NULL, split_at text[] DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (lower(distribution_type) IN ('hash', 'range')) IS NOT TRUE THEN
        PERFORM drover.refuse(format('distribute a table by %s', distribution_type), 'Keyspaces are hashed, or cut into ranges.',
            'Leave distribution_type out, or make it ''range''.');
    ELSIF split_at IS NOT NULL AND lower(distribution_type) = 'hash' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'split_at needs distribution_type => ''range''';
    END IF;
    IF shard_count IS NOT NULL THEN
        RAISE NOTICE 'shard_count is ignored: a keyspace always has 4096 slots';
    END IF;
    IF drover.call_counts_here('create_distributed_table') THEN
        PERFORM drover.declare_distributed(table_name, distribution_column,
            CASE WHEN lower(colocate_with) NOT IN ('default', 'none') THEN colocate_with::regclass END,
            lower(colocate_with) IS NOT DISTINCT FROM 'none', lower(distribution_type) = 'range', split_at);
    END IF;
END $$;

CREATE FUNCTION drover.create_reference_table(table_name regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF drover.call_counts_here('create_reference_table') THEN
        PERFORM drover.declare_reference(table_name);
    END IF;
END $$;

CREATE FUNCTION drover.create_distributed_function(
    function_name regprocedure, distribution_arg_name text DEFAULT NULL, colocate_with text DEFAULT 'default')
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF drover.call_counts_here('create_distributed_function') THEN
        PERFORM drover.declare_routine(function_name, distribution_arg_name,
            CASE WHEN lower(colocate_with) <> 'default' THEN colocate_with::regclass END);
    END IF;
END $$;

CREATE FUNCTION drover.undistribute_table(table_name regclass, cascade_via_foreign_keys boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF drover.call_counts_here('undistribute_table') THEN
        PERFORM drover.request_recall(table_name, drover.recall_group(table_name, cascade_via_foreign_keys IS TRUE,
            'Undistribute them together, with cascade_via_foreign_keys => true.'), NULL, NULL, false);
    END IF;
END $$;

CREATE FUNCTION drover.alter_distributed_table(
    table_name regclass, distribution_column text DEFAULT NULL, shard_count int DEFAULT NULL, colocate_with text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    old_key name;
BEGIN
    IF shard_count IS NOT NULL THEN
        RAISE NOTICE 'shard_count is ignored: a keyspace always has 4096 slots';
    END IF;
    IF NOT drover.call_counts_here('alter_distributed_table') THEN
        RETURN;
    END IF;
    old_key := (SELECT key_column FROM drover.placed_table WHERE relation = table_name);
    IF old_key IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table %s is not distributed by a key', table_name);
    ELSIF colocate_with IS NULL AND coalesce(distribution_column, old_key) = old_key THEN
        RAISE NOTICE 'table % stays as it is', table_name;
        RETURN;
    END IF;
    PERFORM drover.request_recall(table_name, drover.recall_group(table_name, false,
            'Drop the foreign key first. Or undistribute both with cascade_via_foreign_keys => true, and distribute them anew.'),
        coalesce(distribution_column, old_key),
        CASE WHEN lower(colocate_with) NOT IN ('default', 'none') THEN colocate_with::regclass END,
        lower(colocate_with) IS NOT DISTINCT FROM 'none');
END $$;

-- The same calls without the schema's name: in pg_catalog if the admin may create there, otherwise in public.
-- Their bodies depend on schema drover, so they are dropped with it.
CREATE FUNCTION drover.offer_unqualified(VARIADIC names name[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    place name := CASE WHEN has_schema_privilege('pg_catalog', 'CREATE') THEN 'pg_catalog' ELSE 'public' END;
    call record;
BEGIN
    FOR call IN SELECT * FROM pg_proc WHERE pronamespace = 'drover'::regnamespace AND proname = ANY (names) LOOP
        -- A body like this can't CALL, so a procedure is copied.
        EXECUTE CASE call.prokind
            WHEN 'p' THEN regexp_replace(pg_get_functiondef(call.oid), 'OR REPLACE PROCEDURE drover', 'PROCEDURE ' || place)
            ELSE format('CREATE FUNCTION %1$I.%2$I(%3$s) RETURNS %5$s LANGUAGE sql BEGIN ATOMIC SELECT drover.%2$I(%4$s); END',
                place, call.proname, pg_get_function_arguments(call.oid), array_to_string(call.proargnames, ', '),
                call.prorettype::regtype) END;
    END LOOP;
END $$;
REVOKE EXECUTE ON FUNCTION drover.offer_unqualified FROM PUBLIC;

SELECT drover.offer_unqualified('create_distributed_table', 'create_reference_table', 'create_distributed_function',
    'undistribute_table', 'alter_distributed_table');

CREATE FUNCTION drover.unqualified_calls() RETURNS SETOF oid LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT p.oid FROM pg_proc p
    JOIN pg_proc own ON own.pronamespace = 'drover'::regnamespace AND own.proname = p.proname AND own.oid <> p.oid
    WHERE p.pronamespace <> own.pronamespace AND (p.prokind = 'p' AND p.prosrc = own.prosrc OR EXISTS (
        SELECT FROM pg_depend WHERE (classid, objid, refclassid, refobjid) = (p.tableoid, p.oid, own.tableoid, own.oid)));
END;

CREATE VIEW drover.unqualified_call AS SELECT oid, proname FROM pg_proc WHERE oid IN (SELECT drover.unqualified_calls());
