-- Epochs: how a change reaches every router, and how its maker knows that it has.

-- drained lists the announcements for which the router has no older statement running.
CREATE TABLE drover.router (
    id         uuid PRIMARY KEY,
    pid        int NOT NULL,
    address    inet DEFAULT inet_client_addr(),
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at    timestamptz NOT NULL DEFAULT now(),
    epoch      bigint NOT NULL DEFAULT 0,
    drained    bigint[] NOT NULL DEFAULT '{}'
);

-- "These relations are changing". It counts for as long as its transaction runs, so no crash can leave one behind.
CREATE TABLE drover.announcement (
    epoch          bigint PRIMARY KEY,
    transaction_id xid8 NOT NULL,
    relations      oid[] NOT NULL
);

CREATE VIEW drover.open_announcement AS
SELECT * FROM drover.announcement WHERE NOT pg_visible_in_snapshot(transaction_id, pg_current_snapshot());

-- A router that lost its connection gets less time than one that may only be busy.
CREATE VIEW drover.router_lease AS
SELECT r.*, greatest(seen_at, pg_postmaster_start_time()) < clock_timestamp()
           - CASE WHEN pid IN (SELECT pid FROM pg_stat_get_activity(NULL)) THEN interval '10 s' ELSE interval '3 s' END
           AS lapsed
FROM drover.router r;

CREATE VIEW drover.routers AS
SELECT id, address, started_at, seen_at, epoch, epoch >= (SELECT epoch FROM drover.cluster) AS is_current
FROM drover.router WHERE seen_at > now() - interval '10 s';
GRANT SELECT ON drover.routers TO PUBLIC;

CREATE FUNCTION drover.publish() RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    UPDATE drover.cluster SET epoch = epoch + 1;
    DELETE FROM drover.announcement WHERE epoch NOT IN (SELECT epoch FROM drover.open_announcement);
    SELECT pg_notify('drover_epoch', '');
    SELECT epoch FROM drover.cluster;
END;

-- A change to a table also changes its partitions, its parents and the views over any of them.
CREATE FUNCTION drover.announce(changer xid8, named oid[]) RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    WITH RECURSIVE descendants (relation) AS (
        SELECT unnest(named)
        UNION SELECT inhrelid FROM descendants JOIN pg_inherits ON inhparent = relation
    ), affected (relation) AS (
        SELECT relation FROM descendants
        UNION SELECT relid::oid FROM unnest(named) n, pg_partition_ancestors(n)
        UNION SELECT r.ev_class
        FROM affected a
        JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = a.relation
        JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
        JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v')
    INSERT INTO drover.announcement SELECT drover.publish(), changer, ARRAY(SELECT relation FROM affected)
    RETURNING epoch;
END;

CREATE FUNCTION drover.acknowledge(router_id uuid, listener_pid int, loaded_epoch bigint, drained_epochs bigint[])
RETURNS void LANGUAGE sql
BEGIN ATOMIC
    -- Only a new row must outlive a crash: losing an acknowledgement merely makes someone wait for the next.
    SELECT set_config('synchronous_commit', 'off', true) FROM drover.router WHERE id = router_id;
    INSERT INTO drover.router (id, pid, epoch, drained) VALUES (router_id, listener_pid, loaded_epoch, drained_epochs)
    ON CONFLICT (id) DO UPDATE
    SET pid = excluded.pid, seen_at = now(), epoch = excluded.epoch, drained = excluded.drained;
END;

REVOKE EXECUTE ON FUNCTION drover.publish, drover.announce, drover.acknowledge FROM PUBLIC;
