package dev.drover.acceptance.jdbc;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.jdbc.DroverDataSource;
import java.sql.SQLException;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Two shards on which no router has the admin's login. Role bank has made its tables with Flyway, in-process. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class WithoutProxy {
    TestCluster cluster;
    Application bank;
    Application other;
    DroverDataSource source;
    /** An account on each shard. */
    long atHome;

    long away;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2, 0);
        Endpoint admin = cluster.shard(0);
        try (DroverDataSource asAdmin = new Application(cluster, admin.user(), admin.password()).dataSource()) {
            bank = Application.create(cluster, asAdmin, "bank");
            other = Application.create(cluster, asAdmin, "other");
            Application.execute(
                    asAdmin,
                    "CREATE SCHEMA private",
                    "CREATE TYPE private.mood AS ENUM ('calm')",
                    "CREATE TABLE private.notes (id serial PRIMARY KEY, mood private.mood DEFAULT 'calm')",
                    "SELECT create_distributed_table('private.notes', 'id')",
                    "CREATE VIEW private.calm AS TABLE private.notes");
        }
        source = bank.dataSource();
        Flyway.configure()
                .dataSource(source)
                .locations("classpath:dev/drover/acceptance/jdbc")
                .baselineOnMigrate(true)
                .baselineVersion("0")
                .load()
                .migrate();
        atHome = bank.keyOn("accounts", "s1");
        away = bank.keyOn("accounts", "s2");
    }

    @AfterAll
    void stop() throws Exception {
        source.close();
        cluster.close();
    }

    String value(String query) throws SQLException {
        return Application.column(source, query).getFirst();
    }

    static String add(long account, int amount) {
        return "UPDATE accounts SET balance = balance + " + amount + " WHERE id = " + account;
    }

    /** A commit across both shards, and a read of both. */
    String transferAndSum() throws SQLException {
        Application.execute(source, "BEGIN", add(atHome, -1), add(away, 1), "COMMIT");
        return value("SELECT sum(balance) FROM accounts");
    }
}
