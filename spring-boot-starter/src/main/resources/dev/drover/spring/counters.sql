-- Salted counters. A bucket is a salt and a name, so a counter's rows hash to all shards.

CREATE TABLE drover_counters (
    bucket text PRIMARY KEY,
    name   text NOT NULL,
    value  bigint NOT NULL
);
CREATE INDEX ON drover_counters (name);
SELECT drover.create_distributed_table('drover_counters', 'bucket', colocate_with => 'none');
