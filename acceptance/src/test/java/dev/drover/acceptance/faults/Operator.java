package dev.drover.acceptance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.Set;

/** An admin who always has a move under way, takes some back, and now and then changes the schema and checks the data. */
final class Operator {
    private static final int SLOTS = 4096;
    private static final int ROUNDS_TO_A_CANCEL = 40;
    private static final int ROUNDS_TO_A_MIGRATION = 30;
    private static final int ROUNDS_TO_A_CHECK = 60;
    /** The move has gone on since it was looked at. */
    private static final Set<String> TOO_LATE = Set.of("55000", "55006");

    private static final List<String> MIGRATIONS = List.of(
            "CREATE INDEX IF NOT EXISTS by_batch ON parcel (batch)",
            "DROP INDEX IF EXISTS by_batch",
            "ALTER TABLE accounts ADD IF NOT EXISTS spare int",
            "ALTER TABLE accounts DROP IF EXISTS spare");

    private Operator() {}

    static void round(Connection router, Random random) throws SQLException {
        try {
            steerMoves(router, random);
        } catch (SQLException e) {
            if (!TOO_LATE.contains(String.valueOf(e.getSQLState()))) {
                throw e;
            }
        }
        if (random.nextInt(ROUNDS_TO_A_MIGRATION) == 0) {
            Sql.execute(router, MIGRATIONS.get(random.nextInt(MIGRATIONS.size())));
        }
        if (random.nextInt(ROUNDS_TO_A_CHECK) == 0) {
            Sql.execute(router, "SELECT drover.check()");
        }
        requireNoFindings(router);
    }

    static void requireNoFindings(Connection home) throws SQLException {
        assertThat(Sql.column(
                        home,
                        "SELECT DISTINCT ON (problem, object, shard) to_json(f) FROM drover.check_findings f LIMIT 3"))
                .as("what drover check found")
                .isEmpty();
        assertThat(
                        Sql.column(
                                home,
                                "SELECT concat_ws(' ', id, message, warnings) FROM drover.moves WHERE state = 'failed' OR step = 'held'"))
                .as("moves that failed")
                .isEmpty();
        assertThat(Sql.column(home, """
                SELECT keyspace FROM drover.slots GROUP BY keyspace_id, keyspace
                HAVING range_agg(int4range(first_slot, last_slot, '[]')) <> '{[0,4096)}' OR sum(last_slot - first_slot + 1) <> 4096"""))
                .as("two owners or none: keyspaces in the catalog")
                .isEmpty();
    }

    private static void steerMoves(Connection router, Random random) throws SQLException {
        boolean underWay = false;
        for (List<String> move :
                Sql.rows(router, "SELECT id, state, step FROM drover.moves WHERE finished_at IS NULL ORDER BY id")) {
            if (!move.get(1).equals("serving")) {
                underWay = true;
                if (random.nextInt(ROUNDS_TO_A_CANCEL) == 0) {
                    ask(router, "cancel", move.getFirst());
                }
            } else if (move.get(2).equals("rollback window") && random.nextInt(3) == 0) {
                ask(router, random.nextBoolean() ? "rollback" : "finish", move.getFirst());
            }
        }
        if (!underWay) {
            List<String> keyspaces = Sql.column(router, "SELECT DISTINCT keyspace_id FROM drover.slots ORDER BY 1");
            int width = random.nextInt(SLOTS / 8, SLOTS / 2);
            int first = random.nextInt(SLOTS - width);
            Sql.execute(
                    router,
                    "SELECT drover.start_move(%s, '{[%s,%s]}', 's%s', rollback_window => '%s')"
                            .formatted(
                                    keyspaces.get(random.nextInt(keyspaces.size())),
                                    first,
                                    first + width,
                                    1 + random.nextInt(Fleet.SHARDS),
                                    random.nextInt(3) == 0 ? "0" : "1 hour"));
        }
    }

    private static void ask(Connection router, String verb, String move) throws SQLException {
        Sql.execute(router, "SELECT drover." + verb + "_move(" + move + ")");
    }
}
