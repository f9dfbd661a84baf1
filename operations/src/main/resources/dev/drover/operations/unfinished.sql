-- What a change of schema that runs outside a transaction has left half done here, and nobody is working on.
SELECT format('index %s, which is invalid', indexrelid::regclass) FROM pg_index JOIN drover.outline o ON o.oid = indexrelid
WHERE NOT indisvalid AND relkind = 'i' AND NOT EXISTS (
    SELECT FROM pg_locks WHERE relation = indrelid AND mode = 'ShareUpdateExclusiveLock'
    AND pid IN (SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'))
UNION ALL
SELECT format('the global index of %I on %s, which is not filled', index_name, relation) FROM drover.global_index WHERE NOT ready
ORDER BY 1
