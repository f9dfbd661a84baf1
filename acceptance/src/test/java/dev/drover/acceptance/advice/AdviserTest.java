package dev.drover.acceptance.advice;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.advice.Advice;
import dev.drover.operations.advice.Adviser;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.Test;

class AdviserTest {
    private static final String APPLICATION = """
            CREATE TABLE plans (id int PRIMARY KEY, name text);
            CREATE TABLE "Tenants" (id bigint PRIMARY KEY, plan_id int REFERENCES plans);
            CREATE TABLE tickets (
                id bigint PRIMARY KEY, tenant_id bigint REFERENCES "Tenants", agent_id int NOT NULL, body text, at timestamptz);
            CREATE TABLE replies (id bigint PRIMARY KEY, ticket_id bigint NOT NULL REFERENCES tickets, body text);
            INSERT INTO plans VALUES (1, 'free'), (2, 'paid');
            INSERT INTO "Tenants" SELECT g, 1 + g % 2 FROM generate_series(1, 100) g;
            INSERT INTO tickets SELECT g, CASE WHEN g % 5 = 0 THEN 1 ELSE 2 + g % 99 END, g % 50, repeat('x', 200),
                timestamptz '2026-01-01' + g * interval '1 minute' FROM generate_series(1, 5000) g;
            INSERT INTO replies SELECT g, g, 'ok' FROM generate_series(1, 500) g;
            ANALYZE plans, "Tenants", tickets, replies""";

    @Test
    void itPicksTheKeyThatKeepsWorkOnOneShardAndItsSqlDistributesTheSchema() throws Exception {
        Advice advice;
        try (TestServer server = TestServer.lease()) {
            Endpoint plain = server.createDatabase("plain");
            plain.execute(APPLICATION);
            assertThat(advise(plain).findings()).anyMatch(finding -> finding.contains("ranked by data alone"));

            server.restartWith(Map.of("shared_preload_libraries", "pg_stat_statements"));
            server.superuser("plain").execute("CREATE EXTENSION pg_stat_statements");
            plain.execute(
                    "SELECT pg_sleep(0.3), count(*) FROM tickets t JOIN \"Tenants\" n ON n.id = tenant_id WHERE n.id = 7",
                    "SELECT count(*) FROM tickets WHERE agent_id = 3",
                    "SELECT count(*) FROM tickets WHERE tenant_id IN (3, 4)");
            advice = advise(plain);

            String reset = "SELECT pg_stat_statements_reset()";
            server.superuser("plain").execute(reset);
            plain.execute("SELECT * FROM tickets t JOIN replies r ON r.ticket_id = t.id WHERE t.id = 7");
            assertThat(shareOfTenant(advise(plain)))
                    .as("a look-up and a join by id")
                    .isEqualTo(1);
            plain.execute("CREATE UNIQUE INDEX ON tickets (at)");
            server.superuser("plain").execute(reset);
            plain.execute("UPDATE tickets SET at = now() WHERE tenant_id = 1 AND id = 5");
            assertThat(shareOfTenant(advise(plain)))
                    .as("a change of a unique value")
                    .isZero();
        }

        Advice.Key best = advice.keys().getFirst();
        assertThat(best.column()).isEqualTo("tenant_id");
        assertThat(best.tables()).containsExactly("public.tickets", "public.\"Tenants\"");
        assertThat(best.largestKeyShare()).isBetween(0.199, 0.201);
        assertThat(best.oneShardShare()).isGreaterThan(0.5).isLessThan(1);
        assertThat(advice.findings())
                .anyMatch(finding -> finding.startsWith("One server can carry this"))
                .anyMatch(finding -> finding.contains("read replicas"));
        try (TestCluster cluster = TestCluster.start(2)) {
            cluster.router().execute(APPLICATION);
            cluster.router().psql().input(String.join("\n", advice.sql())).run().orFail();

            assertThat(cluster.router().column("SELECT concat_ws(' ', table_name, key_column) FROM drover.tables"))
                    .containsExactlyInAnyOrder("plans", "\"Tenants\" id", "tickets tenant_id", "replies tenant_id");
            assertThat(cluster.router().value("SELECT count(*) FROM replies WHERE tenant_id = 1"))
                    .isEqualTo("100");
        }
    }

    private static double shareOfTenant(Advice advice) {
        return advice.keys().stream()
                .filter(key -> key.column().equals("tenant_id"))
                .map(key -> Objects.requireNonNull(key.oneShardShare()))
                .findFirst()
                .orElseThrow();
    }

    private static Advice advise(Endpoint database) throws InterruptedException {
        try (AdminSession session = AdminSession.open(DatabaseUrl.parse(database.url()), 0)) {
            return Adviser.advise(session, Duration.ofMillis(50));
        }
    }
}
