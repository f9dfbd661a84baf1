CREATE TABLE currencies (code text PRIMARY KEY, added_at timestamptz NOT NULL DEFAULT clock_timestamp());
SELECT create_reference_table('currencies');
INSERT INTO currencies VALUES ('EUR');

CREATE TABLE accounts (id bigint PRIMARY KEY, currency text NOT NULL DEFAULT 'EUR' REFERENCES currencies, balance int NOT NULL);
SELECT create_distributed_table('accounts', 'id');
INSERT INTO accounts (id, balance) SELECT n, 100 FROM generate_series(1, 40) n;
