-- The outbox, and the sagas that it drives. The placeholders are a distributed table and the type of its key.

-- A publisher keeps its key's row locked until it commits, so a key's events are numbered in commit order.
CREATE TABLE drover_outbox_keys (
    shard_key ${key_type} PRIMARY KEY,
    published bigint NOT NULL
);
SELECT drover.create_distributed_table('drover_outbox_keys', 'shard_key', colocate_with => '${keyspace}');

CREATE TABLE drover_outbox (
    shard_key    ${key_type} NOT NULL,
    -- 'events' for the application's. Each saga has a stream of its own, so that it holds up nothing else.
    stream       text NOT NULL,
    sequence     bigint NOT NULL,
    id           uuid NOT NULL,
    type         text NOT NULL,
    payload      json NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    attempts     int NOT NULL DEFAULT 0,
    -- No relay takes the event before this: the end of another's lease, or of the wait after a failure.
    due_at       timestamptz NOT NULL DEFAULT '-infinity',
    last_error   text,
    delivered_at timestamptz,
    PRIMARY KEY (shard_key, stream, sequence)
);
CREATE INDEX ON drover_outbox (shard_key, stream, sequence) WHERE delivered_at IS NULL;
CREATE INDEX ON drover_outbox (delivered_at) WHERE delivered_at IS NOT NULL;
COMMENT ON TABLE drover_outbox IS 'Drover starter: outbox';
SELECT drover.create_distributed_table('drover_outbox', 'shard_key', colocate_with => '${keyspace}');

CREATE TABLE drover_sagas (
    shard_key   ${key_type} NOT NULL,
    name        text NOT NULL,
    id          text NOT NULL,
    -- Names this saga's stream and its steps' commands, also where those are under other keys.
    run         uuid NOT NULL,
    data        json NOT NULL,
    digest      bytea NOT NULL,
    state       text NOT NULL CHECK (state IN ('pending', 'compensating', 'done', 'compensated')),
    -- The step to run or to compensate next, and the sequence of the event that asks for it.
    step        text,
    sequence    bigint NOT NULL,
    reason      text,
    created_at  timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz,
    PRIMARY KEY (shard_key, name, id)
);
CREATE INDEX ON drover_sagas (finished_at);
COMMENT ON TABLE drover_sagas IS 'Drover starter: sagas';
SELECT drover.create_distributed_table('drover_sagas', 'shard_key', colocate_with => '${keyspace}');
