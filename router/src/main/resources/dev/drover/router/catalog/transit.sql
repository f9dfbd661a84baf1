-- Slots in transit: the catalog's record of them, and the order of a move's calls. Every call can be repeated, and each
-- is a READ COMMITTED transaction on the admin's login. A transit's id is its move's, and is never used again.
--
-- PUBLISH stands for: commit the call, which returns an epoch; on the home shard, poll transit_is_known(id); then on
-- both shards, require_epoch(epoch). DRAIN stands for: on both shards, poll older_writers(id, list), with NULL at first
-- and then with its last answer, until that is empty. "Owner" and "other" change places in a rollback.
--
-- Start     home   begin_transit(id, keyspace, slots, source, destination), PUBLISH: scans are filtered from here on
--           both   create_gate(id, keyspace, slots, the other shard's name), DRAIN
--           both   guard_uniques(table, wait), for each table
--                  Copy and follow the rows for which rows_in(table, slots) holds, for each of guarded_tables(keyspace).
--                  The guard doesn't fire under session_replication_role = replica.
-- Arm       both   arm_gate(id)
--           home   set_transit_phase(id, 'gated'), PUBLISH, DRAIN
-- Verify    owner  hold_gate(id, wait): no write to the slots is under way until this transaction ends
-- Cut over  owner  closing := close_gate(id, wait), and the marker in the same transaction
--                  If the marker is late, reopen_gate(id, closing) and try again later.
--           owner  hand_over(id, closing): true is the decision
--           other  open_gate(id, closing), in the transaction that notes its WAL position
--           home   set_transit_owner(id, shard)
--                  Drop the subscription that fed the new owner.
-- Disarm    both   disarm_gate(id), soon: some changes of reference tables wait for it on the old owner
--           home   set_transit_phase(id, 'filtered'), PUBLISH
-- Roll back        Arm, Cut over and Disarm again.
-- End              Delete the other shard's rows. A move that is cancelled reopens and disarms first.
--           both   drop_gate(id): if it finds rows that came back meanwhile, delete again
--           both   guard_uniques(table, wait), for each table
--           home   end_transit(id)
--
-- After a crash, drover.gate says how far a cutover came: "closed" is yet to be decided; and where both shards say
-- "away", the one with the lower term is to be opened, with the higher term as its closing. If its copies can't be proved
-- whole, it calls decline_slots(id, closing) instead, which makes its own term the higher.

-- filtered: either shard may hold rows of the slots without owning them. gated: the slots are about to change hands,
-- and the shards' gates say who owns them, while slot_range may lag.
CREATE TABLE drover.transit (
    id             bigint PRIMARY KEY,
    keyspace_id    int NOT NULL REFERENCES drover.keyspace ON DELETE CASCADE,
    slots          int4multirange NOT NULL CHECK (NOT isempty(slots)),
    source_id      int NOT NULL REFERENCES drover.shard,
    destination_id int NOT NULL REFERENCES drover.shard CHECK (destination_id <> source_id),
    phase          text NOT NULL CHECK (phase IN ('filtered', 'gated')),
    -- The epoch that published the phase.
    epoch          bigint NOT NULL,
    published_at   timestamptz NOT NULL DEFAULT now()
);
GRANT SELECT ON drover.transit TO PUBLIC;

CREATE FUNCTION drover.begin_transit(transit_id bigint, keyspace int, moving int4multirange, source int, destination int)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    published bigint := drover.publish();
    rival bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM drover.transit WHERE id = transit_id) THEN
        IF NOT moving <@ drover.slots_of(keyspace, source) THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = format('shard %s does not own slots %s',
                (SELECT name FROM drover.shard WHERE id = source), moving - drover.slots_of(keyspace, source));
        END IF;
        SELECT id INTO rival FROM drover.transit
        WHERE keyspace_id = keyspace AND slots && moving AND (phase = 'gated' OR destination IN (source_id, destination_id));
        IF FOUND THEN
            RAISE object_in_use USING MESSAGE = format('move %s is still at work on some of these slots', rival),
                HINT = 'Finish or cancel it first.';
        END IF;
        INSERT INTO drover.transit VALUES (transit_id, keyspace, moving, source, destination, 'filtered', published);
    END IF;
    RETURN (SELECT epoch FROM drover.transit WHERE id = transit_id);
END $$;

CREATE FUNCTION drover.existing_transit(transit_id bigint) RETURNS drover.transit
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    transit drover.transit;
BEGIN
    SELECT * INTO transit FROM drover.transit WHERE id = transit_id;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('move %s has no slots in transit', transit_id);
    END IF;
    RETURN transit;
END $$;

-- Only one transit at a time can be gated for a slot, and only while one of its two shards owns all of its slots.
CREATE FUNCTION drover.set_transit_phase(transit_id bigint, new_phase text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    published bigint := drover.publish();
    t drover.transit := drover.existing_transit(transit_id);
BEGIN
    IF t.phase = new_phase THEN
        RETURN t.epoch;
    END IF;
    IF new_phase = 'gated' AND (
        NOT (t.slots <@ drover.slots_of(t.keyspace_id, t.source_id) OR t.slots <@ drover.slots_of(t.keyspace_id, t.destination_id))
        OR EXISTS (SELECT FROM drover.transit WHERE keyspace_id = t.keyspace_id AND slots && t.slots AND phase = 'gated'))
    THEN
        RAISE object_in_use USING MESSAGE = format('another move has taken on slots of move %s', transit_id);
    END IF;
    UPDATE drover.transit SET phase = new_phase, epoch = published, published_at = now() WHERE id = transit_id;
    RETURN published;
END $$;

-- Records in the map what the gates have decided. Routers needn't be waited for: they ask the gates.
CREATE FUNCTION drover.set_transit_owner(transit_id bigint, new_owner int) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    published bigint := drover.publish();
    t drover.transit := drover.existing_transit(transit_id);
    ranges drover.slot_range[];
BEGIN
    IF t.slots <@ drover.slots_of(t.keyspace_id, new_owner) THEN
        RETURN published;
    ELSIF t.phase <> 'gated' OR new_owner NOT IN (t.source_id, t.destination_id) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('move %s cannot give its slots to shard %s now', transit_id, new_owner);
    END IF;
    ranges := ARRAY(
        SELECT (t.keyspace_id, lower(run), upper(run) - 1, s.id)::drover.slot_range
        FROM drover.shard s, drover.slots_of(t.keyspace_id, s.id) owned,
            unnest(CASE s.id WHEN new_owner THEN owned + t.slots ELSE owned - t.slots END) run);
    DELETE FROM drover.slot_range WHERE keyspace_id = t.keyspace_id;
    INSERT INTO drover.slot_range SELECT * FROM unnest(ranges);
    RETURN published;
END $$;

CREATE FUNCTION drover.end_transit(transit_id bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    published bigint := drover.publish();
BEGIN
    IF EXISTS (SELECT FROM drover.transit WHERE id = transit_id AND phase = 'gated') THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('the slots of move %s are still gated', transit_id);
    END IF;
    DELETE FROM drover.transit WHERE id = transit_id;
    RETURN published;
END $$;

-- The routers that lack a transit's phase, or have yet to end their older statements on keyspaces in transit. While any
-- transit exists, the routers end the connections of one whose lease has lapsed, and strike it from the list.
CREATE VIEW drover.awaited_router AS
SELECT t.id AS transit_id, r.id, format('%s (role %I, %s)', r.id, role, coalesce(host(address), 'local')) AS name,
       greatest(published_at, started_at) AS since
FROM drover.router r JOIN drover.transit t ON t.epoch <> ALL (r.drained);

CREATE FUNCTION drover.transit_is_known(transit_id bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN NOT EXISTS (SELECT FROM drover.awaited_router r WHERE r.transit_id = transit_is_known.transit_id);

REVOKE EXECUTE ON FUNCTION drover.begin_transit, drover.set_transit_phase, drover.set_transit_owner, drover.end_transit
FROM PUBLIC;

CREATE FUNCTION drover.describe_transits() RETURNS json[] LANGUAGE sql STABLE
RETURN ARRAY(
    SELECT json_build_object('id', id, 'keyspaceId', keyspace_id, 'sourceId', source_id, 'destinationId', destination_id,
        'gated', phase = 'gated', 'epoch', epoch, 'slots', ARRAY(SELECT ARRAY[lower(run), upper(run)] FROM unnest(slots) run))
    FROM drover.transit ORDER BY id);
