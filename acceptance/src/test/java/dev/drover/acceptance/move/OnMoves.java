package dev.drover.acceptance.move;

import java.sql.SQLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** One cluster for a class's tests, none of which may leave anything of a move behind. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class OnMoves {
    static final String NO_WINDOW = "rollback_window => '0'";

    Moves moves;

    @BeforeAll
    void startCluster() throws Exception {
        moves = new Moves();
    }

    @AfterEach
    void nothingIsLeft() throws Exception {
        try {
            moves.assertNothingIsLeft();
        } finally {
            moves.endAll();
        }
    }

    @AfterAll
    void stopCluster() throws Exception {
        moves.close();
    }

    /** A table in a keyspace of its own, spread evenly, with v = k for k from 1 to 100. */
    void createTable(String name, String more) throws SQLException {
        moves.router()
                .execute(
                        "CREATE TABLE " + name + " (k bigint PRIMARY KEY, v bigint" + more + ")",
                        "SELECT create_distributed_table('" + name + "', 'k', colocate_with => 'none')",
                        "INSERT INTO " + name + " SELECT k, k FROM generate_series(1, 100) k");
    }
}
