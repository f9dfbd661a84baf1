package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.Changes;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.BlockingExecution;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What one transaction has done to the schema so far, and how the cluster looks to it as a result. */
final class PendingChange {
    private static final Logger LOG = LoggerFactory.getLogger(PendingChange.class);

    private final Catalog catalog;
    private final ClusterState initial;
    private final Announcements announcements;
    private final Keyspaces keyspaces;
    private volatile ClusterState state;
    /** The router's state when the transaction's own was last read. */
    private volatile ClusterState basis;

    private String transactionId = "";
    private RunningMoves moves = RunningMoves.NONE;
    private volatile List<OnlineIndex> onlineIndexes = List.of();
    private Changes changes = Changes.NONE;
    private Map<Integer, Long> settled = Map.of();
    private boolean changedInTransaction;
    private boolean changedOutsideTransaction;

    private record Turn(String transactionId, List<Integer> shardIds) {}

    PendingChange(Catalog catalog, ClusterState state) {
        this.catalog = catalog;
        this.state = state;
        initial = state;
        basis = state;
        announcements = new Announcements(catalog);
        keyspaces = new Keyspaces(catalog);
    }

    Catalog catalog() {
        return catalog;
    }

    ClusterState state() {
        return state;
    }

    Keyspaces keyspaces() {
        return keyspaces;
    }

    String transactionId() {
        return transactionId;
    }

    RunningMoves moves() {
        return moves;
    }

    List<OnlineIndex> onlineIndexes() {
        return onlineIndexes;
    }

    void findMoves(Shards shards) {
        moves = RunningMoves.find(shards);
    }

    /** Routers must then hear of it even if the transaction rolls back. */
    void noteChangeOutsideTransaction() {
        changedOutsideTransaction = true;
        changes = Changes.ANY;
    }

    boolean isStale() {
        return !catalog.current().schema().equals(basis.schema());
    }

    void reread(BlockingExecution execution) {
        settled = Map.of();
        reread(execution, Changes.ANY);
    }

    private void reread(BlockingExecution execution, Changes own) {
        ClusterState latest = catalog.current();
        Changes unread = latest.schema().equals(basis.schema()) ? own : Changes.ANY;
        basis = latest;
        state = changedInTransaction ? state.asSeenBy(shards(execution)::on, unread) : basis;
    }

    void beforeCommit(BlockingExecution execution) {
        if (changedInTransaction) {
            Shards shards = shards(execution);
            shards.call(List.of(shards.home()), "drover.check_tables(drover.touched(), true)");
            announcements.requireSafeToCommit(state.schema());
        }
    }

    void finished(boolean committed) {
        try {
            if ((committed && changedInTransaction) || changedOutsideTransaction || !announcements.isEmpty()) {
                catalog.epochs().publish(changes, announcements.epochs());
            }
            keyspaces.forgetUnused(initial, committed ? state : initial);
        } catch (SqlError e) {
            LOG.warn("Can't publish a change of schema, so routers will find it by polling: {}", e.getMessage());
        }
    }

    Shards shards(BlockingExecution execution) {
        return new Shards(execution, () -> state.map());
    }

    /** Waits for any change to the set of shards, and keeps the next one off until the transaction ends. */
    void begin(Shards shards, boolean isDdl) {
        Turn turn = shards.atHome().read("drover.begin_schema_change(" + isDdl + ")", Turn.class);
        transactionId = turn.transactionId();
        moves = isDdl ? RunningMoves.find(shards) : RunningMoves.NONE;
        followShards(shards, turn);
    }

    private void followShards(Shards shards, Turn turn) {
        if (!turn.shardIds().equals(shards.all().stream().map(Shard::id).toList())) {
            state = catalog.refresh();
            reread(shards.execution());
        }
    }

    /** No lock spans a statement outside a transaction, so this makes a shard that is being added copy the schema anew. */
    void takeTurnAlone(Shards shards) {
        followShards(shards, shards.aloneOn(shards.home()).read("drover.begin_schema_change(true)", Turn.class));
    }

    /** While there is one shard, every plan sends its statement there as it came. */
    void announce(Shards shards, List<Integer> relations) {
        if (!shards.others().isEmpty()) {
            announcements.announce(transactionId, relations);
        }
    }

    void startOnlineIndexes(Shards shards, PlacedTable table) {
        if (!OnlineIndex.unfinished(shards, table).isEmpty()) {
            OnlineIndex.awaitGap(shards, table);
            begin(shards, true);
            announce(shards, List.of(table.oid()));
            changedInTransaction = true;
            changes = Changes.ANY;
            onlineIndexes = OnlineIndex.start(shards, table);
            reread(shards.execution());
        }
    }

    void settle(Shards shards, boolean rowsRewritten) {
        settle(shards, new Extent.Anything(), rowsRewritten);
    }

    void settle(Shards shards, Extent extent, boolean rowsRewritten) {
        changedInTransaction = true;
        moves.afterChange(shards);
        List<PlacedTable> tables = Settlement.settle(shards, extent, settled, rowsRewritten);
        List<Integer> newIndexes = Enforcement.follow(shards, tables, true, !(extent instanceof Extent.Additions));
        Changes locked = Changes.read(shards.atHome(), "drover.changed_objects()");
        Changes own = extent.changes(locked);
        changes = changes.plus(own);
        reread(shards.execution(), own);
        settled = locked.equals(Changes.ANY) ? Map.of() : state.relationVersions(locked);
        Enforcement.fill(shards, newIndexes);
    }
}
