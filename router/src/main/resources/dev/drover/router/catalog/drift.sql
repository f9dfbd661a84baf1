-- How each shard's schema differs from the home shard's, as a serve or dev process last found.

CREATE UNLOGGED TABLE drover.schema_survey (
    shard_id   int PRIMARY KEY,
    checked_at timestamptz NOT NULL,
    version    text,
    missing    text[] NOT NULL,
    unexpected text[] NOT NULL,
    unfinished text[] NOT NULL,
    problem    text
);

CREATE UNLOGGED TABLE drover.schema_survey_turn (only_row boolean PRIMARY KEY DEFAULT true, due_at timestamptz NOT NULL);

-- A version is a digest of the users' objects, so shards with the same schema have the same one.
CREATE VIEW drover.schema_versions AS
SELECT s.name AS shard, version, cardinality(missing || unexpected || unfinished) AS differences, problem, checked_at
FROM drover.shard s LEFT JOIN drover.schema_survey d ON d.shard_id = s.id ORDER BY s.id;

-- An object that has changed is both missing as the home shard has it, and unexpected as it is.
CREATE VIEW drover.schema_drift AS
SELECT s.name AS shard, object, difference
FROM drover.shard s JOIN drover.schema_survey d ON d.shard_id = s.id,
     LATERAL (SELECT unnest(missing), 'missing' UNION ALL SELECT unnest(unexpected), 'unexpected'
              UNION ALL SELECT unnest(unfinished), 'unfinished') o (object, difference);
GRANT SELECT ON drover.schema_versions, drover.schema_drift TO PUBLIC;

-- Returns the id of a job that compares the schemas now.
CREATE FUNCTION drover.check_schema() RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN drover.request_job_aside('check_schema', '{}');

-- True for one of the processes that ask, each minute.
CREATE FUNCTION drover.claim_schema_survey() RETURNS boolean LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH claimed AS (
        INSERT INTO drover.schema_survey_turn AS t VALUES (true, now() + interval '1 minute')
        ON CONFLICT (only_row) DO UPDATE SET due_at = excluded.due_at WHERE t.due_at <= now() RETURNING 1)
    SELECT EXISTS (TABLE claimed);
$$;

CREATE FUNCTION drover.record_schema_survey(
    shard_id int, checked_at timestamptz, outline text[], missing text[], unexpected text[], unfinished text[], problem text)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO drover.schema_survey AS d
    VALUES ($1, $2, CASE WHEN $7 IS NULL THEN left(encode(sha256(convert_to($3::text, 'UTF8')), 'hex'), 12) END, $4, $5, $6, $7)
    ON CONFLICT (shard_id) DO UPDATE SET (checked_at, version, missing, unexpected, unfinished, problem) =
        (excluded.checked_at, excluded.version, excluded.missing, excluded.unexpected, excluded.unfinished, excluded.problem)
    WHERE d.checked_at < excluded.checked_at;
$$;

REVOKE EXECUTE ON FUNCTION drover.check_schema, drover.claim_schema_survey, drover.record_schema_survey FROM PUBLIC;
