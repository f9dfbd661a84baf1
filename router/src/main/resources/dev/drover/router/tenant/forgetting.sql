-- The job that follows the deletion of a key's rows, and removes what no statement reaches: copies, its own slots, and
-- its name in the catalog. The key may itself be personal data.

CREATE FUNCTION drover.mute_key(keyspace int, spelt text) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO drover.muted_key VALUES (drover.short_digest(keyspace, spelt), clock_timestamp() + interval '1 minute')
    ON CONFLICT (digest) DO UPDATE SET until = excluded.until;
    DELETE FROM drover.muted_key WHERE digest IN (SELECT digest FROM drover.muted_key WHERE until < now() FOR UPDATE SKIP LOCKED);
END;

-- Lifts the key's limits, and returns the job's id.
CREATE FUNCTION drover.forget_key(table_name regclass, key text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keyspace drover.keyspace := drover.keyspace_of_key(table_name, key);
    spelt text := drover.key_text(keyspace.key_type, key);
BEGIN
    DELETE FROM drover.key_limit l WHERE l.keyspace_id = keyspace.id AND l.key = spelt;
    PERFORM drover.mute_key(keyspace.id, spelt);
    RETURN drover.request_job_aside('forget_key', jsonb_build_object('keyspace', keyspace.id::text, 'key', spelt));
END $$;

-- The moves whose copy may yet bring rows of the keyspace, or their index entries, from a snapshot of this time or before.
CREATE FUNCTION drover.moves_behind(keyspace int, moment timestamptz) RETURNS SETOF bigint LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT m.id FROM drover.open_move m JOIN drover.job j USING (id)
    WHERE m.step IN ('copying', 'catching up') AND j.requested_at <= moment
      AND m.keyspace_id IN (SELECT keyspace_id FROM drover.key_holders(moves_behind.keyspace));
END;

-- Has the key go back to the slot of its hash or range, which takes it out of every guard. Returns what the job has to
-- wait for, or null.
CREATE FUNCTION drover.give_up_slots(job_id bigint, keyspace_id int, spelt text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    latest drover.remaps := (
        SELECT v FROM drover.remap r JOIN drover.remaps v USING (id)
        WHERE r.keyspace_id = $2 AND r.key = spelt ORDER BY finished_at IS NULL DESC, id DESC LIMIT 1);
BEGIN
    IF latest.state IN ('waiting', 'running') THEN
        RETURN format('Waiting for job %s (%s)', latest.id, latest.action);
    ELSIF NOT EXISTS (
        SELECT FROM drover.placed_key p WHERE p.keyspace_id = $2 AND tag = drover.tag_in($2, spelt) AND coalesce(key, spelt) = spelt)
    THEN
        RETURN NULL;
    ELSIF latest.id > job_id AND latest.state = 'failed' THEN
        RAISE USING ERRCODE = latest.error_code, DETAIL = coalesce(latest.error_detail, 'The catalog and the guards still name it.'),
            MESSAGE = 'the key''s rows are deleted, but it still has a slot of its own: ' || latest.error_message,
            HINT = concat_ws(' ', latest.error_hint, 'Then run the command again.');
    END IF;
    RETURN format('Waiting for job %s (rejoin key)', drover.rejoin_key(
        (SELECT relation FROM drover.placed_table p WHERE p.keyspace_id = $2 LIMIT 1), spelt));
END $$;

-- The job's last step.
CREATE FUNCTION drover.erase_key(job_id bigint, keyspace_id int, spelt text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.mute_key(keyspace_id, spelt);
    DELETE FROM drover.key_sample s WHERE s.keyspace_id = $2 AND key = spelt;
    UPDATE drover.size_survey z SET found = drover.without_muted_keys(z.found);
    UPDATE drover.remap r SET key = NULL FROM drover.job j
    WHERE j.id = r.id AND finished_at IS NOT NULL AND r.keyspace_id = $2 AND key = spelt;
    UPDATE drover.rebalance_step s SET key = NULL WHERE s.keyspace_id = $2 AND key = spelt;
    UPDATE drover.rebalance_report SET message = replace(message, format('. Key %s of ', spelt), '. A deleted key of ')
    WHERE strpos(message, spelt) > 0;
    UPDATE drover.check_finding SET detail = split_part(detail, ' As (key, values): ', 1) WHERE detail LIKE '% As (key, values): %';
    UPDATE drover.job SET arguments = arguments - 'key'
    WHERE kind = 'forget_key' AND (id = job_id OR finished_at IS NOT NULL) AND arguments = jsonb_build_object('keyspace', $2::text, 'key', spelt);
    PERFORM drover.request_size_survey();
    -- This renews the other shards' copies of the catalog.
    NOTIFY drover_epoch;
END $$;

REVOKE EXECUTE ON FUNCTION drover.mute_key, drover.forget_key, drover.give_up_slots, drover.erase_key FROM PUBLIC;
