-- Load as routers report it, every two seconds. It is worth no WAL, so a crash of this shard empties it.
-- Routers send counts as a matrix: a row for each of the six measures below, and a column for each thing counted.

CREATE TYPE drover.counts AS (requests float8, writes float8, nanos float8, rows float8, bytes float8, lock_nanos float8);

CREATE UNLOGGED TABLE drover.shard_sample (
    at          timestamptz NOT NULL DEFAULT now(),
    seconds     float8 NOT NULL,
    shard_id    int NOT NULL,
    counts      drover.counts NOT NULL,
    errors      bigint NOT NULL,
    cross_shard bigint NOT NULL,
    -- Element n + 1 counts the statements that took under 2^(n/2) microseconds, and not under the bound before it.
    latencies   bigint[] NOT NULL
);
CREATE INDEX ON drover.shard_sample (at);

-- One row holds all of a keyspace's slots, as thousands of rows a report would cost more than the measuring.
CREATE UNLOGGED TABLE drover.slot_sample (
    at          timestamptz NOT NULL DEFAULT now(),
    keyspace_id int NOT NULL,
    slots       int[] NOT NULL,
    counts      float4[] NOT NULL
);
ALTER TABLE drover.slot_sample ALTER slots SET STORAGE EXTERNAL, ALTER counts SET STORAGE EXTERNAL;
CREATE INDEX ON drover.slot_sample (at);

CREATE UNLOGGED TABLE drover.key_sample (
    at           timestamptz NOT NULL DEFAULT now(),
    router       uuid NOT NULL,
    keyspace_id  int NOT NULL,
    key          text NOT NULL,
    slot         int NOT NULL,
    locked_table oid,
    counts       drover.counts NOT NULL
);
CREATE INDEX ON drover.key_sample (at);

-- Reports and surveys that are on their way would bring a deleted key back, so it goes uncounted for a minute.
-- The digest is too short to tell which key that was.
CREATE UNLOGGED TABLE drover.muted_key (
    digest int PRIMARY KEY,
    until  timestamptz NOT NULL
);

CREATE FUNCTION drover.short_digest(keyspace int, key text) RETURNS int LANGUAGE sql IMMUTABLE
RETURN hashtextextended(key COLLATE "C", keyspace) & 65535;

CREATE FUNCTION drover.is_muted(keyspace int, key text) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM drover.muted_key WHERE digest = drover.short_digest(keyspace, key) AND until > now());

CREATE FUNCTION drover.counts_at(counts bigint[], i bigint) RETURNS drover.counts LANGUAGE sql IMMUTABLE
RETURN ROW(counts[1][i], counts[2][i], counts[3][i], counts[4][i], counts[5][i], counts[6][i])::drover.counts;

-- The keyspaces whose keys the session's login can read. Its router may report their load, and learn their limits.
CREATE FUNCTION drover.readable_keyspaces() RETURNS SETOF int LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT k.id FROM drover.keyspace k WHERE drover.session_is_admin() OR EXISTS (
        SELECT FROM drover.placed_table p JOIN pg_class c ON c.oid = p.relation
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = p.key_column
        WHERE p.keyspace_id = k.id AND has_column_privilege(session_user, c.oid, a.attnum, 'SELECT')
          AND (NOT c.relrowsecurity OR pg_has_role(session_user, c.relowner, 'USAGE')));
END;

CREATE FUNCTION drover.add_shard_load(
    seconds float8, shard_ids int[], counts bigint[], errors bigint[], cross_shard bigint[], latencies bigint[])
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO drover.shard_sample (seconds, shard_id, counts, errors, cross_shard, latencies)
    SELECT least($1, 60), id, drover.counts_at($3, i), $4[i], $5[i], $6[(i - 1) * 56 + 1 : i * 56]
    FROM unnest($2) WITH ORDINALITY s (id, i)
    WHERE drover.session_is_admin() OR EXISTS (SELECT drover.readable_keyspaces());

    DELETE FROM drover.shard_sample WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM drover.shard_sample WHERE at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED));
    DELETE FROM drover.slot_sample WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM drover.slot_sample WHERE at < now() - interval '10 minutes' FOR UPDATE SKIP LOCKED));
    DELETE FROM drover.key_sample WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM drover.key_sample WHERE at < now() - interval '10 minutes' FOR UPDATE SKIP LOCKED));
$$;

CREATE FUNCTION drover.add_slot_load(keyspace_id int, slots int[], counts bigint[])
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO drover.slot_sample (keyspace_id, slots, counts)
    SELECT $1, $2, $3::float4[] WHERE $1 IN (SELECT drover.readable_keyspaces());
$$;

CREATE FUNCTION drover.add_key_load(
    router uuid, keyspace_ids int[], keys text[], slots int[], locked_tables int[], counts bigint[])
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO drover.key_sample (router, keyspace_id, key, slot, locked_table, counts)
    SELECT $1, k.id, spelt, s.slot, nullif(s.locked, 0)::oid, drover.counts_at($6, i)
    FROM unnest($2, $3, $4, $5) WITH ORDINALITY s (keyspace_id, key, slot, locked, i)
    JOIN drover.keyspace k ON k.id = s.keyspace_id, drover.key_text(k.key_type, s.key) spelt
    WHERE k.id IN (SELECT drover.readable_keyspaces()) AND NOT drover.is_muted(k.id, spelt);
$$;

-- Forgets all load, so that what follows a change can be judged alone.
CREATE FUNCTION drover.reset_load() RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM drover.shard_sample; DELETE FROM drover.slot_sample; DELETE FROM drover.key_sample;
$$;

REVOKE EXECUTE ON FUNCTION drover.reset_load FROM PUBLIC;

-- The seconds that the reports of a period cover, which is less than all of it while the load is new.
CREATE FUNCTION drover.seconds_reported(period interval) RETURNS float8
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT greatest(extract(epoch FROM now() - min(at - seconds * interval '1 s')), 0.001)::float8
    FROM drover.shard_sample WHERE at > now() - $1;
$$;

-- The time under which this share of the statements ended, to within a factor of 1.41.
CREATE FUNCTION drover.latency_ms(latencies bigint[], share float8) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (
    SELECT 2 ^ ((min(i) - 1) / 2.0::float8) / 1000
    FROM (SELECT i, sum(n) OVER (ORDER BY i) AS below, sum(n) OVER () AS total
          FROM unnest(latencies) WITH ORDINALITY b (n, i)) b
    WHERE below >= share * total AND total > 0);

CREATE FUNCTION drover.add_arrays(a bigint[], b bigint[]) RETURNS bigint[] LANGUAGE sql IMMUTABLE STRICT
RETURN ARRAY(SELECT x + y FROM unnest(a, b) u (x, y));
CREATE AGGREGATE drover.sum_arrays(bigint[]) (SFUNC = drover.add_arrays, STYPE = bigint[]);

-- All figures are by the second. busy is the mean number of statements running, and lock_waits that of those waiting for a row.
CREATE FUNCTION drover.shard_load_over(period interval)
RETURNS TABLE (
    shard text, requests float8, writes float8, busy float8, rows float8, bytes float8, lock_waits float8,
    errors float8, cross_shard float8, p50_ms float8, p99_ms float8)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.name, coalesce(sum((counts).requests), 0) / t, coalesce(sum((counts).writes), 0) / t,
           coalesce(sum((counts).nanos), 0) / 1e9 / t, coalesce(sum((counts).rows), 0) / t,
           coalesce(sum((counts).bytes), 0) / t, coalesce(sum((counts).lock_nanos), 0) / 1e9 / t,
           coalesce(sum(errors), 0) / t, coalesce(sum(cross_shard), 0) / t,
           drover.latency_ms(drover.sum_arrays(latencies), 0.5), drover.latency_ms(drover.sum_arrays(latencies), 0.99)
    FROM drover.seconds_reported($1) t, drover.shard s
    LEFT JOIN drover.shard_sample l ON l.shard_id = s.id AND l.at > now() - $1
    GROUP BY s.id, t ORDER BY s.id;
$$;

-- The same figures for each step of a period of up to an hour. A step without statements has no row.
CREATE FUNCTION drover.shard_load_history(period interval, step interval)
RETURNS TABLE (at timestamptz, shard text, requests float8, writes float8, errors float8, p50_ms float8, p99_ms float8)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT date_bin($2, l.at, 'epoch'), s.name, sum((counts).requests) / t, sum((counts).writes) / t, sum(errors) / t,
           drover.latency_ms(drover.sum_arrays(latencies), 0.5), drover.latency_ms(drover.sum_arrays(latencies), 0.99)
    FROM drover.shard_sample l JOIN drover.shard s ON s.id = l.shard_id, CAST(extract(epoch FROM $2) AS float8) t
    WHERE l.at >= date_bin($2, now() - $1, 'epoch') AND l.at < date_bin($2, now(), 'epoch')
    GROUP BY 1, s.id, t ORDER BY 1, s.id;
$$;

CREATE FUNCTION drover.slot_load_over(period interval)
RETURNS TABLE (
    keyspace text, slot int, requests float8, writes float8, busy float8, rows float8, bytes float8, lock_waits float8,
    keyspace_id int)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT k.name, slot, requests / t, writes / t, nanos / 1e9 / t, rows / t, bytes / t, lock_nanos / 1e9 / t, k.id
    FROM drover.seconds_reported($1) t, drover.keyspace k, LATERAL (
        SELECT slot, sum(requests::float8), sum(writes::float8), sum(nanos::float8), sum(rows::float8),
               sum(bytes::float8), sum(lock_nanos::float8)
        FROM drover.slot_sample l,
             unnest(slots, counts[1:1], counts[2:2], counts[3:3], counts[4:4], counts[5:5], counts[6:6])
                 u (slot, requests, writes, nanos, rows, bytes, lock_nanos)
        WHERE l.keyspace_id = k.id AND l.at > now() - $1 GROUP BY slot
    ) sums (slot, requests, writes, nanos, rows, bytes, lock_nanos);
$$;

-- Keys are users' data, so only those who may see every session's statements see them. The figures are lower bounds.
CREATE FUNCTION drover.key_load_over(period interval)
RETURNS TABLE (
    keyspace text, key text, slot int, requests float8, writes float8, busy float8, rows float8, bytes float8,
    lock_waits float8, locked_table regclass, keyspace_id int)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT k.name, key, (array_agg(slot ORDER BY at DESC))[1], sum((counts).requests) / t, sum((counts).writes) / t,
           sum((counts).nanos) / 1e9 / t, sum((counts).rows) / t, sum((counts).bytes) / t,
           sum((counts).lock_nanos) / 1e9 / t, (mode() WITHIN GROUP (ORDER BY locked_table))::regclass, k.id
    FROM drover.seconds_reported($1) t, drover.key_sample l JOIN drover.keyspace k ON k.id = l.keyspace_id
    WHERE l.at > now() - $1 GROUP BY k.id, key, t;
$$;
REVOKE EXECUTE ON FUNCTION drover.key_load_over FROM PUBLIC;
GRANT EXECUTE ON FUNCTION drover.key_load_over TO pg_read_all_stats;

CREATE VIEW drover.shard_load AS SELECT * FROM drover.shard_load_over('1 minute');
CREATE VIEW drover.slot_load AS SELECT * FROM drover.slot_load_over('1 minute');
CREATE VIEW drover.key_load AS SELECT * FROM drover.key_load_over('1 minute');
GRANT SELECT ON drover.shard_load, drover.slot_load TO PUBLIC;
GRANT SELECT ON drover.key_load TO pg_read_all_stats;
