-- The users' tables and views. A partitioned table stands for all of its partitions.
WITH relation AS (
    SELECT c.*, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v') AND NOT relispartition AND relpersistence <> 't'
      AND nspname !~ '^(pg_|information_schema$|drover$|drover_index$)'
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
), leaf AS (
    SELECT r.oid AS root, l.oid, l.reltuples FROM relation r,
         LATERAL (SELECT relid::oid FROM pg_partition_tree(r.oid) WHERE isleaf UNION SELECT r.oid WHERE r.relkind = 'r') p (oid)
    JOIN pg_class l USING (oid)
), total AS (
    SELECT root, sum(pg_total_relation_size(oid)) AS bytes, sum(greatest(reltuples, 0)) AS rows,
           sum(pg_stat_get_tuples_inserted(oid)) AS inserts,
           sum(pg_stat_get_tuples_updated(oid) + pg_stat_get_tuples_deleted(oid)) AS changes
    FROM leaf GROUP BY root
)
SELECT json_build_object(
    'oid', r.oid::int4, 'schema', nspname, 'name', relname, 'sql', format('%I.%I', nspname, relname),
    'partitioned', relkind = 'p', 'viewDefinition', CASE relkind WHEN 'v' THEN pg_get_viewdef(r.oid) END,
    'bytes', coalesce(bytes, 0), 'rows', coalesce(rows, 0)::bigint, 'inserts', coalesce(inserts, 0), 'changes', coalesce(changes, 0),
    'columns', ARRAY(
        SELECT json_build_object('name', a.attname, 'sql', quote_ident(a.attname), 'typeOid', atttypid::int4,
            'typeSql', format_type(atttypid, atttypmod), 'notNull', attnotnull,
            'distinct', CASE WHEN n_distinct < 0 THEN -n_distinct * rows ELSE n_distinct END::bigint,
            'topShare', most_common_freqs[1], 'correlation', correlation)
        FROM pg_attribute a
        LEFT JOIN pg_stats s ON (schemaname, tablename, s.attname, inherited) = (nspname, relname, a.attname, relkind = 'p')
        WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'constraints', ARRAY(
        SELECT json_build_object('sql', quote_ident(conname), 'kind', contype, 'parent', confrelid::int4,
            'columns', ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY k (number, place)
                JOIN pg_attribute ON (attrelid, attnum) = (conrelid, number) ORDER BY place),
            'parentColumns', ARRAY(SELECT attname FROM unnest(confkey) WITH ORDINALITY k (number, place)
                JOIN pg_attribute ON (attrelid, attnum) = (confrelid, number) ORDER BY place))
        FROM pg_constraint WHERE conrelid = r.oid AND contype IN ('p', 'u', 'f', 'x') AND conparentid = 0 ORDER BY conname) || ARRAY(
        SELECT json_build_object('sql', indexrelid::regclass::text, 'kind', 'u', 'parent', 0, 'parentColumns', '[]'::json,
            'columns', ARRAY(SELECT attname FROM generate_series(0, indnkeyatts - 1) place
                JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[place]) ORDER BY place))
        FROM pg_index WHERE indrelid = r.oid AND indisunique AND indisvalid AND indexprs IS NULL AND indpred IS NULL
          AND NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, conindid) = (indrelid, indexrelid))))
FROM relation r LEFT JOIN total ON root = r.oid ORDER BY coalesce(bytes, 0) DESC, nspname, relname
