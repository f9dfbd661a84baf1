package dev.drover.operations.move;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.GuardedKeyspace;

/** Takes routers and guards through a move's phases, in the order that transit.sql gives. */
final class Transit {
    private final Run run;
    private final Move move;
    private final AdminSession home;

    Transit(Run run) {
        this.run = run;
        move = run.move();
        home = run.ledger().home();
    }

    /** From here on either shard may hold rows that it doesn't own. */
    void begin() {
        publish(home.number(
                "SELECT drover.begin_transit(?, ?, ?::int4multirange, ?, ?)",
                move.id(),
                move.keyspaceId(),
                move.slots(),
                move.sourceId(),
                move.targetId()));
        renewMapping();
        createGate(run.source(), run.target());
        createGate(run.target(), run.source());
        drain();
        guardUniques();
    }

    /** From here on every write to the slots passes the gate. */
    void arm() {
        onBoth("SELECT drover.arm_gate(?)");
        publish(home.number("SELECT drover.set_transit_phase(?, 'gated')", move.id()));
        drain();
    }

    /**
     * Afterwards every router knows the owner; if that never changed, none is waited for. The transit is gone already if
     * its keyspace was dropped.
     */
    void disarm() {
        onBoth("SELECT drover.disarm_gate(?)");
        for (String epoch : home.column(
                "SELECT drover.set_transit_phase(id, 'filtered') FROM drover.transit WHERE id = ?", move.id())) {
            if (home.isTrue("(SELECT cut_over_at IS NOT NULL FROM drover.move WHERE id = ?)", move.id())) {
                publish(Long.parseLong(epoch));
            }
        }
    }

    void end() {
        onBoth("SELECT drover.drop_gate(?)");
        guardUniques();
        home.execute("SELECT drover.end_transit(?)", move.id());
    }

    /** Waits, with nobody waiting behind it, for the transactions that hold the gate now. */
    void awaitGateHolders(Side owner) {
        run.awaitListed(owner, "drover.gate_holders(?, ?::text[])", move.id(), "a transaction on the moving keys");
    }

    /** A shard may not have heard yet which rows the slots hold. */
    private void renewMapping() {
        for (Side side : run.sides()) {
            Patience.forLock(
                    run,
                    "a moment with no statement on a table that is to be split, on shard " + side.name(),
                    millis -> GuardedKeyspace.read(home, move.keyspaceId()).renew(side.session(), millis));
        }
    }

    private void createGate(Side side, Side peer) {
        side.session()
                .execute(
                        "SELECT drover.create_gate(?, ?, ?::int4multirange, ?)",
                        move.id(),
                        move.keyspaceId(),
                        move.slots(),
                        peer.name());
    }

    private void guardUniques() {
        for (Side side : run.sides()) {
            for (String table : side.session().column("SELECT drover.guarded_tables(?)::oid", move.keyspaceId())) {
                Patience.forLock(
                        run,
                        "a moment with no write to a table with a unique index or large values, on shard "
                                + side.name(),
                        millis -> side.session().execute("SELECT drover.guard_uniques(?::oid, ?)", table, millis));
            }
        }
    }

    private void onBoth(String sql) {
        run.sides().forEach(side -> side.session().execute(sql, move.id()));
    }

    private void publish(long epoch) {
        new Laggards(run).await();
        run.sides().forEach(side -> side.session().execute("SELECT drover.require_epoch(?)", epoch));
    }

    private void drain() {
        run.sides()
                .forEach(side -> run.awaitListed(
                        side, "drover.older_writers(?, ?::text[])", move.id(), "an older transaction on the keyspace"));
    }
}
