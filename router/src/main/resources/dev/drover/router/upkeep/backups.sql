-- The backups that were taken, restore points, and the catalog's part in a restore. A backup's files are written by the
-- command, on its own host.

CREATE TABLE drover.backup_record (
    name        text NOT NULL,
    location    text NOT NULL,
    cut_at      timestamptz NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT now(),
    bytes       bigint NOT NULL,
    encrypted   boolean NOT NULL
);

CREATE VIEW drover.backups AS SELECT * FROM drover.backup_record ORDER BY cut_at;

CREATE TABLE drover.restore_point (
    job_id   bigint REFERENCES drover.job ON DELETE CASCADE,
    shard    text,
    name     text NOT NULL,
    lsn      pg_lsn NOT NULL,
    wal_file text NOT NULL,
    made_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (job_id, shard)
);

CREATE VIEW drover.restore_points AS SELECT name, shard, lsn, wal_file, made_at FROM drover.restore_point ORDER BY job_id, shard;

-- Returns the job's id. Recovery stops at the first point of a name, so not even that of a failed attempt is used again.
CREATE FUNCTION drover.create_restore_point(name text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (octet_length(name) BETWEEN 1 AND 63) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a restore point''s name must have 1 to 63 bytes';
    END IF;
    PERFORM FROM drover.job_lock FOR UPDATE;
    IF EXISTS (
        SELECT FROM drover.job WHERE kind = 'restore_point' AND arguments ->> 'name' = name AND (step IS NOT NULL OR finished_at IS NULL))
    THEN
        RAISE duplicate_object USING MESSAGE = format('the name "%s" has been used for a restore point', name), HINT = 'Choose another.';
    END IF;
    RETURN drover.request_job_aside('restore_point', jsonb_build_object('name', name));
END $$;

-- For a catalog that is being rebuilt from a copy: takes a row of a shard's drover.guarded_mapping, if that is newer. The
-- slots that the copy lacks start out as that shard's.
CREATE FUNCTION drover.adopt_mapping(shard int, guarded jsonb) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    k drover.keyspace := (SELECT this FROM drover.keyspace this WHERE id = (guarded ->> 'keyspace_id')::int);
    mapping jsonb := guarded -> 'mapping';
    in_use int4multirange := drover.slots_in_use(mapping);
BEGIN
    IF k.version < (mapping ->> 'version')::bigint THEN
        UPDATE drover.keyspace SET version = (mapping ->> 'version')::bigint, split_since = (mapping ->> 'splitSince')::bigint,
            slot_count = (mapping ->> 'slotCount')::int WHERE id = k.id;
        UPDATE drover.placed_table SET split_column = NULL WHERE keyspace_id = k.id AND k.split_since <> (mapping ->> 'splitSince')::bigint;
        DELETE FROM drover.placed_key WHERE keyspace_id = k.id AND tag NOT IN (SELECT tag FROM drover.own_keys(mapping));
        INSERT INTO drover.placed_key SELECT k.id, tag, slot, parts FROM drover.own_keys(mapping)
        ON CONFLICT (keyspace_id, tag) DO UPDATE SET slot = excluded.slot, parts = excluded.parts;
        DELETE FROM drover.key_range WHERE keyspace_id = k.id;
        INSERT INTO drover.key_range SELECT k.id, (range ->> 'slot')::int, place, range ->> 'from'
        FROM jsonb_array_elements(mapping -> 'ranges') WITH ORDINALITY r (range, place);
        WITH former AS (DELETE FROM drover.slot_range WHERE keyspace_id = k.id RETURNING shard_id, int4range(first_slot, last_slot, '[]'))
        INSERT INTO drover.slot_range
        SELECT k.id, lower(run), upper(run) - 1, owner
        FROM (SELECT owner, range_agg(run) FROM (TABLE former UNION ALL SELECT shard, int4range(k.slot_count, NULL)) r (owner, run)
              GROUP BY owner) owners (owner, slots), unnest(slots * in_use) run;
    END IF;
    UPDATE drover.placed_table p SET split_column = c.value
    FROM jsonb_each_text(guarded -> 'split_columns') c, drover.keyspace this
    WHERE p.relation = to_regclass(c.key) AND p.split_column IS NULL AND this.id = p.keyspace_id AND this.split_since > 0
      AND this.split_since = (mapping ->> 'splitSince')::bigint;
END $$;

REVOKE EXECUTE ON FUNCTION drover.create_restore_point, drover.adopt_mapping FROM PUBLIC;
