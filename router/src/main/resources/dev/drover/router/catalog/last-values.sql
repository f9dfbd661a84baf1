-- The last value that this shard has drawn on a sequence, or with NULL on each, by name.
CREATE FUNCTION drover.last_values(source regclass) RETURNS jsonb LANGUAGE sql
RETURN (
    SELECT coalesce(jsonb_object_agg(drover.qualified_name(seqrelid), pg_sequence_last_value(seqrelid)), '{}')
    FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
    WHERE (source IS NULL OR seqrelid = source) AND relpersistence <> 't' AND has_sequence_privilege(seqrelid, 'SELECT'));
