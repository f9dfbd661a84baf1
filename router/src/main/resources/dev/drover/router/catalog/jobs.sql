-- Long work is a row here, which a serve or dev process claims and carries out. Jobs run one at a time, oldest first.

CREATE TABLE drover.job (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind         text NOT NULL,
    arguments    jsonb NOT NULL,
    requested_by name NOT NULL DEFAULT current_user,
    requested_at timestamptz NOT NULL DEFAULT now(),
    state        text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'done', 'failed')),
    step         text,
    -- The claim lasts as long as this backend does.
    runner_pid   int,
    claimed_at   timestamptz,
    finished_at  timestamptz,
    error        jsonb
);
CREATE INDEX ON drover.job (id) WHERE finished_at IS NULL;

CREATE VIEW drover.jobs AS
SELECT id, kind, arguments, requested_by, requested_at, state, step, finished_at, error ->> 'C' AS error_code,
       error ->> 'M' AS error_message, error ->> 'D' AS error_detail, error ->> 'H' AS error_hint
FROM drover.job;

-- Returns the job's id. Routers reach the new shard with their own login, so the URL holds none.
CREATE FUNCTION drover.add_shard(name text, url text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job_id bigint;
BEGIN
    IF (name ~ '^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid shard name "%s"', name),
            HINT = 'Use up to 63 letters, digits, _, . and -, starting with a letter or a digit.';
    ELSIF (url ~* '^postgres(ql)?://[^@]+$' AND url !~* '[?&](user|password)=') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a shard''s URL must be postgresql://host:port/database, with no login',
            HINT = 'Routers log in there as they do on the home shard.';
    END IF;
    INSERT INTO drover.job (kind, arguments) VALUES ('add_shard', jsonb_build_object('name', name, 'url', url))
    RETURNING id INTO job_id;
    NOTIFY drover_job;
    RETURN job_id;
END $$;

-- Gives the oldest unfinished job to this backend, unless a living one has it.
CREATE FUNCTION drover.claim_job() RETURNS json LANGUAGE sql
BEGIN ATOMIC
    UPDATE drover.job j SET state = 'running', runner_pid = pg_backend_pid(), claimed_at = clock_timestamp()
    WHERE id = (SELECT min(id) FROM drover.job WHERE finished_at IS NULL) AND finished_at IS NULL
      AND (runner_pid IS NULL OR NOT EXISTS (
          SELECT FROM pg_stat_get_activity(j.runner_pid) a WHERE a.backend_start <= j.claimed_at))
    RETURNING json_build_object('id', id, 'kind', kind, 'arguments', arguments, 'step', step);
END;

REVOKE EXECUTE ON FUNCTION drover.add_shard, drover.claim_job FROM PUBLIC;
