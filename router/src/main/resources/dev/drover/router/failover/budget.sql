-- How routers share a shard's connection budget. The shard itself keeps the account, so it needs no home shard.

-- A claim counts the connections that its router has, or may open without asking again.
CREATE UNLOGGED TABLE drover.connection_claim (
    router_id  uuid PRIMARY KEY,
    wanted     int NOT NULL,
    claimed    int NOT NULL,
    renewed_at timestamptz NOT NULL
);

-- Returns how many connections the router may have. Routers that want less than an equal share get what they want,
-- the others share the rest, and what nobody wants is spread, so that a burst needn't ask first. What another router
-- has yet to give up is not given out. held is the most that the caller can have until this returns.
CREATE FUNCTION drover.claim_connections(secret uuid, budget int, wants int, held int) RETURNS int
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' AS $$
DECLARE
    caller uuid := drover.router_id(secret);
    unshared int := budget;
    routers int;
    claim record;
    portion int;
    share int;
BEGIN
    PERFORM drover.require_fresh_snapshots(), drover.forbid_prepare();
    LOCK drover.connection_claim IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM drover.connection_claim WHERE router_id = caller OR renewed_at < clock_timestamp() - interval '10 s';
    INSERT INTO drover.connection_claim VALUES (caller, greatest(wants, 0), 0, clock_timestamp());
    routers := (SELECT count(*) FROM drover.connection_claim);
    FOR claim IN
        SELECT router_id, wanted, routers + 1 - row_number() OVER (ORDER BY wanted, router_id) AS unserved
        FROM drover.connection_claim ORDER BY wanted, router_id
    LOOP
        portion := least(claim.wanted, unshared / claim.unserved);
        unshared := unshared - portion;
        share := CASE WHEN claim.router_id = caller THEN portion ELSE share END;
    END LOOP;
    share := greatest(0, least(share + unshared / routers, budget - (SELECT sum(claimed) FROM drover.connection_claim)));
    UPDATE drover.connection_claim SET claimed = greatest(share, least(held, budget)) WHERE router_id = caller;
    RETURN share;
END $$;
