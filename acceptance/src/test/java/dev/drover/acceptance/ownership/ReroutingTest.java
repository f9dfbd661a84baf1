package dev.drover.acceptance.ownership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.WireClient;
import java.io.StringReader;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** What clients of a router see while slots change hands. The catalog hears of a cutover only at {@code settle}. */
class ReroutingTest extends Accounts {
    @Test
    void writesOfEveryKindWaitAtAClosedGateAndFollowTheSlot() throws Exception {
        router.execute(
                "CREATE PROCEDURE pay(key bigint) LANGUAGE sql AS 'UPDATE accounts SET balance = balance + 1 WHERE k = key'");
        HandMove move = move(1).arm().close();
        long neighbour = keyOn(move.ownerIndex(), 50);
        try (Connection begun = begin(
                        router,
                        "READ COMMITTED",
                        "SAVEPOINT s",
                        "INSERT INTO notes (k, n) VALUES (" + neighbour + ", 1)");
                Connection loader = cluster.router(1).connect();
                Connection alone = router.connect();
                Connection spread = cluster.router(1).connect();
                Connection caller = router.connect();
                WireClient pipeline = WireClient.connect(router)) {
            for (long key : new long[] {neighbour, neighbour, 1, neighbour}) {
                pipeline.parse("", credit(key)).bind("", "").execute("");
            }
            pipeline.sync().send();
            List<Future<?>> waiting = List.of(
                    meanwhile(() -> run(begun, credit(1), "COMMIT")),
                    meanwhile(() -> run(alone, credit(1))),
                    meanwhile(() -> run(caller, "CALL pay(1)")),
                    meanwhile(() -> run(spread, "INSERT INTO notes (k, n) SELECT k, 1 FROM generate_series(1, 9) k")),
                    meanwhile(() -> loader.unwrap(PGConnection.class)
                            .getCopyAPI()
                            .copyIn("COPY notes (k, n) FROM STDIN", new StringReader("1\t1\n2\t1\n"))));
            awaitAtGate(move.owner(), 6);
            router.execute("INSERT INTO notes (k, n) VALUES (" + neighbour + ", 1)");
            assertThat(router.value(balance(1))).as("reads don't wait").isEqualTo("100");
            move.handOver();
            awaitAtGate(move.owner(), 6);
            move.open();
            for (Future<?> each : waiting) {
                each.get();
            }
            assertThat(pipeline.transcript()).noneMatch(message -> message.startsWith("E"));
        }
        assertThat(move.owner().value(balance(1))).isEqualTo("104");
        assertThat(router.value("SELECT count(*) FROM notes WHERE n = 1")).isEqualTo("13");
        move.settle().end();
    }

    @Test
    void codeThatCommitsHoldsTheGateFromItsStartToItsEnd() throws Exception {
        router.execute("""
                CREATE PROCEDURE pay_twice(key bigint, divisor int) LANGUAGE plpgsql AS $$
                BEGIN
                    UPDATE accounts SET balance = balance + 1 WHERE k = key;
                    COMMIT;
                    PERFORM FROM notes WHERE k = key;
                    UPDATE accounts SET balance = balance + 1 / divisor WHERE k = key;
                END $$""");
        HandMove move = move(11).arm();
        Endpoint source = move.owner();
        String holders = "SELECT drover.gate_holders(" + move.id() + ", NULL)";
        try (Connection client = router.connect()) {
            Future<?> call;
            try (Connection blocker = begin(source, "READ COMMITTED", "LOCK notes")) {
                call = meanwhile(() -> run(client, "CALL pay_twice(11, 1)"));
                Await.until(() -> source.value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "1");
                fails("55P03", () -> move.close(5));
                Sql.execute(blocker, "COMMIT");
            }
            call.get();
            Await.until(() -> source.value(holders), "{}");
            fails("22012", client, "CALL pay_twice(11, 0)");
            Await.until(() -> source.value(holders), "{}");

            move.close();
            call = meanwhile(() -> run(client, "CALL pay_twice(11, 1)"));
            Await.until(() -> source.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "1");
            move.handOver();
            move.open();
            call.get();
        }
        assertThat(move.owner().value(balance(11))).isEqualTo("105");
        move.settle().end();
    }

    @Test
    void writesGoOnAtTheSourceIfTheGateReopens() throws Exception {
        HandMove move = move(2).arm().close();
        try (Connection client = router.connect()) {
            Sql.execute(client, "SET lock_timeout = 1");
            fails("55P03", client, credit(2));
            Future<?> write = meanwhile(() -> run(client, "RESET lock_timeout", credit(2)));
            awaitAtGate(move.owner(), 1);
            move.reopen();
            write.get();
        }
        move.settle().end();
        assertThat(router.value(balance(2))).isEqualTo("101");
    }

    @Test
    void rowLocksAndUpdatesOfNoRowHoldTheGateAndPlainReadsDoNot() throws Exception {
        HandMove move = move(3).arm();
        for (String claim :
                List.of(balance(3) + " FOR UPDATE", credit(3) + " AND balance < 0", "SELECT FROM accounts FOR SHARE")) {
            try (Connection client = begin(router, "READ COMMITTED", claim)) {
                fails("55P03", () -> move.close(5));
                Sql.execute(client, "COMMIT");
            }
        }
        try (Connection reader =
                begin(router, "READ COMMITTED", balance(3), "DECLARE c CURSOR FOR SELECT k FROM accounts")) {
            move.cutOver();
            move.owner().execute(credit(3));
            assertThat(Sql.value(reader, balance(3))).isEqualTo("101");
            move.settle().end();
            assertThat(Sql.column(reader, "FETCH ALL c"))
                    .doesNotHaveDuplicates()
                    .contains("3");
        }
    }

    @Test
    void pipelinedReadsFindTheNewOwner() throws Exception {
        try (Connection client = router.connect()) {
            HandMove move = move(4).arm();
            for (int i = 0; i < 50; i++) {
                Sql.execute(client, balance(4), "SELECT sum(balance) FROM accounts WHERE k IN (4, 40, 41, 42)");
            }
            move.cutOver().owner().execute(credit(4));
            assertThat(Sql.value(client, "SELECT sum(balance) FROM accounts WHERE k IN (4, 40, 41, 42)"))
                    .isEqualTo("401");
            assertThat(cluster.router(1).value(balance(4))).isEqualTo("101");
            move.settle().end();
        }
    }

    @Test
    void aReadOfSeveralShardsStartsOverIfTheSlotLeavesBeforeItsSnapshots() throws Exception {
        String sum = "SELECT sum(balance) FROM accounts WHERE k + 0 IN (5, 43)";
        HandMove move = move(5).arm();
        Endpoint bystander = cluster.shard((move.ownerIndex() + 2) % SHARDS);
        router.value(sum);
        try (Connection commit =
                begin(bystander, "READ COMMITTED", "LOCK drover.commit_barrier IN ROW EXCLUSIVE MODE")) {
            Future<String> read = meanwhile(() -> router.value(sum));
            Await.until(() -> bystander.value("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted"), "t");
            move.cutOver().owner().execute(credit(5));
            Sql.execute(commit, "COMMIT");
            assertThat(read.get()).isEqualTo("201");
        }
        move.settle().end();
    }

    @Test
    void repeatableReadKeepsItsMapAndCannotWriteAMovedSlot() throws Exception {
        String scan = "SELECT count(*), sum(balance) FROM accounts WHERE k + 0 IN (6, 44)";
        try (Connection before = begin(router, "REPEATABLE READ", "SELECT 1");
                Connection scoped = begin(
                        router,
                        "REPEATABLE READ",
                        "SET LOCAL drover.keyspace = accounts",
                        "SET LOCAL drover.key = 6",
                        balance(6))) {
            HandMove move = move(6).arm().close();
            move.handOver();
            try (Connection between = begin(router, "REPEATABLE READ", "SELECT 1")) {
                move.open();
                router.execute(credit(6));
                try (Connection after = begin(cluster.router(1), "REPEATABLE READ", credit(6))) {
                    assertThat(Sql.rows(after, scan)).containsExactly(List.of("2", "202"));
                    Sql.execute(after, "COMMIT");
                }
                fails("40001", () -> run(between, "SAVEPOINT s", balance(6) + " FOR UPDATE"));
                Sql.execute(between, "ROLLBACK TO s");
                move.settle().end();
                for (Connection old : List.of(before, between)) {
                    assertThat(Sql.rows(old, scan)).containsExactly(List.of("2", "200"));
                    assertThat(Sql.value(old, balance(6))).isEqualTo("100");
                    Sql.execute(old, "INSERT INTO notes (k) VALUES (44)");
                    fails("40001", old, "INSERT INTO notes (k) VALUES (6)");
                }
                assertThat(Sql.value(scoped, "SELECT balance FROM accounts")).isEqualTo("100");
                fails("40001", scoped, credit(6));
            }
        }
    }

    @Test
    void aTransactionThatRanDdlStillFollowsMoves() throws Exception {
        try (Connection migration = begin(router, "READ COMMITTED", "CREATE TABLE scratch (n int)")) {
            move(7).arm().cutOver().settle().end();
            Sql.execute(migration, credit(7));
            assertThat(Sql.value(migration, balance(7))).isEqualTo("101");
        }
    }

    @Test
    void aReroutedStatementHasItsTransactionsTime() throws Exception {
        HandMove move = move(10).arm();
        String time = "SELECT now() FROM accounts WHERE k = 10";
        try (Connection client = begin(
                router, "READ COMMITTED", "INSERT INTO notes (k) VALUES (" + keyOn(move.ownerIndex(), 50) + ")")) {
            String before = Sql.value(client, time);
            move.cutOver();
            assertThat(Sql.value(client, time)).isEqualTo(before);
        }
        move.settle().end();
    }

    @Test
    void aPhaseIsNotKnownUntilOlderStatementsHaveEnded() throws Exception {
        Endpoint shard = cluster.shard(0);
        try (Connection blocker = begin(shard, "READ COMMITTED", "LOCK notes")) {
            Future<String> scan = meanwhile(() -> router.value("SELECT count(*) FROM notes"));
            Await.until(() -> shard.value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "1");
            String epoch = shard.value(
                    "SELECT drover.begin_transit(1, (SELECT min(id) FROM drover.keyspace), '{[0,1)}', 0, 1)");
            Await.until(() -> shard.value("SELECT count(*) FROM drover.routers WHERE epoch >= " + epoch), "2");
            assertThat(shard.value("SELECT drover.transit_is_known(1)")).isEqualTo("f");
            Sql.execute(blocker, "COMMIT");
            scan.get();
            Await.until(() -> shard.value("SELECT drover.transit_is_known(1)"), "t");
            shard.execute("SELECT drover.end_transit(1)");
        }
    }

    @Test
    void withTheHomeShardDownRoutersFindTheNewOwner() throws Exception {
        long fromHome = keyOn(0, 60);
        long between = keyOn(1, 60);
        long toHome = keyOn(2, 85);
        List<HandMove> moves = List.of(
                move(fromHome).arm().cutOver(),
                move(between).arm().cutOver(),
                move(toHome).arm().cutOver());
        try (Connection client = router.connect()) {
            Sql.execute(client, balance(keyOn(2, 60)), "SELECT 1");
            cluster.server(0).stop();
            try {
                Sql.execute(client, credit(fromHome), credit(between));
                assertThat(Sql.value(client, balance(fromHome))).isEqualTo("101");
                Sql.execute(client, "SET drover.partial_results = on");
                assertThat(Sql.column(client, "SELECT k FROM accounts"))
                        .contains(String.valueOf(fromHome), String.valueOf(between))
                        .doesNotContain(String.valueOf(toHome));
            } finally {
                cluster.server(0).start();
            }
        }
        for (HandMove move : moves) {
            move.settle().end();
        }
    }

    @Test
    void aRowEntersAMovingSlotByInsertAndKeepsItsLargeValues() throws Exception {
        HandMove move = move(8);
        long neighbour = keyOn(move.ownerIndex(), 70);
        router.execute("INSERT INTO notes (k, n, body) VALUES (" + neighbour + ", 8, repeat('x', 9000))");
        String rekey = "UPDATE notes SET k = 8 WHERE n = 8 AND k = " + neighbour;
        fails("0A000", move.owner(), rekey);
        assertThat(router.value(rekey + " RETURNING length(body)")).isEqualTo("9000");
        assertThat(router.value("UPDATE notes SET k = 8 WHERE n = 8 RETURNING k"))
                .isEqualTo("8");
        move.arm().cutOver();
        assertThat(router.value("UPDATE notes SET k = " + neighbour + " WHERE n = 8 AND k = 8 RETURNING length(body)"))
                .isEqualTo("9000");
        move.settle().end();
        assertThat(router.column("SELECT k FROM notes WHERE n = 8")).containsExactly(String.valueOf(neighbour));
    }

    @Test
    void foreignKeysToReferenceTablesLeaveCopiesAlone() throws Exception {
        long key = keyOn(0, 80);
        router.execute(
                "INSERT INTO plans VALUES (1), (2), (3), (4), (5)",
                "INSERT INTO notes (k, n, plan, fallback) VALUES (%1$s, 90, 1, 2), (%1$s, 91, 3, 4), (%1$s, 92, 5, 5)"
                        .formatted(key));
        String stored = "SELECT notes::text FROM notes WHERE n >= 90 ORDER BY n";
        HandMove move = move(key);
        List<String> copies = move.other().column(stored);
        router.execute("DELETE FROM plans WHERE plan = 1", "DELETE FROM plans WHERE plan = 2");
        assertThat(move.other().column(stored)).isEqualTo(copies);

        move.arm().cutOver().settle();
        copies = move.other().column(stored);
        fails("23503", router, "DELETE FROM plans WHERE plan = 4");
        begin(
                        router,
                        "READ COMMITTED",
                        "SET CONSTRAINTS ALL DEFERRED",
                        "DELETE FROM plans WHERE plan = 4",
                        "DELETE FROM plans WHERE plan = 3",
                        "COMMIT")
                .close();
        assertThat(move.other().column(stored)).isEqualTo(copies);
        assertThat(router.column("SELECT n FROM notes WHERE n >= 90")).containsExactly("92");
        move.end();
    }

    @Test
    void aValueThatOnlyACopyStillHasCanBeTaken() throws Exception {
        router.execute(
                "CREATE TABLE users (k bigint, id int PRIMARY KEY, email text, gone boolean)",
                "CREATE UNIQUE INDEX ON users (lower(email)) WHERE gone IS NULL",
                "SELECT create_distributed_table('users', 'k')",
                "INSERT INTO users VALUES (9, 1, 'ann'), (9, 2, 'bob'), (9, 3, 'cy')");
        HandMove move = move(9);
        long resident = keyOn((move.ownerIndex() + 1) % SHARDS, 90);
        String spoilt = "SELECT count(*) FROM drover.spoilt_move WHERE id = " + move.id();
        fails("23505", router, "INSERT INTO users VALUES (" + resident + ", 4, 'ANN')");
        assertThat(move.other().value(spoilt)).isEqualTo("0");
        router.execute(
                "ALTER TABLE users RENAME email TO mail",
                "UPDATE users SET gone = true WHERE k = 9 AND id = 1",
                "INSERT INTO users VALUES (" + resident + ", 4, 'ANN')",
                "UPDATE users SET k = " + resident + " WHERE k = 9 AND id = 2");
        assertThat(move.other().value(spoilt)).isEqualTo("1");
        assertThat(router.column("SELECT mail FROM users ORDER BY id")).containsExactly("ann", "bob", "cy", "ANN");
        try (Connection reader = begin(router, "READ COMMITTED", "SELECT FROM users")) {
            move.end();
            Sql.execute(reader, "INSERT INTO users VALUES (" + resident + ", 5, 'di')", "COMMIT");
        }
        router.execute("ALTER TABLE users ADD joined date");
        assertThat(move.other().value("SELECT count(*) FROM pg_proc WHERE proname LIKE 'make\\_room%'"))
                .isEqualTo("0");
        router.execute("DROP TABLE users");
    }

    @Test
    void soCanOneThatAFunctionOrAGeneratedColumnComputes() throws Exception {
        router.execute(
                "CREATE FUNCTION fold(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lower(t); END'",
                "CREATE TABLE guests (k bigint, email text, seat int, place int GENERATED ALWAYS AS (seat * 2) STORED UNIQUE)",
                "CREATE UNIQUE INDEX ON guests (fold(email))",
                "SELECT create_distributed_table('guests', 'k')",
                "INSERT INTO guests VALUES (12, 'ann', 1), (12, 'bob', 2)");
        HandMove move = move(12);
        long resident = keyOn((move.ownerIndex() + 1) % SHARDS, 90);
        fails("23505", router, "INSERT INTO guests VALUES (" + resident + ", 'ANN', 3)");
        router.execute(
                "DELETE FROM guests WHERE k = 12",
                "INSERT INTO guests VALUES (" + resident + ", 'ANN', 3)",
                "INSERT INTO guests VALUES (" + resident + ", 'cy', 2)");
        assertThat(router.column("SELECT email FROM guests ORDER BY place")).containsExactly("cy", "ANN");
        move.end();
        router.execute("DROP TABLE guests");
    }

    @Test
    void aLookUpByIdNeverFindsACopy() throws Exception {
        long key = keyOn(1, 20);
        router.execute(
                "CREATE TABLE tickets (k bigint, id bigserial PRIMARY KEY, state text)",
                "SELECT create_distributed_table('tickets', 'k')");
        String id = router.value("INSERT INTO tickets (k, state) VALUES (" + key + ", 'new') RETURNING id");
        HandMove move = move(key).arm().cutOver();
        for (String state : List.of("gated", "filtered")) {
            assertThat(router.column("UPDATE tickets SET state = '" + state + "' WHERE id = " + id + " RETURNING id"))
                    .hasSize(1);
            assertThat(router.column("SELECT state FROM tickets WHERE id = " + id))
                    .containsExactly(state);
            move.settle();
        }
        router.execute("DELETE FROM tickets WHERE id = " + id);
        assertThat(router.column("SELECT state FROM tickets WHERE id = " + id)).isEmpty();
        move.end();
        router.execute("DROP TABLE tickets");
    }

    @Test
    void truncateReachesCopiesOnAShardThatOwnsNothing() throws Exception {
        router.execute(
                "CREATE TABLE adopted (id int)",
                "INSERT INTO adopted SELECT generate_series(1, 50)",
                "SELECT create_distributed_table('adopted', 'id')");
        HandMove move = HandMove.start(cluster, "adopted", "{[0,2000)}", 0, 2);
        router.execute("TRUNCATE adopted");
        assertThat(move.other().value("SELECT count(*) FROM adopted")).isEqualTo("0");
        move.end();
        router.execute("DROP TABLE adopted");
    }
}
