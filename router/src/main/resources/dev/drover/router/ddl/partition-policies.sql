-- Policies that keep a table's future partitions made and its old ones dropped. A serve or dev process carries them out.

CREATE TABLE drover.partition_policy (
    relation           regclass PRIMARY KEY,
    partition_interval interval NOT NULL,
    ahead              interval NOT NULL,
    retain             interval,
    time_zone          text NOT NULL,
    checked_at         timestamptz,
    problem            text
);

CREATE VIEW drover.partition_policies AS
SELECT relation AS table_name, partition_interval, ahead, retain, time_zone, checked_at, problem
FROM drover.partition_policy JOIN pg_partitioned_table ON partrelid = relation;
GRANT SELECT ON drover.partition_policies TO PUBLIC;

-- With a null partition_interval, it removes the policy. A policy is carried out in a session of the admin's, whose rights
-- code in the table's checks and indexes could take with RESET ROLE. So the admin says who may set one.
CREATE FUNCTION drover.record_partition_policy(
    table_name regclass, partition_interval interval, ahead interval, retain interval) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = table_name AND pg_has_role(drover.caller(), relowner, 'USAGE')) THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', table_name);
    END IF;
    DELETE FROM drover.partition_policy
    WHERE relation = table_name OR NOT EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = relation);
    IF partition_interval IS NOT NULL THEN
        IF NOT has_function_privilege(drover.caller(), 'drover.set_partition_policy'::regproc, 'EXECUTE') THEN
            RAISE insufficient_privilege USING MESSAGE = 'permission denied for function set_partition_policy';
        END IF;
        PERFORM drover.check_partition_interval(drover.time_column_type(table_name), partition_interval);
        IF (ahead BETWEEN '1 minute' AND partition_interval * 1000) IS NOT TRUE OR retain <= '0' THEN
            RAISE invalid_parameter_value USING
                MESSAGE = 'ahead must be from a minute to 1000 partitions, and retain must be above zero';
        END IF;
        INSERT INTO drover.partition_policy VALUES (table_name, partition_interval, ahead, retain, current_setting('timezone'));
        NOTIFY drover_partitions;
    END IF;
END $$;

-- It makes the partitions at once. Without retain, none is ever dropped.
CREATE FUNCTION drover.set_partition_policy(
    table_name regclass, partition_interval interval, ahead interval DEFAULT NULL, retain interval DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    ahead := coalesce(ahead, 3 * partition_interval);
    PERFORM drover.check_partition_interval(drover.time_column_type(table_name), partition_interval);
    PERFORM drover.record_partition_policy(table_name, partition_interval, ahead, retain);
    PERFORM drover.create_time_partitions(table_name, partition_interval, now() + ahead);
END $$;

CREATE FUNCTION drover.remove_partition_policy(table_name regclass) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.record_partition_policy(table_name, NULL, NULL, NULL);
END;

-- Whether the policy has anything to do, found without the locks and the epoch that doing it takes.
CREATE FUNCTION drover.is_policy_due(p drover.partition_policy) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    column_type regtype := drover.time_column_type(p.relation);
BEGIN
    PERFORM set_config('timezone', p.time_zone, true);
    RETURN NOT EXISTS (
            SELECT FROM drover.time_bounds(p.relation) HAVING range_agg(during) @> tstzrange(
                drover.as_partition_time(column_type, now()), drover.as_partition_time(column_type, now() + p.ahead)))
        OR drover.expired_partitions(p.relation, drover.as_partition_time(column_type, now() - p.retain)) <> '{}';
END $$;

-- Claims the policies that nobody has looked at for half a minute, and returns those that have work to do.
CREATE FUNCTION drover.claim_partition_policies() RETURNS SETOF json LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH claimed AS (
        UPDATE drover.partition_policy p SET checked_at = now(), problem = CASE WHEN drover.is_policy_due(p) THEN problem END
        WHERE (checked_at > now() - interval '30 seconds') IS NOT TRUE
          AND EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = relation)
        RETURNING p.*, drover.is_policy_due(p) AS due)
    SELECT json_build_object('table', relation, 'owner', pg_get_userbyid(relowner), 'timeZone', time_zone,
        'partitionInterval', partition_interval, 'ahead', ahead, 'retain', retain)
    FROM claimed JOIN pg_class c ON c.oid = relation WHERE due;
$$;
REVOKE EXECUTE ON FUNCTION drover.set_partition_policy, drover.claim_partition_policies FROM PUBLIC;
