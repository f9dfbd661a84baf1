-- The backups that were taken, and restore points. A backup's files are written by the command, on its own host.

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

REVOKE EXECUTE ON FUNCTION drover.create_restore_point FROM PUBLIC;
