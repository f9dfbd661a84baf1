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

REVOKE EXECUTE ON FUNCTION drover.claim_job FROM PUBLIC;
