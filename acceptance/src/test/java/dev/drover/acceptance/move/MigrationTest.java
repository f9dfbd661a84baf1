package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.operations.move.PausePoint;
import java.util.List;
import org.junit.jupiter.api.Test;

/** DDL and TRUNCATE go through while a move is held still, and the move gives way. */
class MigrationTest extends OnMoves {
    private static final String AGAIN = "The copy was started again";

    private long during(PausePoint point, String table, String... statements) throws Exception {
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(point)) {
            move = moves.start(table, Moves.OF_S2, "s3", NO_WINDOW);
            pause.await();
            moves.router().execute(statements);
        }
        moves.await(move, "done");
        return move;
    }

    @Test
    void aBackfilledColumnBecomesNotNullThoughItsCopiesLag() throws Exception {
        createTable("filled", "");
        long move = during(
                PausePoint.COPIED,
                "filled",
                "BEGIN",
                "ALTER TABLE filled ADD w bigint",
                "UPDATE filled SET w = v",
                "ALTER TABLE filled ALTER w SET NOT NULL",
                "COMMIT");
        assertThat(moves.show(move, "warnings")).contains(AGAIN);
        assertThat(moves.router().value("SELECT sum(w) FROM filled")).isEqualTo("5050");
    }

    @Test
    void truncateAfterVerificationLeavesNoRowBehind() throws Exception {
        createTable("emptied", "");
        during(
                PausePoint.VERIFIED,
                "emptied",
                "INSERT INTO emptied SELECT generate_series(101, 200)",
                "TRUNCATE emptied",
                "INSERT INTO emptied SELECT k, 1 FROM generate_series(1, 30) k");
        assertThat(moves.router().value("SELECT (count(*), sum(v))::text FROM emptied"))
                .isEqualTo("(30,30)");
    }

    @Test
    void aNewTableMovesTooAndUpdatesOutliveThePrimaryKey() throws Exception {
        createTable("older", "");
        during(
                PausePoint.VERIFIED,
                "older",
                "CREATE TABLE newer (k int PRIMARY KEY)",
                "SELECT create_distributed_table('newer', 'k', colocate_with => 'older')",
                "INSERT INTO newer SELECT generate_series(1, 100)",
                "ALTER TABLE older DROP CONSTRAINT older_pkey",
                "UPDATE older SET v = v + 1");
        assertThat(moves.router().value("SELECT sum(v) FROM older JOIN newer USING (k)"))
                .isEqualTo("5150");
    }

    @Test
    void aFirstMoveTakesInWhatIsAddedAfterItsChecks() throws Exception {
        moves.router()
                .execute(
                        "CREATE TABLE adopted (k bigint PRIMARY KEY)",
                        "INSERT INTO adopted SELECT generate_series(1, 100)",
                        "SELECT create_distributed_table('adopted', 'k', colocate_with => 'none')");
        during(PausePoint.CHECKED, "adopted", "ALTER TABLE adopted ADD id bigserial, ADD email text UNIQUE");
        moves.router().execute("INSERT INTO adopted (k) SELECT generate_series(101, 200)");
        assertThat(moves.router().value("SELECT count(DISTINCT id) FROM adopted"))
                .isEqualTo("200");
        moves.router().execute("UPDATE adopted SET email = 'a' WHERE k = " + moves.keyOn("adopted", "s1"));
        String elsewhere = "UPDATE adopted SET email = 'a' WHERE k = " + moves.keyOn("adopted", "s3");
        assertThatThrownBy(() -> moves.router().execute(elsewhere)).hasMessageContaining("duplicate key");
    }

    /** As pg_partman does, which knows of no router. */
    @Test
    void aPartitionThatWasMadeDirectlyStopsTheMoveUntilItIsGuarded() throws Exception {
        moves.router()
                .execute(
                        "CREATE TABLE readings (k bigint, day int, PRIMARY KEY (k, day)) PARTITION BY LIST (day)",
                        "CREATE TABLE monday PARTITION OF readings FOR VALUES IN (1)",
                        "INSERT INTO readings SELECT generate_series(1, 100), 1",
                        "SELECT create_distributed_table('readings', 'k', colocate_with => 'none')");
        String create = "CREATE TABLE tuesday PARTITION OF readings FOR VALUES IN (2)";
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.VERIFIED)) {
            move = moves.start("readings", Moves.OF_S2, "s3");
            pause.await();
            moves.home().execute(create, "INSERT INTO readings SELECT generate_series(1, 100), 2");
        }
        moves.await(move, "failed");
        String mend = "ALTER TABLE public.tuesday OWNER TO admin";
        assertThat(moves.show(move, "error_detail")).contains(mend);
        moves.shard("s2").execute(create);
        moves.shard("s3").execute(create);
        moves.router().execute(mend);
        moves.await(moves.start("readings", Moves.OF_S2, "s3", NO_WINDOW), "done");
        assertThat(moves.router().value("SELECT count(*) FROM readings")).isEqualTo("200");
        assertThat(moves.shard("s3").column("TABLE tuesday")).isNotEmpty();
    }

    @Test
    void theKeyCanBeWidened() throws Exception {
        moves.router()
                .execute(
                        "CREATE TABLE narrow (k int PRIMARY KEY)",
                        "SELECT create_distributed_table('narrow', 'k', colocate_with => 'none')",
                        "INSERT INTO narrow SELECT generate_series(1, 100)");
        during(PausePoint.FOLLOWING, "narrow", "ALTER TABLE narrow ALTER k TYPE bigint");
        assertThat(moves.router().value("SELECT sum(k) FROM narrow")).isEqualTo("5050");
    }

    @Test
    void anIndexIsBuiltConcurrentlyThoughTheCopyHoldsASnapshot() throws Exception {
        createTable("indexed", "");
        long move = during(PausePoint.SNAPSHOT_TAKEN, "indexed", "CREATE INDEX CONCURRENTLY ON indexed (v)");
        assertThat(moves.show(move, "warnings")).contains("to let DDL on shard s2 go first");
        assertThat(moves.router().value("SELECT sum(v) FROM indexed")).isEqualTo("5050");
    }

    @Test
    void aChangedTableEndsTheWindowWithANoticeAndAHoldKeepsItsCopies() throws Exception {
        createTable("kept", "");
        long move = moves.start("kept", Moves.OF_S2, "s3", "hold_cleanup => true");
        moves.await(move, "rollback window");
        moves.router().execute("CREATE INDEX ON kept (v)", "ALTER TABLE kept ADD w int");
        moves.ask("hold", move);
        moves.await(move, "held");
        assertThat(moves.show(move, "warnings")).contains("can no longer be rolled back, because a table was altered");

        Await.until(() -> moves.shard("s2").column("SELECT subname FROM pg_subscription"), List.of());
        String notNull = "ALTER TABLE kept ALTER w SET NOT NULL";
        moves.router().execute("UPDATE kept SET w = 1");
        assertThatThrownBy(() -> moves.router().execute(notNull)).hasMessageContaining("release_move(" + move + ")");
        moves.ask("release", move);
        moves.router().execute(notNull);
        moves.await(move, "done");
        assertThat(moves.router().value("SELECT sum(w) FROM kept")).isEqualTo("100");
    }

    @Test
    void aMoveEndsWhenItsLastTableIsDropped() throws Exception {
        createTable("dropped", "");
        long move;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.ARMED)) {
            move = moves.start("dropped", Moves.OF_S2, "s3");
            pause.await();
            moves.router().execute("DROP TABLE dropped");
        }
        moves.await(move, "failed");
    }
}
