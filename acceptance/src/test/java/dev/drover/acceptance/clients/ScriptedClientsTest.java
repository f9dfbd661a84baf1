package dev.drover.acceptance.clients;

import static dev.drover.acceptance.clients.Comparison.onItems;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.clients.Comparison.Client;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Clients that are programs of their own. DROVER_PYTHON_BIN is the folder of a Python that has the libraries. */
class ScriptedClientsTest extends OnClients {
    private static final String PYTHON = Path.of(System.getenv().getOrDefault("DROVER_PYTHON_BIN", ""), "python3")
            .toString();

    @Test
    void psycopg() throws Exception {
        assertThat(Comparison.run(cluster, "psycopg", onItems(python("use_psycopg.py"))))
                .contains("abandoned_copy: (0,)", "cancel: ('57014', (50,))");
    }

    @Test
    void asyncpg() throws Exception {
        assertThat(Comparison.run(cluster, "asyncpg", onItems(python("use_asyncpg.py"))))
                .contains("batches: ('23514', <Record count=330 max=399>)", "cancel: 0");
    }

    @Test
    void sqlAlchemy() throws Exception {
        assertThat(Comparison.run(cluster, "sqlalchemy", python("use_sqlalchemy.py")))
                .contains("autogenerate_finds_no_change: []", "migration: 32", "cancel: ('QueryCanceled', 2010)");
    }

    @Test
    void django() throws Exception {
        assertThat(Comparison.run(cluster, "django", python("use_django.py")))
                .contains("bulk_writes: (30, 10)", "cancel: ('QueryCanceled', 1)", "flush: 10");
    }

    @Test
    void nodePostgres() throws Exception {
        assertThat(Comparison.run(cluster, "node_postgres", onItems(node("use-pg.js"))))
                .contains("cancel: \"57014\"", "statement timeout: \"57014\"");
    }

    @Test
    void postgresJs() throws Exception {
        assertThat(Comparison.run(cluster, "postgres_js", onItems(node("use-postgres.js"))))
                .contains(
                        "failed pipeline leaves nothing: [\"23505\",[]]",
                        "update from values: 10",
                        "cancel: [\"57014\",[{\"count\":\"40\"}]]");
    }

    @Test
    void knex() throws Exception {
        assertThat(Comparison.run(cluster, "knex", node("use-knex.js")))
                .contains(
                        "migrations: [[1,[\"tables\",\"changes\"]],[1,[\"changes\",\"tables\"]],[1,[\"tables\"]]]",
                        "savepoint: [24,[\"23505\",\"users_email_unique\"],[{\"sum\":\"1560.00\"}]]",
                        "timeout cancels: \"KnexTimeoutError\"");
    }

    @Test
    void psql() throws Exception {
        String script = Comparison.resource("psql.sql");
        assertThat(Comparison.run(
                        cluster,
                        "psql",
                        onItems(database -> lines(database.psql("-A").input(script)))))
                .contains("COPY 3", "Table \"psql.items\"");
    }

    @Test
    void sysbench() throws Exception {
        Endpoint router = cluster.router();
        sysbench(router, "--table-size=2000", "prepare");
        router.execute(
                "CREATE TABLE seed AS TABLE sbtest1",
                "TRUNCATE sbtest1",
                "SELECT create_distributed_table('sbtest1', 'id')",
                "INSERT INTO sbtest1 TABLE seed");

        assertThat(sysbench(router, "--table-size=2000", "--threads=4", "--events=60", "--time=0", "run"))
                .containsPattern("transactions: +60 ");
        assertThat(router.rows("SELECT count(*), count(DISTINCT id) FROM sbtest1"))
                .containsExactly(List.of("2000", "2000"));
        assertThat(cluster.shard(1).value("SELECT count(*) FROM sbtest1")).isNotEqualTo("0");
    }

    private static String sysbench(Endpoint database, String... arguments) throws Exception {
        return database.reachedBy(Command.of("sysbench", "oltp_read_write", "--db-driver=pgsql"))
                .with("--pgsql-host=" + database.host(), "--pgsql-port=" + database.port())
                .with("--pgsql-db=" + database.database(), "--pgsql-user=" + database.user())
                .with(arguments)
                .run()
                .orFail()
                .out();
    }

    private static Client python(String file) {
        return program(PYTHON, "-B", Path.of("src/test/python", file).toString());
    }

    private static Client node(String file) {
        return program("node", Path.of("src/test/node", file).toString());
    }

    private static Client program(String... words) {
        return database -> lines(database.reachedBy(Command.of(words))
                .env("DATABASE_URL", database.url())
                .env("SLOW", Cancels.SLOW)
                .env("ASLEEP", Cancels.ASLEEP));
    }

    private static List<String> lines(Command command) throws Exception {
        return command.run().orFail().out().lines().toList();
    }
}
