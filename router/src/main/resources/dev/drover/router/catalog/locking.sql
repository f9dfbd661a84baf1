-- Locks on tables that an application is using.

-- A request that waits for a lock holds up everyone behind it. So this waits only briefly, lets the queue clear, and tries
-- again, for as long as lock_timeout allows, or else a minute. Unless told to keep the locks, it only waits until it could.
CREATE FUNCTION drover.lock_gently(relations regclass[], mode text, keep boolean DEFAULT true) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own_timeout text := current_setting('lock_timeout');
    deadline timestamptz := clock_timestamp() + coalesce(nullif(own_timeout::interval, '0'), '1 min');
    patience interval := '100 ms';
    turn_ends timestamptz;
    relation regclass;
BEGIN
    LOOP
        BEGIN
            turn_ends := clock_timestamp() + patience;
            FOREACH relation IN ARRAY relations LOOP
                PERFORM set_config('lock_timeout',
                    greatest(1, extract(epoch FROM turn_ends - clock_timestamp()) * 1000)::int::text, true);
                EXECUTE format('LOCK %s IN %s MODE', relation, mode);
            END LOOP;
            IF NOT keep THEN
                RAISE no_data_found;
            END IF;
            PERFORM set_config('lock_timeout', own_timeout, true);
            RETURN;
        EXCEPTION WHEN no_data_found THEN
            RETURN;
        WHEN lock_not_available OR deadlock_detected THEN
            IF clock_timestamp() > deadline THEN
                RAISE lock_not_available USING MESSAGE = format('could not lock table %s', relation),
                    DETAIL = 'Open transactions kept using it, and waiting longer at a time would have held up its other users.',
                    HINT = 'Try again when long transactions have ended. pg_stat_activity shows them.';
            END IF;
        END;
        PERFORM pg_sleep_for(patience * 2);
        patience := least(patience * 1.25, '500 ms');
    END LOOP;
END $$;

-- Autovacuum gives way only to a request that has waited for a second. This one can wait that long, as it blocks no reader
-- and no writer.
CREATE FUNCTION drover.lock_out_vacuum(relations regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF cardinality(relations) > 0 THEN
        EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', array_to_string(relations, ', '));
    END IF;
END $$;
