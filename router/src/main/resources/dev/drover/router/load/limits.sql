-- Limits on single keys, which hold for the whole cluster.

CREATE TABLE drover.key_limit (
    keyspace_id int REFERENCES drover.keyspace ON DELETE CASCADE,
    key         text,
    per_second  float8,
    concurrency int,
    PRIMARY KEY (keyspace_id, key)
);

CREATE VIEW drover.key_limits AS
SELECT k.name AS keyspace, l.key, l.per_second, l.concurrency, k.id AS keyspace_id
FROM drover.key_limit l JOIN drover.keyspace k ON k.id = l.keyspace_id;
GRANT SELECT ON drover.key_limits TO pg_read_all_stats;

-- Replaces the key's limits: statements a second, and transactions at a time. With neither, it lifts them.
CREATE FUNCTION drover.limit_key(table_name regclass, key text, per_second float8 DEFAULT NULL, concurrency int DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keyspace drover.keyspace := drover.keyspace_of_key(table_name, key);
    spelt text;
BEGIN
    IF NOT per_second BETWEEN 0.01 AND 1e9 OR concurrency < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a rate must be from 0.01 to 1000000000, and a concurrency at least 1',
            HINT = 'Leave both out to lift the key''s limits.';
    END IF;
    spelt := drover.key_text(keyspace.key_type, key);
    LOCK TABLE drover.key_limit IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM drover.key_limit l WHERE l.keyspace_id = keyspace.id AND l.key = spelt;
    IF num_nonnulls(per_second, concurrency) > 0 THEN
        IF (SELECT count(*) FROM drover.key_limit) >= 10000 THEN
            RAISE program_limit_exceeded USING MESSAGE = '10000 keys have limits already', HINT = 'Lift some first.';
        END IF;
        INSERT INTO drover.key_limit VALUES (keyspace.id, spelt, per_second, concurrency);
    END IF;
END $$;

-- A limit is shared equally among the routers that have lately served its key, and the one that asks.
CREATE FUNCTION drover.limit_shares(router uuid) RETURNS SETOF json
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT json_build_object(
        'keyspaceId', k.id, 'key', CASE k.key_type WHEN 'uuid' THEN replace(l.key, '-', '') ELSE l.key END,
        'perSecond', l.per_second / routers, 'concurrency', ceil(l.concurrency::numeric / routers))
    FROM drover.key_limit l JOIN drover.keyspace k ON k.id = l.keyspace_id
    LEFT JOIN (SELECT keyspace_id, key, count(DISTINCT s.router) FROM drover.key_sample s
               WHERE at > now() - interval '6 seconds' AND s.router <> $1 GROUP BY 1, 2) o (keyspace_id, key, others)
        ON (o.keyspace_id, o.key) = (l.keyspace_id, l.key),
    LATERAL (SELECT coalesce(others, 0) + 1) r (routers)
    WHERE k.id IN (SELECT drover.readable_keyspaces());
$$;

REVOKE EXECUTE ON FUNCTION drover.limit_key FROM PUBLIC;
