-- Keys that rise, as ids and times do, send every insert to the newest range: the last that has rows or writes.
CREATE FUNCTION drover.hot_ranges_over(period interval)
RETURNS TABLE (keyspace text, from_key text, slot int, shard text, writes float8, write_share float8, warning text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT keyspace, from_key, slot, shard, writes, writes / total,
           'It is the newest range, and takes nearly all writes, so one shard does them. Splitting it only passes them on; '
           'to spread them, distribute the table by the hash of another key, and partition it by time.'
    FROM (SELECT DISTINCT ON (keyspace_id) r.keyspace, from_key, slot, shard, l.writes,
                 (SELECT sum(writes) FROM drover.slot_load_over($1) every WHERE every.keyspace_id = r.keyspace_id) AS total
          FROM drover.ranges r LEFT JOIN drover.slot_load_over($1) l USING (keyspace_id, slot)
          LEFT JOIN drover.slot_sizes z USING (keyspace_id, slot)
          WHERE l.writes > 0 OR z.bytes > 0 ORDER BY keyspace_id, position DESC) newest
    WHERE writes >= 1 AND writes >= 0.9 * total AND (SELECT count(*) FROM drover.shards) > 1;
$$;

CREATE VIEW drover.hot_ranges AS SELECT * FROM drover.hot_ranges_over('1 minute');
GRANT SELECT ON drover.hot_ranges TO PUBLIC;
