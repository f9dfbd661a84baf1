package dev.drover.acceptance.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandPlacement;
import dev.drover.acceptance.harness.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What works on a whole key, for one that is placed, split or a time. */
class PlacedTenantTest extends PlacementFixture {
    private static final String SEARCH = """
            SELECT string_agg(format('SELECT %L FROM %1$s WHERE %I::text ~ %L', c.oid::regclass, attname, 'PATTERN'), ' UNION ')
            FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND has_column_privilege(c.oid, attnum, 'SELECT')
            WHERE (relnamespace = 'drover'::regnamespace AND (relkind = 'r' OR relname = 'placed_keys'))
               OR attname IN ('prosrc', 'rowfilter')""";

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

    @Test
    void aPlacedKeyIsHiddenFromOtherRolesAndLeavesNoTraceOnceDeleted() throws Exception {
        String moved = "moved@example.com";
        String split = "split@example.com";
        cluster.onBoth(
                "CREATE TABLE mails (mailbox text, n int, PRIMARY KEY (mailbox, n))",
                "SELECT create_distributed_table('mails', 'mailbox')",
                "INSERT INTO mails SELECT box, n FROM unnest('{%s,%s,other}'::text[]) box, generate_series(1, 30) n"
                        .formatted(moved, split),
                "CREATE ROLE outsider LOGIN PASSWORD 'secret'");
        Endpoint home = cluster.shard(0);
        new HandPlacement(cluster, false).split("mails", split, "{n}");
        String target = "s1"
                        .equals(cli.json("locate --table mails --key " + moved)
                                .get("shard")
                                .asString())
                ? "s2"
                : "s1";
        cli.run("move --table mails --to " + target + " --key " + moved).orFail();
        cli.run("tenant limit --table mails --rate 1000 --key " + moved).orFail();
        assertSame("SELECT * FROM mails ORDER BY 1, 2", "SELECT count(*) FROM mails WHERE mailbox = '" + moved + "'");
        home.execute("SELECT drover.record_size_survey(drover.claim_size_surveys(), drover.survey_sizes()::jsonb, 0)");
        String names = "@example";
        String tags =
                String.join("|", home.column("SELECT DISTINCT tag FROM drover.placed_keys WHERE keyspace = 'mails'"));
        UnaryOperator<Endpoint> outsider = side -> side.as("outsider", "secret");
        Await.until(() -> home.column("SELECT key FROM drover.key_load").contains(moved), true);

        assertThat(placesWith(names, outsider)).isEmpty();
        assertThat(placesWith(tags, outsider)).contains("s3 pg_proc", target + " pg_publication_tables");
        assertThat(placesWith(names, admin -> admin))
                .contains("s1 drover.placed_key", "s1 drover.remap", "s1 drover.size_survey");

        for (String key : List.of(moved, split)) {
            cli.run("tenant delete --yes --table mails --key " + key).orFail();
        }
        // Once a later statement shows in the load, so would those of the deletions.
        cluster.router().execute("SELECT FROM mails WHERE mailbox = 'later'");
        Await.until(() -> home.column("SELECT key FROM drover.key_load").contains("later"), true);
        assertThat(placesWith(names + "|" + tags, admin -> admin)).isEmpty();
        assertThat(cluster.router().column("SELECT mailbox || count(*) FROM mails GROUP BY mailbox"))
                .containsExactly("other30");
    }

    /** Where a login finds the pattern, of Drover's tables that it can read, the guards and the moves' filters. */
    private List<String> placesWith(String pattern, UnaryOperator<Endpoint> login) throws SQLException {
        List<String> places = new ArrayList<>();
        for (int shard = 0; shard < 3; shard++) {
            try (Connection connection = login.apply(cluster.shard(shard)).connect()) {
                for (String place : Sql.column(connection, Sql.value(connection, SEARCH.replace("PATTERN", pattern)))) {
                    places.add("s" + (shard + 1) + " " + place);
                }
            }
        }
        return places;
    }

    @Test
    void aStatementOnAWholeSplitKeyCountsForEachOfItsParts() throws Exception {
        cluster.router()
                .execute(
                        "CREATE TABLE hits (site int, page int, PRIMARY KEY (site, page))",
                        "SELECT create_distributed_table('hits', 'site')");
        new HandPlacement(cluster, false).split("hits", "7", "{page}");

        cluster.router()
                .execute(
                        "SELECT count(*) FROM hits WHERE site = 7",
                        "SELECT count(*) FROM hits WHERE site = 7 AND page IN (1, 2, 3, 4, 5, 6)",
                        "SELECT count(*) FROM hits WHERE site = 7 AND page = 1");

        String requests =
                "SELECT round(requests * drover.seconds_reported('1 minute'))::int FROM drover.%s WHERE keyspace = 'hits' ORDER BY 1";
        Await.until(() -> cluster.shard(0).column(requests.formatted("key_load")), List.of("3"));
        assertThat(cluster.shard(0).column(requests.formatted("slot_load"))).containsExactly("2", "2", "2", "2", "3");
        assertThat(cluster.shard(0).value("SELECT shard FROM drover.hot_keys WHERE table_name = 'hits'::regclass"))
                .matches("s\\d,s\\d");
    }

    @Test
    void theShopsWhaleIsSplitWithItsForeignKeyOnceCustomersIsAReferenceTable() throws Exception {
        cluster.loadShop();
        String split = "tenant split --table orders --key 1 --by order_id --dry-run";
        assertThat(cli.run(split).err())
                .contains(
                        "ALTER TABLE public.orders DROP CONSTRAINT orders_customer_id_fkey",
                        "public.customers a reference table");

        String page = Files.readString(Path.of("../docs/placement.md"));
        cluster.router()
                .psql()
                .input(page.substring(page.indexOf("BEGIN;"), page.indexOf("COMMIT;")) + "COMMIT")
                .run()
                .orFail();
        cli.run(split).orFail();
        new HandPlacement(cluster, false).split("orders", "1", "{order_id}");

        assertThat(rowsByShard("orders WHERE customer_id = 1"))
                .filteredOn(rows -> rows > 0)
                .hasSizeGreaterThan(1);
        assertSame("SELECT name, count(*) FROM customers JOIN orders USING (customer_id) GROUP BY 1 ORDER BY 1");
        assertFails(
                cluster.router(), "DELETE FROM customers WHERE customer_id = 1", "23503", "orders_customer_id_fkey");
    }

    private void export(String table, String key, Path folder) throws Exception {
        Path file = folder.resolve("key.sql");
        cli.run("tenant export --table " + table + " --key " + key + " --file " + file)
                .orFail();
        cluster.oracle().psql().input(Files.readString(file)).run().orFail();
    }
}
