-- What a rebalance evens out, and each shard's share of it.

CREATE TABLE drover.shard_weight (
    shard_id int PRIMARY KEY REFERENCES drover.shard ON DELETE CASCADE,
    weight   float8 NOT NULL
);

CREATE VIEW drover.shard_weights AS
SELECT name AS shard, coalesce(weight, 1) AS weight, id AS shard_id FROM drover.shard LEFT JOIN drover.shard_weight ON shard_id = id;
GRANT SELECT ON drover.shard_weights TO PUBLIC;

CREATE FUNCTION drover.set_shard_weight(name text, weight float8) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (weight BETWEEN 0.01 AND 100) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a weight must be from 0.01 to 100',
            HINT = 'To take every slot off a shard, drain it.';
    END IF;
    INSERT INTO drover.shard_weight VALUES (drover.shard_named(name), weight)
    ON CONFLICT (shard_id) DO UPDATE SET weight = excluded.weight;
END $$;

-- Load from before the last cutover lay on other shards, and waiting for a row is no work. A key is free if it could
-- be given a slot of its own now.
CREATE FUNCTION drover.load_to_balance(longest interval) RETURNS json LANGUAGE sql STABLE SET jit = off
RETURN (
    SELECT json_build_object(
        'seconds', drover.seconds_reported(period),
        'shards', (SELECT json_object_agg(s.id, greatest(busy - lock_waits, 0))
                   FROM drover.shard_load_over(period) l JOIN drover.shard s ON s.name = l.shard),
        'slots', ARRAY(
            SELECT json_build_object('keyspaceId', keyspace_id, 'slot', slot, 'cost', busy - lock_waits)
            FROM drover.slot_load_over(period) WHERE busy > lock_waits ORDER BY keyspace_id, slot),
        'keys', ARRAY(
            SELECT json_build_object('keyspaceId', keyspace_id, 'slot', l.slot, 'keyspace', l.keyspace, 'key', key,
                'cost', busy - lock_waits, 'bytes', coalesce(z.bytes, 0),
                'free', p.key IS NULL AND drover.move_on(keyspace_id, int4multirange(int4range(l.slot, l.slot + 1))) IS NULL)
            FROM drover.key_load_over(period) l LEFT JOIN drover.key_sizes z USING (keyspace_id, key)
            LEFT JOIN drover.placed_key p USING (keyspace_id, key)
            WHERE busy > lock_waits AND coalesce(p.parts, 1) = 1 ORDER BY busy - lock_waits DESC LIMIT 1000))
    FROM (SELECT least(longest, now() - max(cut_over_at) - interval '2 s') FROM drover.move) since (period));

REVOKE EXECUTE ON FUNCTION drover.set_shard_weight, drover.load_to_balance FROM PUBLIC;
