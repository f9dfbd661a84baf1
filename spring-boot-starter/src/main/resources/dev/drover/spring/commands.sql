-- The results of idempotent commands. The placeholders are a distributed table and the type of its key.

CREATE TABLE drover_commands (
    shard_key  ${key_type} NOT NULL,
    id         text NOT NULL,
    digest     bytea NOT NULL,
    -- NULL only inside the transaction that runs the command.
    result     json,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (shard_key, id)
);
CREATE INDEX ON drover_commands (created_at);
COMMENT ON TABLE drover_commands IS 'Drover starter: commands';
SELECT drover.create_distributed_table('drover_commands', 'shard_key', colocate_with => '${keyspace}');
