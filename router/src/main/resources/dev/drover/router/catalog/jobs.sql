-- Long work is a row here, which a serve or dev process claims and carries out. Jobs that are in line run one at
-- a time, oldest first; the others run beside them.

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
    claims       bigint NOT NULL DEFAULT 0,
    in_line      boolean NOT NULL DEFAULT true,
    -- A job that has to wait gives up its claim until then.
    wake_at      timestamptz NOT NULL DEFAULT now(),
    finished_at  timestamptz,
    error        jsonb
);
CREATE INDEX ON drover.job (id) WHERE finished_at IS NULL;

-- One runner claims at a time.
CREATE TABLE drover.job_lock AS SELECT true AS only_row;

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

-- The jobs that are due, whose turn it is, and that no living backend has.
CREATE VIEW drover.claimable_job AS
SELECT id FROM drover.job j
WHERE finished_at IS NULL AND wake_at <= now()
  AND (NOT in_line OR id = (SELECT id FROM drover.job WHERE finished_at IS NULL AND in_line ORDER BY state = 'waiting', id LIMIT 1))
  AND (runner_pid IS NULL OR NOT EXISTS (
      SELECT FROM pg_stat_get_activity(j.runner_pid) a WHERE a.backend_start <= j.claimed_at));

-- Gives this backend the job that has been due for longest.
CREATE FUNCTION drover.claim_job() RETURNS json LANGUAGE sql
BEGIN ATOMIC
    SELECT FROM drover.job_lock FOR UPDATE;
    UPDATE drover.job SET state = 'running', runner_pid = pg_backend_pid(), claimed_at = clock_timestamp(), claims = claims + 1,
        wake_at = '-infinity'
    WHERE id = (SELECT id FROM drover.job JOIN drover.claimable_job USING (id) ORDER BY wake_at, id LIMIT 1)
    RETURNING json_build_object('id', id, 'kind', kind, 'arguments', arguments, 'step', step, 'claim', claims);
END;

REVOKE EXECUTE ON FUNCTION drover.add_shard, drover.claim_job FROM PUBLIC;
