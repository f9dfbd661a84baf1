package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.router.resource.SqlFile;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Follows docs/adopting.md, with its own commands and grants, on a database that is in use throughout. */
class AdoptionTest {
    private static final String PASSWORD = "choose one";

    private final List<TestServer> servers = new ArrayList<>();
    private final Map<String, String> variables = new HashMap<>();
    private @Nullable Drover serving;

    @AfterEach
    void stop() throws Exception {
        if (serving != null) {
            serving.close();
        }
        for (TestServer server : servers) {
            server.close();
        }
    }

    @Test
    void aBusyDatabaseGoesToFourShardsAndBack() throws Exception {
        for (int i = 0; i < 4; i++) {
            servers.add(TestServer.lease());
        }
        servers.getFirst()
                .superuser("postgres")
                .execute("CREATE ROLE app LOGIN PASSWORD '" + PASSWORD + "'", "CREATE DATABASE shop OWNER app");
        Endpoint direct = servers.getFirst().superuser("shop").as("app", PASSWORD);
        direct.execute(SqlFile.read(AdoptionTest.class, "shop.sql"));
        String schema = dump(direct);

        Traffic traffic = shoppers(direct, 0);
        assertThat(follow(1)).contains("is ready").doesNotContain("needed", "Needed");
        follow(2);
        follow(3);
        Endpoint router = Objects.requireNonNull(serving).endpoint(PASSWORD).as("app", PASSWORD);
        traffic = reconnect(traffic, router);
        follow(5);
        assertThat(follow(6)).contains("In the way:", "function count_orders");
        follow(7);
        router.execute("INSERT INTO customers (email) SELECT 'new' || n FROM generate_series(1, 20) n");
        for (TestServer server : servers) {
            assertThat(router.column("SELECT port FROM drover.shard_status WHERE slots > 0"))
                    .contains(Integer.toString(server.port()));
        }
        router.execute("REFRESH MATERIALIZED VIEW CONCURRENTLY sales");
        assertThat(router.value("SELECT orders FROM sales WHERE name = 'cups'")).isEqualTo("2000");
        assertThat(Integer.parseInt(router.value("SELECT count_orders(400)"))).isGreaterThanOrEqualTo(5);
        assertThat(Cli.execute("uninstall", "--catalog", variables.get("DROVER_CATALOG"))
                        .err())
                .contains("drover shard drain s2 s3 s4");

        follow(8);
        traffic = reconnect(traffic, direct);
        serving.close();
        follow(9);
        traffic.awaitProgress();
        traffic.close();

        assertThat(dump(direct)).isEqualTo(schema);
        String done = Integer.toString(traffic.next());
        assertThat(direct.rows("""
                        SELECT count(*), count(DISTINCT number), (SELECT sum(visits) FROM customers), (SELECT sum(sold) FROM products)
                        FROM orders WHERE number >= 0""")).containsExactly(List.of(done, done, done, done));
        assertThat(direct.value("SELECT count(*) FROM orders WHERE number < 0")).isEqualTo("2000");
        direct.execute("INSERT INTO customers (email) VALUES ('last')");
        assertThat(direct.rows("SELECT email, count(*) OVER () FROM customers ORDER BY id DESC LIMIT 1"))
                .containsExactly(List.of("last", "421"));
        for (TestServer server : servers) {
            assertThat(server.superuser("shop").column("""
                            SELECT slot_name::text FROM pg_replication_slots UNION ALL SELECT subname FROM pg_subscription
                            UNION ALL SELECT pubname FROM pg_publication UNION ALL SELECT nspname FROM pg_namespace WHERE nspname ~ 'drover'""")).isEmpty();
        }
    }

    private static Traffic shoppers(Endpoint endpoint, int first) throws Exception {
        return new Traffic(endpoint, first, n -> """
                BEGIN; INSERT INTO orders (customer_id, product_id, number) VALUES (%d, 1, %d);
                UPDATE customers SET visits = visits + 1 WHERE id = %1$d;
                UPDATE products SET sold = sold + 1 WHERE id = 1; COMMIT""".formatted(1 + n % 400, n));
    }

    private static Traffic reconnect(Traffic traffic, Endpoint endpoint) throws Exception {
        traffic.awaitProgress();
        traffic.close();
        return shoppers(endpoint, traffic.next());
    }

    /** Returns what the step's commands print. */
    private String follow(int step) throws Exception {
        StringBuilder printed = new StringBuilder();
        List<Guide.Block> blocks = Guide.read("adopting.md").step(step);
        assertThat(blocks).isNotEmpty();
        for (Guide.Block block : blocks) {
            for (String line : block.lines()) {
                if (block.language().equals("sh")) {
                    printed.append(shell(line));
                } else {
                    for (Endpoint place : places(block.text())) {
                        place.execute(forThisVersion(line));
                    }
                }
            }
        }
        return printed.toString();
    }

    /** A block of SQL opens with a comment that says where it runs. */
    private List<Endpoint> places(String sql) {
        List<Endpoint> all =
                servers.stream().map(server -> server.superuser("postgres")).toList();
        return switch (sql.split("[,:]", 2)[0]) {
            case "-- On every server" -> all;
            case "-- On db1" -> all.subList(0, 1);
            case "-- On each new server" -> all.subList(1, all.size());
            case "-- Through a router" ->
                List.of(Objects.requireNonNull(serving).endpoint(PASSWORD));
            default -> throw new AssertionError("where does this run?\n" + sql);
        };
    }

    private static String forThisVersion(String sql) {
        return TestServer.BINARIES.major() > 15
                ? sql
                : sql.replace(", pg_create_subscription", "").replace("CREATEROLE", "SUPERUSER");
    }

    private String shell(String line) throws Exception {
        String local = line.replace("sharding@", "sharding:choose%20one@").replace("--port 6432", "--port 0");
        for (int i = 0; i < servers.size(); i++) {
            local = local.replace(
                    "db" + (i + 1) + "/", "127.0.0.1:" + servers.get(i).port() + "/");
        }
        if (serving != null) {
            local = local.replace(
                    "localhost:6432", "127.0.0.1:" + serving.endpoint(PASSWORD).port());
        }
        List<String> words = new ArrayList<>(List.of(local.split(" ")));
        if (words.removeFirst().equals("export")) {
            String[] assignment = words.getFirst().split("=", 2);
            variables.put(assignment[0], assignment[1]);
            return "";
        }
        String command = words.getFirst();
        words.addAll(
                List.of("init", "serve", "uninstall").contains(command)
                        ? List.of("--catalog", variables.get("DROVER_CATALOG"))
                        : List.of("--url", variables.get("DROVER_URL")));
        String[] arguments = words.toArray(String[]::new);
        if (command.equals("serve")) {
            serving = Drover.start(Drover.command(arguments));
            return "";
        }
        Command.Result result = command.equals("user")
                ? Drover.command(arguments).input(PASSWORD).run()
                : Cli.execute(arguments);
        return result.orFail().out();
    }

    private static String dump(Endpoint database) throws Exception {
        return database.client("pg_dump")
                .with("--schema-only")
                .run()
                .orFail()
                .out()
                .replaceAll("(?m)^\\\\(un)?restrict .*$", "");
    }
}
