package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** Clients whose transfers write to several shards, to a global index and now and then to a reference table. */
final class BusyBank implements AutoCloseable {
    static final int ACCOUNTS = 60;

    private final List<CompletableFuture<?>> clients = new ArrayList<>();
    private final AtomicInteger transfers = new AtomicInteger();
    private volatile boolean closed;

    static void createTables(Endpoint router) throws SQLException {
        router.execute(
                "CREATE TABLE currency (code text PRIMARY KEY, uses int NOT NULL DEFAULT 0)",
                "CREATE TABLE note (body text)",
                """
                CREATE TABLE account (id int PRIMARY KEY, balance bigint NOT NULL, email text UNIQUE,
                    currency text REFERENCES currency, kind varchar(9) CHECK (kind IN ('plain', 'gold')))""",
                "CREATE TABLE transfer (id bigserial PRIMARY KEY, payer int REFERENCES account, payee int, amount int, receipt uuid UNIQUE)",
                "SELECT create_reference_table('currency')",
                "SELECT create_distributed_table('account', 'id')",
                "SELECT create_distributed_table('transfer', 'payer', colocate_with => 'account')",
                "INSERT INTO currency VALUES ('EUR'), ('CHF'), ('NOK')",
                "INSERT INTO note VALUES ('at home')",
                "INSERT INTO account SELECT n, 100, n || '@example.com', 'EUR' FROM generate_series(1, " + ACCOUNTS
                        + ") n");
    }

    static void assertBooksBalance(Endpoint router) throws SQLException {
        assertThat(router.rows("SELECT count(*), sum(balance) FROM account"))
                .containsExactly(List.of(Integer.toString(ACCOUNTS), Integer.toString(100 * ACCOUNTS)));
        assertThat(router.column("""
                SELECT id FROM account a
                WHERE balance <> 100 + (SELECT coalesce(sum(amount), 0) FROM transfer WHERE payee = a.id)
                                     - (SELECT coalesce(sum(amount), 0) FROM transfer WHERE payer = a.id)""")).isEmpty();
    }

    /** The lowest key of the accounts' keyspace that a shard owns. */
    static String keyOn(Endpoint router, String shard) throws SQLException {
        return router.column(
                        "SELECT min(key) FROM generate_series(1, 100) key, drover.locate('account', key) WHERE shard = '"
                                + shard + "'")
                .getFirst();
    }

    BusyBank(Endpoint router) {
        for (int seed = 0; seed < 3; seed++) {
            Random random = new Random(seed);
            clients.add(CompletableFuture.runAsync(() -> work(router, random), Thread.ofVirtual()::start));
        }
    }

    private void work(Endpoint router, Random random) {
        try (Connection connection = router.connect()) {
            while (!closed) {
                int payer = random.nextInt(1, ACCOUNTS);
                int payee = random.nextInt(payer + 1, ACCOUNTS + 1);
                Sql.execute(
                        connection,
                        "BEGIN",
                        "UPDATE account SET balance = balance - 7 WHERE id = " + payer,
                        "UPDATE account SET balance = balance + 7 WHERE id = " + payee,
                        "INSERT INTO transfer VALUES (DEFAULT, %d, %d, 7, gen_random_uuid())".formatted(payer, payee),
                        "COMMIT");
                if (transfers.incrementAndGet() % 5 == 0) {
                    Sql.execute(connection, "UPDATE currency SET uses = uses + 1 WHERE code = 'CHF'");
                }
                Thread.sleep(random.nextInt(20));
            }
        } catch (SQLException | InterruptedException e) {
            throw new IllegalStateException("a client failed", e);
        }
    }

    void awaitTransfers(int count) throws Exception {
        int wanted = transfers.get() + count;
        Await.until(() -> transfers.get() >= wanted || clients.stream().anyMatch(CompletableFuture::isDone), true);
    }

    @Override
    public void close() {
        closed = true;
        clients.forEach(CompletableFuture::join);
    }
}
