package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.operations.move.PausePoint;
import dev.drover.router.resource.SqlFile;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Every kind of table is written before, during and after a move, and compared with one plain PostgreSQL. */
class RealTablesTest extends OnMoves {
    private static final String IDENTITIES = """
            SELECT relname, relreplident, ARRAY(SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = c.oid ORDER BY 1)
            FROM pg_class c WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') ORDER BY 1""";

    private final List<String> writes = new ArrayList<>(List.of(
            "UPDATE customers SET moods = moods || mood, ratio = ratio / 3",
            "UPDATE visits SET day = day + 100 WHERE day = 2 OR day > 100",
            "INSERT INTO tickets (customer_id, subject) SELECT customer_id, 'again' FROM customers",
            "UPDATE tickets SET subject = subject || '!'",
            "UPDATE notes SET body = json_build_array(body)",
            "UPDATE ranks SET rank = 3 - rank",
            "UPDATE events SET v = v + 1",
            "UPDATE secrets SET v = v + 1"));
    private final List<String> reads = new ArrayList<>(List.of(
            "SELECT c::text FROM customers c ORDER BY customer_id",
            "SELECT * FROM visits ORDER BY 1, 2",
            "SELECT customer_id, subject FROM tickets ORDER BY 1, 2",
            "SELECT count(DISTINCT number) = count(*) FROM tickets",
            "SELECT n::text FROM notes n ORDER BY id",
            "SELECT * FROM ranks ORDER BY 1, 2",
            "SELECT * FROM events ORDER BY 1, 3",
            "SELECT * FROM secrets ORDER BY 1"));

    @Test
    @Tag("versions")
    void theyMoveAndRollBackAsTheyAreAndGetTheirReplicaIdentityBack() throws Exception {
        moves.shard("s3").execute("CREATE TYPE shifts_oids AS ENUM ()", "DROP TYPE shifts_oids");
        moves.cluster.onBoth(SqlFile.read(RealTablesTest.class, "tables.sql").split("\n\n"));
        moves.router()
                .execute(
                        "GRANT CREATE ON SCHEMA public TO keeper",
                        "GRANT keeper TO admin",
                        "ALTER TABLE secrets OWNER TO keeper");
        addReportedCases();
        List<List<String>> identities = moves.shard("s2").rows(IDENTITIES);

        long move;
        try (Mover.Pause copying = moves.mover.pauseAt(PausePoint.SNAPSHOT_TAKEN);
                Mover.Pause following = moves.mover.pauseAt(PausePoint.FOLLOWING)) {
            move = moves.start("customers", Moves.OF_S2, "s3");
            copying.await();
            writeAndCompare();
            copying.close();
            following.await();
            moves.cluster.onBoth("DELETE FROM plans WHERE plan = 1");
        }
        moves.await(move, "rollback window");
        assertThat(moves.show(move, "warnings"))
                .contains("bc_log has REPLICA IDENTITY FULL")
                .doesNotContain("again");
        writeAndCompare();
        moves.cluster.onBoth("DELETE FROM plans WHERE plan = 2");
        moves.rollBack(move);
        writeAndCompare();
        assertThat(moves.shard("s2").rows(IDENTITIES)).isEqualTo(identities);
        assertThat(moves.shard("s3").rows(IDENTITIES)).isEqualTo(identities);
    }

    @Test
    @Tag("versions")
    void whatCannotBeMovedIsRefusedBeforeAnythingStarts() throws Exception {
        createTable("odd", ", picture oid");
        moves.router()
                .execute(
                        "CREATE UNLOGGED TABLE odd_cache (k bigint PRIMARY KEY)",
                        "CREATE TABLE odd_log (k bigint, entry json)",
                        "SELECT create_distributed_table('odd_cache', 'k', colocate_with => 'odd')",
                        "SELECT create_distributed_table('odd_log', 'k', colocate_with => 'odd')",
                        "CREATE TRIGGER skip BEFORE UPDATE ON odd FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
                        "ALTER TABLE odd ENABLE ALWAYS TRIGGER skip");
        Endpoint source = moves.shard("s2");
        source.execute("SELECT lo_create(4242)");
        long plan = moves.start("odd", Moves.OF_S2, "s3", "dry_run => true");
        long move = moves.start("odd", Moves.OF_S2, "s3");
        moves.await(plan, "planned");
        moves.await(move, "failed");
        source.execute("SELECT lo_unlink(4242)");
        assertThat(moves.show(move, "error_code")).isEqualTo("0A000");
        assertThat(moves.show(move, "error_detail"))
                .isEqualTo(moves.show(plan, "array_to_string(refusals, E'\\n')"))
                .contains(
                        "public.odd_cache is unlogged",
                        "public.odd may refer to large objects",
                        "rows of table public.odd_log apart",
                        "TRIGGER skip on table public.odd would fire again");
    }

    @Test
    @Tag("versions")
    void aRowWhoseKeyEntersTheMoveKeepsItsLargeValuesAndItsTriggersSeeAnUpdate() throws Exception {
        createTable("letters", ", body text NOT NULL DEFAULT '', revision int DEFAULT 0");
        moves.router()
                .execute(
                        "ALTER TABLE letters ALTER body SET STORAGE EXTERNAL",
                        "UPDATE letters SET body = repeat(k::text, 9000)",
                        """
                        CREATE FUNCTION revise() RETURNS trigger LANGUAGE plpgsql AS $$
                        BEGIN NEW.body := OLD.body; NEW.revision := OLD.revision + 1; RETURN NEW; END $$""",
                        "CREATE TRIGGER revise BEFORE UPDATE ON letters FOR EACH ROW EXECUTE FUNCTION revise()");
        List<String> keys = moves.shard("s2").column("SELECT k FROM letters ORDER BY k LIMIT 2");
        String stays = keys.getFirst();
        String goes = keys.getLast();
        moves.router().execute("DELETE FROM letters WHERE k = " + goes);
        long move;
        try (Mover.Pause following = moves.mover.pauseAt(PausePoint.FOLLOWING)) {
            move = moves.start("letters", moves.slotOf("letters", Long.parseLong(goes)), "s3", NO_WINDOW);
            following.await();
            moves.router().execute("UPDATE letters SET k = " + goes + " WHERE k = " + stays);
        }
        moves.await(move, "done");
        assertThat(moves.show(move, "warnings")).doesNotContain("again");
        assertThat(moves.shard("s3").rows("SELECT body, revision FROM letters WHERE k = " + goes))
                .containsExactly(List.of(stays.repeat(9000), "1"));
    }

    @Test
    void aTableAndItsGlobalIndexesMoveAndStillMatch() throws Exception {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Endpoint router = moves.router();
            router.execute(
                    "CREATE TABLE users (id bigserial PRIMARY KEY, tenant int NOT NULL, email text UNIQUE)",
                    "CREATE TABLE orders (tenant int NOT NULL, buyer bigint REFERENCES users ON DELETE CASCADE)",
                    "SELECT create_distributed_table('users', 'tenant'), create_distributed_table('orders', 'tenant')",
                    "INSERT INTO users (tenant, email) SELECT n % 50, 'u' || n FROM generate_series(1, 200) n",
                    "INSERT INTO orders SELECT tenant, id FROM users");
            router.execute("INSERT INTO users (tenant, email) VALUES (" + moves.keyOn("users", "s2") + ", 'reused')");
            String upsert = "INSERT INTO users (tenant, email) VALUES (" + moves.keyOn("users", "s3")
                    + ", 'reused') ON CONFLICT DO NOTHING RETURNING email";

            long ofTable;
            try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.COPIED)) {
                ofTable = moves.start("users", Moves.OF_S2, "s3");
                pause.await();
                assertThat(router.column(upsert)).isEmpty();
                router.execute("DELETE FROM users WHERE email = 'reused'");
                // The copy of the deleted row must not pass for a conflict.
                assertThat(router.column(upsert)).containsExactly("reused");
                router.execute("DELETE FROM users WHERE email = 'reused'");
            }
            AtomicBoolean done = new AtomicBoolean();
            Future<Integer> writes = threads.submit(() -> write(moves.cluster.router(1), done));
            try {
                moves.finish(ofTable);
                moves.finish(moves.start(entriesOf("users_email_key"), Moves.OF_S2, "s1"));
                // The shards go on issuing ids, by plans that they made while those ids' entries were their own.
                for (String move :
                        router.column("SELECT drover.move_slots('" + entriesOf("users_pkey") + "', '0-4095', 's2')")) {
                    moves.finish(Long.parseLong(move));
                }
            } finally {
                done.set(true);
            }

            assertThat(router.value("SELECT count(*) FROM users")).isEqualTo("" + (200 + writes.get()));
            assertThat(router.column(upsert)).containsExactly("reused");
            for (String index : List.of("users_pkey", "users_email_key")) {
                String check = router.value("SELECT drover.index_check_query('" + index + "')");
                assertThat(router.rows(Objects.requireNonNull(check))).as(index).isEmpty();
            }
        }
    }

    private String entriesOf(String index) throws SQLException {
        return Objects.requireNonNull(moves.router()
                .value("SELECT entries FROM drover.global_indexes WHERE index_name = '" + index + "'::regclass"));
    }

    /** Returns how many rows it has added. */
    private static int write(Endpoint router, AtomicBoolean done) throws SQLException, InterruptedException {
        int n = 0;
        try (Connection client = router.connect()) {
            while (!done.get()) {
                n++;
                String values = "INSERT INTO users (tenant, email) VALUES (" + n % 50 + ", 'new" + n + "')";
                Sql.execute(client, values, "UPDATE users SET email = 'old" + n + "' WHERE email = 'new" + n + "'");
                assertThat(Sql.column(client, values.replace("new", "old") + " ON CONFLICT DO NOTHING RETURNING 1"))
                        .isEmpty();
                Thread.sleep(5);
            }
        }
        return n;
    }

    /** Their tables are filled before the move, changed during it, and read throughout. */
    private void addReportedCases() throws SQLException {
        String file = SqlFile.read(RealTablesTest.class, "/dev/drover/acceptance/differential/cases/reported.sql");
        List<String> cases = Pattern.compile("-- case: move-.*\n((?:.+\n?)+)")
                .matcher(file)
                .results()
                .map(found -> found.group(1))
                .toList();
        assertThat(cases).hasSize(3);
        for (String statement : cases.stream().flatMap(String::lines).toList()) {
            if (statement.startsWith("UPDATE") || statement.startsWith("DELETE")) {
                writes.add(statement);
            } else if (statement.contains("ORDER BY")) {
                reads.add(statement);
            } else if (!statement.startsWith("DROP")) {
                moves.cluster.onBoth(statement);
            }
        }
    }

    private void writeAndCompare() throws SQLException {
        moves.cluster.onBoth(writes.toArray(String[]::new));
        for (String read : reads) {
            assertThat(moves.router().rows(read))
                    .as(read)
                    .isEqualTo(moves.cluster.oracle().rows(read));
        }
    }
}
