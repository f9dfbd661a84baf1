package dev.drover.router.commit;

import static dev.drover.router.commit.AdminConnections.query;
import static dev.drover.router.commit.AdminConnections.update;

import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads, makes, carries out and prunes the decisions of commits, as the router's own role. Each call blocks. */
final class Decisions {

    /** How long the row of a finished commit stays, for a router that lost its connection and asks what happened. */
    static final Duration KEPT_FOR = Duration.ofMinutes(2);

    private static final int PRUNE_BATCH_ROWS = 20_000;

    /** One of Drover's prepared transactions. */
    record Prepared(CommitName name, String role, String preparedAt) {}

    private final AdminConnections admin;

    Decisions(AdminConnections admin) {
        this.admin = admin;
    }

    /** Those that this router's role may settle. */
    List<Prepared> preparedOn(int shardId) throws SQLException {
        return admin
                .call(
                        shardId,
                        connection -> query(
                                connection,
                                row -> {
                                    String role = row.getString(2);
                                    String preparedAt = row.getString(3);
                                    return CommitName.parse(row.getString(1), shardId)
                                            .map(name -> new Prepared(name, role, preparedAt));
                                },
                                """
                        SELECT gid, coalesce(owner, ''), prepared::text FROM pg_prepared_xacts
                        WHERE database = current_database() AND drover.may_settle(split_part(gid, ':', 2))
                          AND (drover.session_is_admin() OR pg_has_role(session_user, owner, 'MEMBER')) ORDER BY gid"""))
                .stream()
                .flatMap(Optional::stream)
                .toList();
    }

    /** Names the transaction that the deciding backend is in now, if it is in any. */
    Optional<String> decidersTransaction(CommitName name) throws SQLException {
        String sql = "SELECT virtualtransaction FROM pg_locks WHERE pid = ? AND locktype = 'virtualxid'";
        return admin
                .call(
                        name.deciderId(),
                        connection -> query(connection, row -> row.getString(1), sql, name.deciderPid()))
                .stream()
                .findFirst();
    }

    /** Whether the commit happened. If nobody has decided yet, this decides against it. */
    boolean force(CommitName name) throws SQLException {
        String sql = "SELECT outcome FROM drover.force_decision(?) outcome WHERE outcome IS NOT NULL";
        return admin
                .call(name.deciderId(), connection -> query(connection, row -> row.getBoolean(1), sql, name.id()))
                .stream()
                .findAny()
                .orElseThrow(() -> new SQLException("the decision has just been pruned"));
    }

    /** Commits or rolls back the shard's part, unless that has been done. */
    void carryOut(CommitName name, int shardId, boolean commit) throws SQLException {
        admin.call(shardId, connection -> {
            String becomeOwner = "SELECT set_config('role', owner, false) FROM pg_prepared_xacts WHERE gid = ?";
            try {
                boolean waiting = !query(connection, row -> true, becomeOwner, name.on(shardId))
                        .isEmpty();
                return waiting ? update(connection, name.finishing(shardId, commit)) : 0;
            } catch (SQLException e) {
                if (SqlState.UNDEFINED_OBJECT.code().equals(e.getSQLState())) {
                    return 0;
                }
                throw e;
            } finally {
                resetRole(connection);
            }
        });
    }

    private static void resetRole(Connection connection) throws SQLException {
        try {
            update(connection, "RESET ROLE");
        } catch (SQLException stillTheOwner) {
            connection.close();
        }
    }

    /**
     * Deletes old rows of commits that no shard still has prepared. A row is inserted after all of its parts are
     * prepared, so that is safe for rows in a snapshot taken before any shard is asked.
     */
    void prune(int shardId) throws SQLException {
        String anyOld = "SELECT drover.old_decisions(" + KEPT_FOR.toSeconds() + ", '{}', 1)";
        if (admin.call(shardId, connection -> query(connection, row -> true, anyOld))
                .isEmpty()) {
            return;
        }
        try (Connection connection = admin.open(shardId)) {
            connection.setAutoCommit(false);
            connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            int deleted;
            do {
                query(connection, row -> true, anyOld);
                deleted = query(
                                connection,
                                row -> row.getInt(1),
                                "SELECT drover.prune_decisions(?, ?, ?)",
                                (int) KEPT_FOR.toSeconds(),
                                idsPreparedAnywhere(),
                                PRUNE_BATCH_ROWS)
                        .getFirst();
                connection.commit();
            } while (deleted == PRUNE_BATCH_ROWS);
        }
    }

    /** The list of shards is the catalog's, as this router's own may be old. One that can't be asked fails the call. */
    private String[] idsPreparedAnywhere() throws SQLException {
        List<String> ids = new ArrayList<>();
        for (int shardId :
                admin.call(Shard.HOME_ID, home -> query(home, row -> row.getInt(1), "SELECT id FROM drover.shards"))) {
            ids.addAll(
                    admin.call(
                            shardId,
                            shard -> query(
                                    shard,
                                    row -> row.getString(1),
                                    "SELECT split_part(gid, ':', 2) FROM pg_prepared_xacts WHERE database = current_database()")));
        }
        return ids.toArray(String[]::new);
    }
}
