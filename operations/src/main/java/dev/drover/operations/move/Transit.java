package dev.drover.operations.move;

import dev.drover.router.catalog.AdminSession;
import java.util.concurrent.atomic.AtomicReference;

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

    /** Afterwards every router knows the owner. The transit is gone already if its keyspace was dropped. */
    void disarm() {
        onBoth("SELECT drover.disarm_gate(?)");
        home.column("SELECT drover.set_transit_phase(id, 'filtered') FROM drover.transit WHERE id = ?", move.id())
                .forEach(epoch -> publish(Long.parseLong(epoch)));
    }

    void end() {
        onBoth("SELECT drover.drop_gate(?)");
        guardUniques();
        home.execute("SELECT drover.end_transit(?)", move.id());
    }

    /** Waits, with nobody waiting behind it, for the transactions that hold the gate now. */
    void awaitGateHolders(Side owner) {
        awaitListed(owner, "drover.gate_holders", "a transaction on the moving keys");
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
                        "a moment with no write to a table with a unique index, on shard " + side.name(),
                        millis -> side.session().execute("SELECT drover.guard_uniques(?::oid, ?)", table, millis));
            }
        }
    }

    private void onBoth(String sql) {
        run.sides().forEach(side -> side.session().execute(sql, move.id()));
    }

    private void publish(long epoch) {
        run.await(
                "routers to end their older statements on the keyspace",
                () -> home.isTrue("drover.transit_is_known(?)", move.id()));
        run.sides().forEach(side -> side.session().execute("SELECT drover.require_epoch(?)", epoch));
    }

    private void drain() {
        run.sides().forEach(side -> awaitListed(side, "drover.older_writers", "an older transaction on the keyspace"));
    }

    private void awaitListed(Side side, String function, String what) {
        String sql = "SELECT " + function + "(?, ?::text[])";
        AtomicReference<String> left = new AtomicReference<>(side.session().value(sql, move.id(), null));
        run.await(
                what + " to end on shard " + side.name() + "; see pg_stat_activity and pg_prepared_xacts there",
                () -> "{}".equals(left.get())
                        || "{}"
                                .equals(left.updateAndGet(
                                        earlier -> side.session().value(sql, move.id(), earlier))));
    }
}
