package dev.drover.acceptance.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.HandPlacement;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.operations.JobRunner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What works on a whole key, for one that is split or is a time. */
class PlacedTenantTest {
    private static TestCluster cluster;
    private static JobRunner jobs;
    private static Cli cli;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(3);
        jobs = Cli.runJobs(cluster.shard(0));
        cli = new Cli(cluster.router());
    }

    @AfterAll
    static void stop() throws Exception {
        jobs.close();
        cluster.close();
    }

    @Test
    void aSplitKeyIsExportedAndDeletedWithItsForeignKeys(@TempDir Path folder) throws Exception {
        cluster.onBoth("""
                CREATE TABLE carts (shop int, cart int, first_item int, PRIMARY KEY (shop, cart));
                CREATE TABLE items (shop int, cart int, item int, PRIMARY KEY (shop, cart, item), FOREIGN KEY (shop, cart) REFERENCES carts);
                CREATE TABLE scans (shop int NOT NULL, cart int NOT NULL, day date NOT NULL,
                    FOREIGN KEY (shop, cart) REFERENCES carts ON DELETE CASCADE) PARTITION BY RANGE (day);
                ALTER TABLE carts ADD FOREIGN KEY (shop, cart, first_item) REFERENCES items DEFERRABLE;
                SELECT create_distributed_table('carts', 'shop');
                SELECT create_distributed_table('items', 'shop');
                SELECT create_distributed_table('scans', 'shop')""");
        new HandPlacement(cluster, false).split("carts", "7", "{cart}");
        cluster.onBoth("CREATE TABLE scans_all PARTITION OF scans DEFAULT");
        cluster.router().execute("""
                INSERT INTO carts SELECT shop, cart FROM generate_series(7, 8) shop, generate_series(1, 30) cart;
                INSERT INTO items SELECT shop, cart, item FROM carts, generate_series(1, 2) item;
                INSERT INTO scans SELECT shop, cart, '2030-01-01' FROM items WHERE cart <= 20;
                UPDATE carts SET first_item = 1""");

        export("carts", "7", folder);
        assertThat(cli.run("tenant delete --yes --table carts --key 7").orFail().out())
                .containsIgnoringWhitespaces("public.carts 30 public.items 60 public.scans 40");

        String shops = "SELECT shop || ': ' || count(*) FROM (SELECT shop FROM carts UNION ALL SELECT shop FROM items"
                + " UNION ALL SELECT shop FROM scans) everything GROUP BY shop";
        assertThat(cluster.oracle().column(shops)).containsExactly("7: 130");
        assertThat(cluster.router().column(shops)).containsExactly("8: 130");
    }

    @Test
    void aTimeWithoutItsZoneIsExportedAndDeleted(@TempDir Path folder) throws Exception {
        String[] tables = {
            "CREATE TABLE runs (at timestamptz PRIMARY KEY)",
            "CREATE TABLE steps (at timestamptz NOT NULL REFERENCES runs)"
        };
        cluster.oracle().execute(tables);
        cluster.router().execute(tables);
        cluster.router().execute("""
                SELECT create_distributed_table('runs', 'at', 'range', split_at => '{2030-02-01 00:00+00}');
                SELECT create_distributed_table('steps', 'at')""", """
                INSERT INTO runs VALUES ('2030-01-05'), ('2030-02-05');
                INSERT INTO steps SELECT at FROM runs""");

        export("runs", "2030-02-05", folder);
        cli.run("tenant delete --yes --table runs --key 2030-02-05").orFail();

        String days = "SELECT at::date FROM runs UNION ALL SELECT at::date FROM steps";
        assertThat(cluster.oracle().column(days)).containsExactly("2030-02-05", "2030-02-05");
        assertThat(cluster.router().column(days)).containsExactly("2030-01-05", "2030-01-05");
    }

    @Test
    void aDeclarationVouchesOnlyForAWholeKey() throws Exception {
        cluster.router()
                .execute(
                        """
                CREATE TABLE wallets (holder int PRIMARY KEY, total int);
                CREATE TABLE payments (holder int, payment int, amount int, PRIMARY KEY (holder, payment));
                SELECT create_distributed_table('wallets', 'holder');
                SELECT create_distributed_table('payments', 'holder');
                CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN EXECUTE 'UPDATE wallets SET total = total + $1 WHERE holder = $2' USING NEW.amount, NEW.holder; RETURN NULL; END $$;
                CREATE FUNCTION refund(who int, which int) RETURNS void LANGUAGE plpgsql AS $$
                BEGIN UPDATE payments SET amount = 0 WHERE holder = who AND payment = which; END $$;
                SELECT create_distributed_function('add_up()');
                SELECT create_distributed_function('refund(int, int)', 'who', colocate_with => 'payments');
                CREATE TRIGGER adding AFTER INSERT ON payments FOR EACH ROW EXECUTE FUNCTION add_up()""",
                        "INSERT INTO wallets VALUES (7, 0), (8, 0)",
                        "INSERT INTO payments SELECT 7, i, 1 FROM generate_series(1, 9) i");

        assertThat(cli.run("tenant split --table payments --key 7 --by payment --dry-run")
                        .err())
                .contains("add_up")
                .doesNotContain("refund");

        new HandPlacement(cluster, false).split("payments", "7", "{payment}");
        assertThatExceptionOfType(SQLException.class)
                .isThrownBy(() -> cluster.router().execute("INSERT INTO payments VALUES (7, 10, 1)"))
                .withMessageContaining("add_up for a split key");
        assertThatExceptionOfType(SQLException.class)
                .isThrownBy(() ->
                        cluster.router().execute("ALTER TABLE payments ADD FOREIGN KEY (holder) REFERENCES wallets"))
                .matches(e -> e.getSQLState().equals("0A000"), "a refusal, since no row lacks its parent");
        cluster.router().execute("INSERT INTO payments VALUES (8, 1, 5)", "SELECT refund(7, 1)", "SELECT refund(7, 2)");
        assertThat(cluster.router().column("SELECT total FROM wallets ORDER BY holder"))
                .containsExactly("9", "5");
        assertThat(cluster.router().value("SELECT sum(amount) FROM payments WHERE holder = 7"))
                .isEqualTo("7");
    }

    private static void export(String table, String key, Path folder) throws Exception {
        Path file = folder.resolve("key.sql");
        cli.run("tenant export --table " + table + " --key " + key + " --file " + file)
                .orFail();
        cluster.oracle().psql().input(Files.readString(file)).run().orFail();
    }
}
