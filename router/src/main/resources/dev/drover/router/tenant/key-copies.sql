-- The copies that moves have left of one key's rows and index entries on this shard.

CREATE FUNCTION drover.key_holders(keyspace int) RETURNS TABLE (relation regclass, key_column name, keyspace_id int)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT t, drover.guarded_column(t), keyspace FROM drover.moving_tables(keyspace) t
    UNION ALL
    SELECT entries, 'key', g.keyspace_id FROM drover.global_index g WHERE g.relation IN (SELECT drover.guarded_tables(keyspace));
END;

-- Deletes those that no stream keeps current, and returns the moves whose streams have yet to delete the others.
CREATE FUNCTION drover.forget_copies(keyspace int, key text) RETURNS SETOF bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    held record;
    is_there boolean;
BEGIN
    FOR held IN
        SELECT m.id, relation, drover.rows_in(relation, m.slots) AS of_move,
               format('%I = %L::%s', key_column, key,
                   (SELECT drover.widest_type(key_type) FROM drover.guarded_keyspace WHERE id = keyspace)) AS of_key,
               armed OR EXISTS (SELECT FROM pg_publication WHERE pubname ~ format('^drover_move_%s(_back)?$', m.id))
                   OR EXISTS (SELECT FROM pg_subscription WHERE subname ~ format('^drover_move_%s(_back)?$', m.id)) AS is_streamed
        FROM drover.key_holders(keyspace) h JOIN drover.moving_slots m USING (keyspace_id)
        JOIN drover.guarded_keyspace k ON k.id = m.keyspace_id
        WHERE NOT m.slots && owned
    LOOP
        IF held.is_streamed THEN
            EXECUTE format('SELECT EXISTS (SELECT FROM ONLY %s WHERE %s AND %s)', held.relation, held.of_key, held.of_move) INTO is_there;
            RETURN QUERY SELECT held.id WHERE is_there;
        ELSE
            PERFORM drover.delete_copies(held.id, held.relation, held.of_key);
        END IF;
    END LOOP;
END $$;

REVOKE EXECUTE ON FUNCTION drover.forget_copies FROM PUBLIC;
