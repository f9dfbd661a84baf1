-- Epochs: how a change reaches every router, and how its maker knows that it has. Any role can run a router, so the
-- functions here let a caller speak only for its own router and its own relations.

-- drained lists the announcements for which the router has no older statement running.
-- due_epoch is the one that it has been loading since due_since.
CREATE TABLE drover.router (
    id         uuid PRIMARY KEY,
    term       int NOT NULL DEFAULT 0,
    pid        int NOT NULL,
    role       name NOT NULL DEFAULT session_user,
    address    inet DEFAULT inet_client_addr(),
    started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    seen_at    timestamptz NOT NULL DEFAULT now(),
    epoch      bigint NOT NULL DEFAULT 0,
    drained    bigint[] NOT NULL DEFAULT '{}',
    due_epoch  bigint NOT NULL DEFAULT 0,
    due_since  timestamptz NOT NULL DEFAULT now()
);

-- "These relations are changing". It counts for as long as its transaction runs, so no crash can leave one behind.
CREATE TABLE drover.announcement (
    epoch          bigint PRIMARY KEY,
    transaction_id xid8 NOT NULL,
    relations      oid[] NOT NULL,
    announcer      name NOT NULL DEFAULT session_user
);

-- The latest epochs for which routers need to read only these relations and types again. ended lists the announcements
-- of the transaction that changed them.
CREATE TABLE drover.narrow_epoch (
    epoch   bigint PRIMARY KEY,
    objects oid[] NOT NULL,
    ended   bigint[] NOT NULL
);

CREATE VIEW drover.open_announcement AS
SELECT * FROM drover.announcement WHERE NOT pg_visible_in_snapshot(transaction_id, pg_current_snapshot());

-- The start, or the promotion: the WAL writer starts when recovery ends. Routers couldn't renew their leases before.
CREATE FUNCTION drover.serving_since() RETURNS timestamptz
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN greatest(pg_postmaster_start_time(), (SELECT min(backend_start) FROM pg_stat_get_activity(NULL) WHERE backend_type = 'walwriter'));

-- A router that lost its connection gets less time than one that may only be busy. One that renews its lease and yet
-- doesn't catch up loses it too.
CREATE VIEW drover.router_lease AS
SELECT r.*, greatest(seen_at, (SELECT drover.serving_since())) < clock_timestamp()
           - CASE WHEN pid IN (SELECT pid FROM pg_stat_get_activity(NULL)) THEN interval '10 s' ELSE interval '3 s' END
           OR (epoch < due_epoch AND greatest(due_since, (SELECT drover.serving_since())) < clock_timestamp() - interval '15 s')
           AS lapsed
FROM drover.router r;

CREATE VIEW drover.routers AS
SELECT id, address, started_at, seen_at, epoch, epoch >= (SELECT epoch FROM drover.cluster) AS is_current, role
FROM drover.router WHERE seen_at > now() - interval '10 s';
GRANT SELECT ON drover.router, drover.router_lease, drover.routers TO PUBLIC;
GRANT SELECT (format, epoch) ON drover.cluster TO PUBLIC;

-- Only the admin, whose router lets other roles log in, gets their verifiers.
CREATE FUNCTION drover.describe_cluster() RETURNS json
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN json_build_object(
    'epoch', (SELECT epoch FROM drover.cluster),
    'shards', ARRAY(SELECT to_json(s) FROM drover.shard s ORDER BY id),
    'verifiers', (SELECT coalesce(json_object_agg(rolname, verifier ORDER BY rolname), '{}')
                  FROM drover.login JOIN pg_roles r ON r.oid = role
                  WHERE (rolvaliduntil < now()) IS NOT TRUE AND (SELECT drover.session_is_admin())),
    'announcements', (SELECT coalesce(json_object_agg(epoch, relations::int4[]), '{}') FROM drover.open_announcement));

-- Publishing ----------------------------------------------------------------------------------------------------------

CREATE FUNCTION drover.publish() RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    UPDATE drover.cluster SET epoch = epoch + 1;
    DELETE FROM drover.announcement WHERE epoch NOT IN (SELECT epoch FROM drover.open_announcement);
    SELECT pg_notify('drover_epoch', '');
    SELECT epoch FROM drover.cluster;
END;

-- NULL objects stand for the whole schema. A caller who lists too few misleads routers about its own change alone, as it can
-- end only its own role's announcements.
CREATE FUNCTION drover.publish_change(objects oid[], announced bigint[]) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own bigint[] := ARRAY(SELECT epoch FROM drover.announcement WHERE epoch = ANY (announced) AND announcer = session_user);
    published bigint := drover.publish();
BEGIN
    DELETE FROM drover.narrow_epoch WHERE epoch NOT BETWEEN published - 100 AND published - 1;
    INSERT INTO drover.narrow_epoch SELECT published, ARRAY(SELECT o FROM unnest(objects) o WHERE o IS NOT NULL), own
    WHERE cardinality(objects) <= 10000;
    RETURN published;
END $$;

-- What a router must read again that has this epoch, and knows of these open announcements. NULL if that is everything.
CREATE FUNCTION drover.changed_since(known bigint, announced bigint[]) RETURNS int4[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    latest bigint := (SELECT epoch FROM drover.cluster);
BEGIN
    IF latest - known NOT BETWEEN 0 AND 100 THEN
        RETURN NULL;
    ELSIF EXISTS (
        SELECT generate_series(known + 1, latest) UNION SELECT unnest(announced)
        EXCEPT SELECT epoch FROM drover.open_announcement
        EXCEPT SELECT unnest(ended || epoch) FROM drover.narrow_epoch WHERE epoch > known)
    THEN
        RETURN NULL;
    END IF;
    RETURN ARRAY(SELECT DISTINCT unnest(objects)::int4 FROM drover.narrow_epoch WHERE epoch > known);
END $$;

-- A change to a table also changes its partitions, its parents and the views over any of them. Their owner could hold
-- up their users with a lock just as well.
CREATE FUNCTION drover.announce(changer xid8, named oid[]) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH RECURSIVE owned (relation) AS (
        SELECT oid FROM pg_class
        WHERE oid = ANY (named) AND pg_xact_status(changer) = 'in progress'
          AND (drover.session_is_admin() OR pg_has_role(session_user, relowner, 'MEMBER')
               OR pg_has_role(session_user, (SELECT nspowner FROM pg_namespace n WHERE n.oid = relnamespace), 'MEMBER'))
    ), descendants (relation) AS (
        SELECT relation FROM owned
        UNION SELECT inhrelid FROM descendants JOIN pg_inherits ON inhparent = relation
    ), affected (relation) AS (
        SELECT relation FROM descendants
        UNION SELECT relid::oid FROM owned, pg_partition_ancestors(relation)
        UNION SELECT r.ev_class
        FROM affected a
        JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = a.relation
        JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
        JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v')
    INSERT INTO drover.announcement SELECT drover.publish(), changer, ARRAY(SELECT relation FROM affected)
    RETURNING epoch;
END;

-- Membership ----------------------------------------------------------------------------------------------------------

CREATE FUNCTION drover.leave_cluster(secret uuid) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    DELETE FROM drover.router WHERE id = drover.router_id(secret);
END;

-- A router reads the catalog only after this, so that a publisher either waits for it or is seen by it.
CREATE FUNCTION drover.join_cluster(secret uuid, new_term int, listener_pid int) RETURNS uuid
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT drover.leave_cluster(secret);
    INSERT INTO drover.router (id, term, pid) VALUES (drover.router_id(secret), new_term, listener_pid) RETURNING id;
END;

-- Returns NULL to a router that has been expelled. Losing an acknowledgement merely makes someone wait for the next.
CREATE FUNCTION drover.acknowledge(secret uuid, listener_pid int, loaded_epoch bigint, drained_epochs bigint[])
RETURNS boolean LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT set_config('synchronous_commit', 'off', true);
    UPDATE drover.router
    SET pid = listener_pid, seen_at = now(), epoch = loaded_epoch, drained = drained_epochs,
        due_epoch = CASE WHEN loaded_epoch < due_epoch THEN due_epoch ELSE (SELECT c.epoch FROM drover.cluster c) END,
        due_since = CASE WHEN loaded_epoch < due_epoch THEN due_since ELSE now() END
    WHERE id = drover.router_id(secret) RETURNING true;
END;

-- The order with which shards bar the routers whose leases have lapsed, and end their connections; NULL if none has.
CREATE FUNCTION drover.order_expulsion() RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT drover.require_fresh_snapshots();
    SELECT drover.seal_json('expulsion', json_agg(json_build_object('id', id, 'term', term)))
    FROM drover.router_lease WHERE lapsed;
END;

-- Strikes them from the list, and returns their ids. Only the admin may do without some shard's receipt.
CREATE FUNCTION drover.finish_expulsion(expulsion text, receipts text[]) RETURNS SETOF uuid
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT drover.require_fresh_snapshots(), drover.forbid_prepare();
    DELETE FROM drover.router WHERE id IN (
        SELECT id FROM drover.router r JOIN drover.expelled_by(expulsion) e USING (id, term)
        WHERE drover.session_is_admin() OR NOT EXISTS (
            SELECT s.id FROM drover.shard s EXCEPT
            SELECT (receipt->>0)::int FROM unnest(receipts) sealed, drover.unseal_json('receipt', sealed) receipt
            WHERE receipt->>1 = left(expulsion, 64))
        FOR UPDATE OF r SKIP LOCKED)
    RETURNING id;
END;

-- Guards --------------------------------------------------------------------------------------------------------------

-- What the shards need to guard a keyspace. Only the transaction that has made one can see it before it commits.
CREATE FUNCTION drover.order_keyspace(id int) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM drover.slot_range WHERE keyspace_id = id) THEN
        RAISE undefined_object USING MESSAGE = format('there is no keyspace %s with slots', id);
    END IF;
    RETURN drover.seal_json('keyspace order', json_build_object('keyspace', drover.describe_keyspace(id),
        'epoch', (SELECT epoch + 1 FROM drover.cluster), 'shards', ARRAY(SELECT s.id FROM drover.shard s)));
END $$;

-- NULL unless the keyspace is gone for good. Trying to take its id finds one that no snapshot shows yet.
CREATE FUNCTION drover.order_keyspace_removal(id int) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
BEGIN
    IF id <= pg_sequence_last_value(pg_get_serial_sequence('drover.keyspace', 'id')::regclass) THEN
        INSERT INTO drover.keyspace (id, name, key_type) OVERRIDING SYSTEM VALUE VALUES (id, '', 'text');
        RAISE no_data_found;
    END IF;
    RETURN NULL;
EXCEPTION
    WHEN no_data_found THEN RETURN drover.seal_json('keyspace order', json_build_object('removed', id));
    WHEN unique_violation OR lock_not_available THEN RETURN NULL;
END $$;
