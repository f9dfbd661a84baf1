package dev.drover.acceptance.ownership;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** The shards' side of ownership, as clients that bypass the routers meet it. */
class GateTest extends Accounts {
    @Test
    void exactlyOneShardTakesWritesAtEachStepOfAMoveAndItsRollback() throws Exception {
        HandMove move = move(1);
        for (int turn = 0; turn < 2; turn++) {
            onlyTheOwnerWrites(move, 1);
            onlyTheOwnerWrites(move.arm(), 1);
            assertThat(move.close().handOver()).isTrue();
            fails("DR001", move.owner(), credit(1));
            fails("DR001", move.other(), credit(1));
            onlyTheOwnerWrites(move.open(), 1);
            move.settle();
        }
        assertThat(fails("DR001", move.other(), credit(1)).getMessage())
                .contains("whose owner is shard s" + (move.ownerIndex() + 1));
        move.end();
        assertThat(router.value(balance(1))).isEqualTo("106");
    }

    private static void onlyTheOwnerWrites(HandMove move, long key) throws Exception {
        move.owner().execute(credit(key));
        fails("DR001", move.other(), credit(key));
    }

    @Test
    void aMoverThatWakesUpLateChangesNothing() throws Exception {
        HandMove move = move(2).arm();
        assertThat(move.close().reopen().handOver()).isFalse();
        move.cutOver().settle().arm().cutOver();
        String late = "SELECT drover.%s(" + move.id() + ", 2)";
        assertThat(move.other().value(late.formatted("open_gate"))).isEqualTo("f");
        assertThat(move.other().value(late.formatted("reopen_gate"))).isEqualTo("f");
        assertThat(move.owner().value(late.formatted("hand_over"))).isEqualTo("f");
        onlyTheOwnerWrites(move, 2);
        try (Connection careless =
                begin(move.owner(), "READ COMMITTED", "SET synchronous_commit = off", late.formatted("hand_over"))) {
            assertThat(Sql.value(careless, "SHOW synchronous_commit")).isEqualTo("on");
        }
        move.settle().end();
    }

    @Test
    void armingWaitsForTransactionsAndCopiesThatHaveTheOldGuard() throws Exception {
        HandMove move = move(3);
        try (Connection writer = begin(move.owner(), "READ COMMITTED", credit(3));
                Connection loader = move.owner().connect()) {
            CopyIn copy = loader.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY notes (k) FROM STDIN");
            move.armWithoutDraining();
            String older = move.owner().value("SELECT drover.older_writers(" + move.id() + ")");
            String remaining = "SELECT cardinality(drover.older_writers(" + move.id() + ", '" + older + "'))";
            assertThat(move.owner().value(remaining)).isEqualTo("2");
            copy.writeToCopy("3\n".getBytes(UTF_8), 0, 2);
            copy.endCopy();
            Sql.execute(writer, "PREPARE TRANSACTION 'old guard'");
            assertThat(move.owner().value(remaining)).isEqualTo("1");
            cluster.server(move.ownerIndex()).stop();
            cluster.server(move.ownerIndex()).start();
            assertThat(move.owner().value(remaining)).as("after a restart").isEqualTo("1");
            move.owner().execute("COMMIT PREPARED 'old guard'");
        }
        move.drain();
        move.cutOver().settle().end();
        assertThat(router.value(balance(3))).isEqualTo("101");
    }

    @Test
    void aPreparedTransactionKeepsTheGateOpen() throws Exception {
        HandMove move = move(4).arm();
        begin(move.owner(), "READ COMMITTED", credit(4), "PREPARE TRANSACTION 'passed'")
                .close();
        fails("55P03", () -> move.close(20));
        move.owner().execute("COMMIT PREPARED 'passed'");
        move.cutOver().settle().end();
        assertThat(router.value(balance(4))).isEqualTo("101");
    }

    @Test
    void aRunningTransactionOnTheDestinationTakesSlotsThatArrive() throws Exception {
        HandMove move = move(5).arm();
        long resident = keyOn((move.ownerIndex() + 1) % SHARDS, 1000);
        try (Connection running =
                begin(move.other(), "READ COMMITTED", "INSERT INTO accounts VALUES (" + resident + ", 0)")) {
            move.cutOver();
            Sql.execute(running, credit(5));
            move.settle().end();
            Sql.execute(running, credit(5), "COMMIT");
        }
        assertThat(router.value(balance(5))).isEqualTo("102");
    }

    @Test
    void aDirectWriterFromBeforeTheMoveCannotWriteAfterIt() throws Exception {
        Endpoint source =
                cluster.shard(Integer.parseInt(router.column("SELECT right(shard, 1) FROM drover.locate('accounts', 6)")
                                .getFirst())
                        - 1);
        try (Connection fresh = begin(source, "READ COMMITTED", balance(6));
                Connection beforeTheGate = begin(source, "REPEATABLE READ", balance(6))) {
            HandMove move = move(6).arm();
            try (Connection sawItOpen = begin(source, "REPEATABLE READ", balance(6))) {
                move.cutOver();
                fails("DR001", fresh, credit(6));
                fails("DR001", beforeTheGate, credit(6));
                fails("40001", sawItOpen, credit(6));
            }
            move.settle().end();
        }
    }

    @Test
    void theGuardSeesTheKeyThatIsStored() throws Exception {
        long own = keyOn(1, 2000);
        Endpoint shard = cluster.shard(1);
        fails("23502", shard, "INSERT INTO notes (k) VALUES (NULL)");
        try (Connection direct = begin(
                shard,
                "READ COMMITTED",
                "CREATE FUNCTION stray() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.k := " + keyOn(2, 2000)
                        + "; RETURN NEW; END'",
                "CREATE TRIGGER zz_last BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION stray()")) {
            fails("DR001", direct, "INSERT INTO notes (k) VALUES (" + own + ")");
        }
    }

    @Test
    void partitionsStayGuardedThroughTruncateAttachAndAWiderKey() throws Exception {
        router.execute(
                "CREATE TABLE events (k int, day int) PARTITION BY LIST (day)",
                "CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1)",
                "SELECT create_distributed_table('events', 'k', colocate_with => 'none')",
                "INSERT INTO events SELECT k, 1 FROM generate_series(1, 30) k",
                "CREATE TABLE events_2 (k int, day int)",
                "INSERT INTO events_2 SELECT k, 2 FROM generate_series(1, 30) k",
                "ALTER TABLE events ATTACH PARTITION events_2 FOR VALUES IN (2)");
        for (int shard = 0; shard < SHARDS; shard++) {
            fails("DR001", cluster.shard(shard), "TRUNCATE events");
            fails("DR001", cluster.shard(shard), "TRUNCATE events_2");
            assertThat(cluster.shard(shard).value("SELECT count(*) FROM events WHERE day = 2"))
                    .isEqualTo(cluster.shard(shard).value("SELECT count(*) FROM events WHERE day = 1"));
        }
        router.execute("ALTER TABLE events ALTER k TYPE bigint", "TRUNCATE events_1");
        assertThat(router.value("SELECT count(*) FROM events")).isEqualTo("30");
        fails("DR001", cluster.shard(1), "INSERT INTO events SELECT k, 1 FROM generate_series(1, 30) k");
        router.execute("ALTER TABLE events ALTER COLUMN \"k\" SET DATA TYPE integer USING \"k\"::integer");
        assertThat(router.value("SELECT day FROM events WHERE k = 17")).isEqualTo("2");
        fails("0A000", router, "ALTER TABLE events ALTER k TYPE bigint USING k + 1");
        fails("0A000", router, "ALTER TABLE events ALTER k TYPE text");
    }

    @Test
    void aTableThatOneShardOwnsCanBeTruncatedThere() throws Exception {
        router.execute(
                "CREATE TABLE adopted (id uuid)",
                "INSERT INTO adopted VALUES (gen_random_uuid())",
                "SELECT create_distributed_table('adopted', 'id')");
        cluster.shard(0).execute("TRUNCATE adopted");
        assertThat(router.value("SELECT count(*) FROM adopted")).isEqualTo("0");
    }

    @Test
    void theGuardIsAConstantUnlessAGateIsArmed() throws Exception {
        String asksAGate =
                "SELECT bool_or(prosrc LIKE '%pass_gate%') FROM pg_proc p JOIN pg_language l ON l.oid = prolang"
                        + " WHERE proname ~ '^keyspace_\\d+_owns$' AND lanname = 'plpgsql' AND prosrc LIKE '%get_bit%'";
        HandMove move = move(7);
        assertThat(move.owner().value(asksAGate)).isEqualTo("f");
        assertThat(move.arm().owner().value(asksAGate)).isEqualTo("t");
        assertThat(move.cutOver().settle().owner().value(asksAGate)).isEqualTo("f");
        fails("55006", move.other(), "SELECT drover.drop_gate(" + move.id() + ")");
        move.end();
    }

    @Test
    void theSlotsPredicateIsValidInAPublication() throws Exception {
        router.execute(
                "CREATE TABLE \"odd name\" (\"the key\" varchar(9) PRIMARY KEY)",
                "SELECT create_distributed_table('\"odd name\"', 'the key')");
        Endpoint shard = cluster.shard(2);
        String predicate = shard.value("SELECT drover.rows_in('\"odd name\"', '{[2731,3000),[4000,5000)}')");
        router.execute("INSERT INTO \"odd name\" SELECT n FROM generate_series(1, 200) n");
        shard.execute(
                "CREATE PUBLICATION some_slots FOR TABLE \"odd name\" WHERE " + predicate,
                "DROP PUBLICATION some_slots");
        assertThat(shard.value("SELECT count(*) FROM \"odd name\" WHERE " + predicate))
                .isEqualTo(router.value("SELECT count(*) FROM generate_series(1, 200) n, drover.slot_of(n::text) slot"
                        + " WHERE slot BETWEEN 2731 AND 2999 OR slot >= 4000"));
    }
}
