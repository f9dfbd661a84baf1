-- The home shard's list of the prepared transactions that routers have found and could not settle yet.
CREATE TABLE drover.in_doubt_report (
    shard_id integer NOT NULL,
    name text NOT NULL,
    role name,
    prepared_at timestamptz NOT NULL,
    decider_id integer NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (shard_id, name)
);

CREATE VIEW drover.in_doubt AS
SELECT shard.name AS shard, report.name, report.role, report.prepared_at, decider.name AS decided_by, report.reason
FROM drover.in_doubt_report AS report
JOIN drover.shard ON shard.id = report.shard_id
LEFT JOIN drover.shard AS decider ON decider.id = report.decider_id;
GRANT SELECT ON drover.in_doubt TO PUBLIC;
