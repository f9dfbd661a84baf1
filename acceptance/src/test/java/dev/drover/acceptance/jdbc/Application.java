package dev.drover.acceptance.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.jdbc.DroverDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** An ordinary role of a cluster, and its ways in. */
record Application(TestCluster cluster, String role, String password) {
    /** The role may create tables. */
    static Application create(TestCluster cluster, DataSource asAdmin, String role) throws SQLException {
        String password = role + "'s secret";
        execute(
                asAdmin,
                "CREATE ROLE " + role + " LOGIN PASSWORD $$" + password + "$$",
                "GRANT CREATE ON SCHEMA public TO " + role);
        return new Application(cluster, role, password);
    }

    Endpoint throughProxy() {
        return cluster.router().as(role, password);
    }

    Endpoint onShard(int index) {
        return cluster.shard(index).as(role, password);
    }

    String url() {
        return url("drover", cluster.shard(0));
    }

    String proxyUrl() {
        return url("postgresql", cluster.router());
    }

    static String url(String protocol, Endpoint at) {
        return "jdbc:" + protocol + "://" + at.host() + ":" + at.port() + "/" + at.database();
    }

    DroverDataSource dataSource() {
        return new DroverDataSource(url(), role, password);
    }

    HikariDataSource pool(String url, int size) {
        return new HikariDataSource(poolConfig(url, size));
    }

    HikariConfig poolConfig(String url, int size) {
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl(url);
        config.setUsername(role);
        config.setPassword(password);
        config.setMaximumPoolSize(size);
        return config;
    }

    /** The first integer key of the table that the shard owns. */
    long keyOn(String table, String shard) throws SQLException {
        return keyOn(table, shard, 1);
    }

    long keyOn(String table, String shard, long least) throws SQLException {
        return Long.parseLong(cluster.shard(0)
                .column("SELECT min(k) FROM generate_series(" + least + ", 500) k, drover.locate('" + table
                        + "', k) WHERE shard = '" + shard + "'")
                .getFirst());
    }

    static List<String> column(DataSource source, String query) throws SQLException {
        try (Connection connection = source.getConnection()) {
            return Sql.column(connection, query);
        }
    }

    static void execute(DataSource source, String... statements) throws SQLException {
        try (Connection connection = source.getConnection()) {
            Sql.execute(connection, statements);
        }
    }

    static boolean succeeds(DataSource source, String sql) {
        try {
            execute(source, sql);
            return true;
        } catch (SQLException notYet) {
            return false;
        }
    }

    static void fails(String code, ThrowingCallable work) {
        assertThatThrownBy(work)
                .isInstanceOfSatisfying(
                        SQLException.class,
                        error -> assertThat(error.getSQLState()).as("%s", error).isEqualTo(code));
    }
}
