package dev.drover.acceptance.harness;

import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/**
 * A move whose steps a test takes one by one, through the calls that transit.sql lists. Nothing streams: the other
 * shard's rows are a copy from the start, and a second one made while the gate is closed. So they are as stale as can be.
 */
public final class HandMove {
    /** Above the ids of real moves. */
    private static final AtomicLong IDS = new AtomicLong(1_000_000);

    private final TestCluster cluster;
    private final long id = IDS.incrementAndGet();
    private final String keyspace;
    private final String slots;
    private final Map<Endpoint, Connection> connections = new HashMap<>();
    private int owner;
    private int other;
    private String closing = "0";

    private HandMove(TestCluster cluster, String keyspace, String slots, int from, int to) {
        this.cluster = cluster;
        this.keyspace = keyspace;
        this.slots = "'" + slots + "'";
        owner = from;
        other = to;
    }

    /** Begins to move slots, written as an int4multirange, between the shards with these indexes. */
    public static HandMove start(TestCluster cluster, String table, String slots, int from, int to) throws Exception {
        String keyspace = Objects.requireNonNull(cluster.shard(0)
                .value("SELECT keyspace_id FROM drover.tables WHERE table_name = '" + table + "'::regclass"));
        HandMove move = new HandMove(cluster, keyspace, slots, from, to);
        move.publish("begin_transit(%s, %s, %s, %s, %s)".formatted(move.id, keyspace, move.slots, from, to));
        for (int shard : List.of(from, to)) {
            move.value(
                    cluster.shard(shard),
                    "drover.create_gate(%s, %s, %s, 's%s')"
                            .formatted(move.id, keyspace, move.slots, from + to - shard + 1));
        }
        move.drain();
        move.guardUniques();
        move.copy();
        return move;
    }

    /** Begins to move the slot of one key to the next shard. */
    public static HandMove start(TestCluster cluster, String table, long key, int shardCount) throws Exception {
        List<String> place = cluster.shard(0)
                .rows("SELECT * FROM drover.locate('" + table + "', " + key + ")")
                .getFirst();
        int from = Integer.parseInt(place.get(1).substring(1)) - 1;
        return start(cluster, table, "{[" + place.get(0) + "," + place.get(0) + "]}", from, (from + 1) % shardCount);
    }

    /** Leaves moves under way in every phase, in a keyspace that is spread evenly over three shards. */
    public static void holdEveryPhase(TestCluster cluster, String table) throws Exception {
        HandMove unrecorded = start(cluster, table, "{[0,700)}", 0, 1).arm().cutOver();
        unrecorded.value(unrecorded.other(), "drover.disarm_gate(" + unrecorded.id + ")");
        start(cluster, table, "{[1400,1800),[2000,2300)}", 1, 2);
        start(cluster, table, "{[2300,2700)}", 1, 0).arm();
        start(cluster, table, "{[3000,3700)}", 2, 0).arm().cutOver().settle();
        start(cluster, table, "{[3300,3700)}", 0, 1).arm().cutOver().settle();
    }

    public long id() {
        return id;
    }

    public int ownerIndex() {
        return owner;
    }

    public Endpoint owner() {
        return cluster.shard(owner);
    }

    public Endpoint other() {
        return cluster.shard(other);
    }

    public HandMove arm() throws Exception {
        armWithoutDraining();
        drain();
        return this;
    }

    public void armWithoutDraining() throws Exception {
        onBoth("arm_gate(" + id + ")");
        publish("set_transit_phase(" + id + ", 'gated')");
    }

    public HandMove close() throws Exception {
        return close(30_000);
    }

    public HandMove close(int waitMillis) throws Exception {
        closing = value(owner(), "drover.close_gate(" + id + ", " + waitMillis + ")");
        copy();
        return this;
    }

    public HandMove reopen() throws SQLException {
        value(owner(), "drover.reopen_gate(" + id + ", " + closing + ")");
        return this;
    }

    /** Whether the decision was made. From then on {@link #owner} is the new owner. */
    public boolean handOver() throws SQLException {
        boolean decided =
                value(owner(), "drover.hand_over(" + id + ", " + closing + ")").equals("t");
        if (decided) {
            int former = owner;
            owner = other;
            other = former;
        }
        return decided;
    }

    public HandMove open() throws SQLException {
        value(owner(), "drover.open_gate(" + id + ", " + closing + ")");
        return this;
    }

    /** Changes the owner at the gates, and leaves the catalog behind. */
    public HandMove cutOver() throws Exception {
        close().handOver();
        return open();
    }

    /** Records the owner and disarms. The other shard keeps its rows. */
    public HandMove settle() throws Exception {
        value(cluster.shard(0), "drover.set_transit_owner(" + id + ", " + owner + ")");
        onBoth("disarm_gate(" + id + ")");
        publish("set_transit_phase(" + id + ", 'filtered')");
        return this;
    }

    public void end() throws Exception {
        for (String table : tables()) {
            Sql.execute(to(other()), "DELETE FROM ONLY " + table + " WHERE " + inSlots(table));
        }
        onBoth("drop_gate(" + id + ")");
        guardUniques();
        value(cluster.shard(0), "drover.end_transit(" + id + ")");
        for (Connection connection : connections.values()) {
            connection.close();
        }
    }

    /** Waits for the transactions that may have an older guard. */
    public void drain() throws Exception {
        for (Endpoint shard : List.of(owner(), other())) {
            String older = value(shard, "drover.older_writers(" + id + ")");
            Await.until(() -> value(shard, "drover.older_writers(" + id + ", '" + older + "')"), "{}");
        }
    }

    private void guardUniques() throws Exception {
        for (Endpoint shard : List.of(owner(), other())) {
            value(shard, "count(drover.guard_uniques(t)) FROM drover.guarded_tables(" + keyspace + ") t");
        }
    }

    private void publish(String call) throws Exception {
        String epoch = value(cluster.shard(0), "drover." + call);
        Await.until(() -> value(cluster.shard(0), "drover.transit_is_known(" + id + ")"), "t");
        onBoth("require_epoch(" + epoch + ")");
    }

    private void copy() throws SQLException, IOException {
        Connection from = to(owner());
        Connection to = to(other());
        Sql.execute(to, "BEGIN");
        for (String table : tables()) {
            String columns = Sql.value(from, "SELECT drover.copied_columns('" + table + "')");
            String wanted = inSlots(table);
            StringWriter rows = new StringWriter();
            copier(from)
                    .copyOut(
                            "COPY (SELECT " + columns + " FROM ONLY " + table + " WHERE " + wanted + ") TO STDOUT",
                            rows);
            Sql.execute(to, "DELETE FROM ONLY " + table + " WHERE " + wanted);
            copier(to).copyIn("COPY " + table + " FROM STDIN", new StringReader(rows.toString()));
        }
        Sql.execute(to, "COMMIT");
    }

    private List<String> tables() throws SQLException {
        return Sql.column(
                to(owner()),
                "SELECT t FROM drover.guarded_tables(" + keyspace
                        + ") t JOIN pg_class c ON c.oid = t WHERE relkind = 'r'");
    }

    private String inSlots(String table) throws SQLException {
        return value(owner(), "drover.rows_in('" + table + "', " + slots + ")");
    }

    private void onBoth(String call) throws SQLException {
        value(owner(), "drover." + call);
        value(other(), "drover." + call);
    }

    private static CopyManager copier(Connection connection) throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }

    private Connection to(Endpoint shard) throws SQLException {
        Connection known = connections.get(shard);
        if (known != null && known.isValid(0)) {
            return known;
        }
        Connection connection = shard.connect();
        Sql.execute(connection, "SET session_replication_role = replica");
        connections.put(shard, connection);
        return connection;
    }

    private String value(Endpoint shard, String selected) throws SQLException {
        return Objects.requireNonNullElse(Sql.value(to(shard), "SELECT " + selected), "");
    }
}
