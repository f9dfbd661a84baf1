-- Tables that are partitioned by time. The calls work out DDL on the home shard, and the router runs it on every shard.

-- The router runs these as the caller, once the caller's statement has ended.
CREATE FUNCTION drover.queue_ddl(statements text[]) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT set_config('drover.queued_ddl', (
        coalesce(nullif(current_setting('drover.queued_ddl', true), ''), '[]')::jsonb || to_jsonb(statements))::text, true);
END;

CREATE FUNCTION drover.take_queued_ddl() RETURNS json LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statements json := coalesce(nullif(current_setting('drover.queued_ddl', true), ''), '[]');
BEGIN
    PERFORM set_config('drover.queued_ddl', '', true);
    RETURN statements;
END $$;

-- The type of the one column that the table is partitioned by. It fails for any other table.
CREATE FUNCTION drover.time_column_type(table_name regclass) RETURNS regtype
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    column_type regtype := (
        SELECT atttypid FROM pg_partitioned_table JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
        WHERE partrelid = table_name AND partstrat = 'r' AND partnatts = 1);
BEGIN
    IF (column_type IN ('date'::regtype, 'timestamp'::regtype, 'timestamptz'::regtype)) IS NOT TRUE THEN
        RAISE wrong_object_type USING MESSAGE = format('table %s is not partitioned by time', table_name),
            HINT = 'Create it with PARTITION BY RANGE over one column of type date, timestamp or timestamptz.';
    END IF;
    RETURN column_type;
END $$;

-- Dates and timestamps without a zone are reckoned in UTC, where no hour is skipped or repeated.
CREATE FUNCTION drover.as_partition_time(column_type regtype, moment timestamptz) RETURNS timestamptz LANGUAGE sql STABLE
RETURN CASE WHEN column_type = 'timestamptz'::regtype THEN moment ELSE moment::timestamp AT TIME ZONE 'UTC' END;

CREATE FUNCTION drover.time_bounds(table_name regclass) RETURNS TABLE (partition regclass, during tstzrange)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET datestyle = 'ISO' AS $$
    SELECT c.oid, tstzrange(bounds[1]::timestamptz, bounds[2]::timestamptz)
    FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid,
         regexp_match(pg_get_expr(c.relpartbound, c.oid),
             '^FOR VALUES FROM \((?:''(.*)''|MINVALUE)\) TO \((?:''(.*)''|MAXVALUE)\)$') bounds
    WHERE i.inhparent = $1 AND bounds IS NOT NULL;
$$;

CREATE VIEW drover.time_partitions AS
SELECT p.partrelid::regclass AS parent_table, a.attname AS partition_column, c.oid::regclass AS partition,
       bounds[1] AS from_value, bounds[2] AS to_value
FROM pg_partitioned_table p
JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
JOIN pg_inherits i ON i.inhparent = p.partrelid
JOIN pg_class c ON c.oid = i.inhrelid,
regexp_match(pg_get_expr(c.relpartbound, c.oid), '^FOR VALUES FROM \(''?(.*?)''?\) TO \(''?(.*?)''?\)$') bounds
WHERE p.partstrat = 'r' AND p.partnatts = 1 AND a.atttypid IN ('date'::regtype, 'timestamp'::regtype, 'timestamptz'::regtype);
GRANT SELECT ON drover.time_partitions TO PUBLIC;

CREATE FUNCTION drover.check_partition_interval(column_type regtype, step interval) RETURNS void
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (step >= '1 minute' AND step = date_trunc('minute', step) AND step::text !~ '-') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'partition_interval must be a whole number of minutes, and at least one';
    ELSIF column_type = 'date'::regtype AND step <> date_trunc('day', step) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'partition_interval must be a whole number of days for a date column';
    END IF;
END $$;
ALTER FUNCTION drover.check_partition_interval SET intervalstyle = 'postgres';

-- The DDL for what the period lacks. New partitions go on from those that exist, and are cut short to fit between them.
CREATE FUNCTION drover.missing_partitions(
    table_name regclass, step interval, start_from timestamptz, end_at timestamptz, zone text) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET datestyle = 'ISO' AS $$
DECLARE
    column_type regtype := drover.time_column_type(table_name);
    parent record;
    unit text := CASE WHEN step <> date_trunc('hour', step) THEN 'minute' WHEN step <> date_trunc('day', step) THEN 'hour'
        WHEN step <> date_trunc('month', step) THEN CASE WHEN extract(day FROM step) % 7 = 0 THEN 'week' ELSE 'day' END
        WHEN extract(month FROM step) = 0 THEN 'year' WHEN extract(month FROM step) % 3 = 0 THEN 'quarter' ELSE 'month' END;
    pattern text := CASE unit WHEN 'year' THEN 'YYYY' WHEN 'quarter' THEN 'YYYY"q"Q' WHEN 'month' THEN 'YYYY_MM'
        WHEN 'week' THEN 'IYYY"w"IW' WHEN 'day' THEN 'YYYY_MM_DD' ELSE 'YYYY_MM_DD_HH24MI' END;
    covered tstzmultirange := (SELECT coalesce(range_agg(during), '{}') FROM drover.time_bounds(table_name));
    anchor timestamptz;
    steps bigint;
    period tstzrange;
    gap tstzrange;
    suffix text;
    name text;
    names text[] := '{}';
    statements text[] := '{}';
BEGIN
    PERFORM drover.check_partition_interval(column_type, step);
    IF (start_from < end_at AND isfinite(start_from) AND isfinite(end_at)) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'start_from must be before end_at, and both must be finite';
    END IF;
    SELECT relname::text, relnamespace INTO parent FROM pg_class WHERE oid = table_name;
    PERFORM set_config('timezone', CASE WHEN column_type = 'timestamptz'::regtype THEN zone ELSE 'UTC' END, true);
    anchor := coalesce((SELECT max(upper(r)) FROM unnest(covered) r WHERE isfinite(upper(r))), date_trunc(unit, start_from));
    -- Months differ in length, so the quotient is only a guess.
    steps := floor(extract(epoch FROM start_from - anchor) / extract(epoch FROM step));
    WHILE anchor + steps * step > start_from LOOP
        steps := steps - 1;
    END LOOP;
    WHILE anchor + steps * step < end_at LOOP
        period := tstzrange(anchor + steps * step, anchor + (steps + 1) * step);
        steps := steps + 1;
        CONTINUE WHEN upper(period) <= start_from;
        FOR gap IN SELECT unnest(tstzmultirange(period) - covered) LOOP
            suffix := '_p' || to_char(lower(gap), pattern);
            FOR attempt IN 1..1000 LOOP
                name := parent.relname;
                WHILE octet_length(name || suffix) > 63 LOOP
                    name := left(name, -1);
                END LOOP;
                name := name || suffix;
                EXIT WHEN name <> ALL (names)
                    AND NOT EXISTS (SELECT FROM pg_class WHERE (relname, relnamespace) = (name::name, parent.relnamespace));
                suffix := '_p' || to_char(lower(gap), pattern) || '_' || attempt + 1;
            END LOOP;
            names := names || name;
            statements := statements || format('CREATE TABLE %s.%I PARTITION OF %s FOR VALUES FROM (%L) TO (%L)',
                parent.relnamespace::regnamespace, name, table_name, lower(gap), upper(gap));
        END LOOP;
        IF cardinality(statements) > 1000 THEN
            RAISE program_limit_exceeded USING MESSAGE = 'one call makes at most 1000 partitions',
                HINT = 'Choose a longer partition_interval, or a shorter period.';
        END IF;
    END LOOP;
    RETURN statements;
END $$;

CREATE FUNCTION drover.expired_partitions(table_name regclass, older_than timestamptz) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT partition::text FROM drover.time_bounds($1) WHERE upper(during) <= $2 ORDER BY during);
$$;

-- Returns whether it made any.
CREATE FUNCTION drover.create_time_partitions(
    table_name regclass, partition_interval interval, end_at timestamptz, start_from timestamptz DEFAULT now())
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    column_type regtype := drover.time_column_type(table_name);
    statements text[];
BEGIN
    IF NOT drover.call_counts_here('create_time_partitions') THEN
        RETURN false;
    END IF;
    -- Two callers would work out the same partitions. This lock keeps nobody from reading or writing.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', table_name);
    statements := drover.missing_partitions(table_name, partition_interval, drover.as_partition_time(column_type, start_from),
        drover.as_partition_time(column_type, end_at), current_setting('timezone'));
    PERFORM drover.queue_ddl(statements);
    RETURN cardinality(statements) > 0;
END $$;

-- Drops the partitions that end at or before the given time, with their rows.
CREATE FUNCTION drover.drop_time_partitions(table_name regclass, older_than timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    column_type regtype := drover.time_column_type(table_name);
    partition text;
BEGIN
    IF drover.call_counts_here('drop_old_time_partitions') THEN
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', table_name);
        FOREACH partition IN ARRAY drover.expired_partitions(table_name, drover.as_partition_time(column_type, older_than)) LOOP
            RAISE NOTICE 'dropping partition %', partition;
            -- A foreign key to the table keeps a partition from being dropped, but not from being detached.
            PERFORM drover.queue_ddl(ARRAY[
                format('ALTER TABLE %s DETACH PARTITION %s', table_name, partition), format('DROP TABLE %s', partition)]);
        END LOOP;
    END IF;
END $$;

CREATE PROCEDURE drover.drop_old_time_partitions(table_name regclass, older_than timestamptz) LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.drop_time_partitions(table_name, older_than);
END;

SELECT drover.offer_unqualified('create_time_partitions', 'drop_old_time_partitions');
