CREATE TABLE a (k bigint, v int, PRIMARY KEY (k, v));
CREATE TABLE b (k int NOT NULL, v bigint);
CREATE TABLE r (k int, v int, id serial PRIMARY KEY);
SELECT create_distributed_table('a', 'k');
SELECT create_distributed_table('b', 'k', colocate_with => 'a');
SELECT create_reference_table('r');
INSERT INTO a VALUES (1, 1), (1, 2), (2, 1), (2, 42), (42, 2), (42, 42), (3, 1);
INSERT INTO b VALUES (1, 42), (1, NULL), (2, 2), (2, 2), (42, 1), (4, 2);
-- Enough keys that every shard holds some that a statement about one key must not see.
INSERT INTO a SELECT n, 1 FROM generate_series(5, 12) n;
INSERT INTO b SELECT n, 2 FROM generate_series(7, 14) n;
INSERT INTO r VALUES (1, 2), (2, NULL), (NULL, 42), (42, 1), (5, 5);
CREATE VIEW swapped AS SELECT v AS k, k AS v FROM b;
CREATE VIEW joined AS SELECT a.k, b.v FROM a LEFT JOIN b USING (k);
CREATE VIEW counted AS SELECT v AS k, count(*) AS v FROM a GROUP BY v;

CREATE TABLE account (id bigint PRIMARY KEY, balance int NOT NULL DEFAULT 0);
CREATE TABLE entry (
    id bigserial,
    account bigint NOT NULL DEFAULT current_setting('drover.key')::bigint,
    amount int,
    PRIMARY KEY (account, id));
CREATE TABLE setting (name text PRIMARY KEY, value int);
SELECT create_distributed_table('account', 'id', colocate_with => 'a');
SELECT create_distributed_table('entry', 'account', colocate_with => 'a');
INSERT INTO account VALUES (1), (2), (42);
INSERT INTO setting VALUES ('fee', 3);

CREATE FUNCTION post() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE account SET balance = balance + NEW.amount WHERE id = NEW.account;
    RETURN NEW;
END $$;
CREATE TRIGGER post AFTER INSERT ON entry FOR EACH ROW EXECUTE FUNCTION post();

CREATE PROCEDURE pay(who bigint, amount int) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO entry (account, amount) VALUES (who, amount);
END $$;
CREATE FUNCTION balance_of(who bigint) RETURNS int STABLE RETURN (SELECT balance FROM account WHERE id = who);
CREATE FUNCTION entries_of(who bigint) RETURNS bigint STABLE
BEGIN ATOMIC
    SELECT count(*) FROM entry WHERE account = who;
END;
CREATE FUNCTION fee() RETURNS int LANGUAGE sql STABLE SET search_path = ''
AS $$ SELECT value FROM public.setting WHERE name = 'fee' $$;
CREATE FUNCTION wipe() RETURNS void LANGUAGE plpgsql AS $$ BEGIN UPDATE account SET balance = 0; END $$;
CREATE FUNCTION rows_of(tab text, who bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    n bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM %I WHERE k = $1', tab) INTO n USING who;
    RETURN n;
END $$;
