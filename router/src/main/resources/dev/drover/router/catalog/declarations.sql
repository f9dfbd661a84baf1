-- The calls that would distribute a restored dump as this cluster is, each with the section of the dump that it follows.

CREATE FUNCTION drover.declarations(OUT section text, OUT statement text) RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH placed AS (
        SELECT t.*, first_value(table_name) OVER (PARTITION BY keyspace_id ORDER BY table_name::text <> keyspace, table_name) AS first
        FROM drover.tables t JOIN pg_class c ON c.oid = table_name WHERE relnamespace <> 'drover_index'::regnamespace)
    SELECT CASE turn WHEN 5 THEN 'post-data' ELSE 'pre-data' END, format('SELECT drover.%s;', call) FROM (
        SELECT 1, format('create_reference_table(%L)', table_name) FROM placed WHERE keyspace_id IS NULL
        UNION ALL
        SELECT CASE table_name WHEN first THEN 2 ELSE 3 END, format('create_distributed_table(%L, %L, colocate_with => %L%s)',
            table_name, key_column, CASE table_name WHEN first THEN 'none' ELSE first::text END,
            CASE WHEN ranged AND table_name = first THEN format(', distribution_type => %L, split_at => %L', 'range', (
                SELECT array_agg(from_key ORDER BY position) FROM drover.ranges r WHERE r.keyspace_id = k.id AND from_key IS NOT NULL)) END)
        FROM placed JOIN drover.keyspace k ON k.id = keyspace_id
        UNION ALL
        SELECT 4, format('create_distributed_function(%L, %L, %L)', routine::regprocedure, '$' || nullif(parameter + 1, 0),
            coalesce((SELECT min(first::text) FROM placed WHERE keyspace_id = r.keyspace_id), 'default'))
        FROM drover.declared_routine r JOIN pg_proc p ON (p.oid, proname) = (routine, name)
        UNION ALL
        SELECT 5, format('trust_unique(%L)', index_name) FROM drover.global_indexes WHERE state = 'trusted'
    ) calls (turn, call) ORDER BY turn, call;
END;
