package dev.drover.acceptance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.server.postgres.PostgresServer;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/** A login to a database on loopback: a router, a shard or plain PostgreSQL. Each one-line query connects anew. */
public record Endpoint(int port, String database, String user, String password) {
    public String host() {
        return PostgresServer.HOST;
    }

    public Endpoint as(String otherUser, String otherPassword) {
        return new Endpoint(port, database, otherUser, otherPassword);
    }

    /** A postgresql:// URL with the password in it. */
    public String url() {
        return "postgresql://" + encode(user) + ":" + encode(password) + "@" + address();
    }

    public String urlWithoutPassword() {
        return "postgresql://" + encode(user) + "@" + address();
    }

    public String jdbcUrl() {
        return "jdbc:postgresql://" + address();
    }

    public Connection connect() throws SQLException {
        return connect(Map.of());
    }

    /** Connects with pgjdbc properties, such as preferQueryMode. A reply that takes two minutes fails the test. */
    public Connection connect(Map<String, String> driverProperties) throws SQLException {
        Properties properties = new Properties();
        properties.putAll(Map.of("user", user, "password", password, "socketTimeout", "120"));
        properties.putAll(driverProperties);
        return DriverManager.getConnection(jdbcUrl(), properties);
    }

    public void execute(String... statements) throws SQLException {
        try (Connection connection = connect()) {
            Sql.execute(connection, statements);
        }
    }

    public List<List<String>> rows(String query) throws SQLException {
        try (Connection connection = connect()) {
            return Sql.rows(connection, query);
        }
    }

    public List<String> column(String query) throws SQLException {
        try (Connection connection = connect()) {
            return Sql.column(connection, query);
        }
    }

    public @Nullable String value(String query) throws SQLException {
        try (Connection connection = connect()) {
            return Sql.value(connection, query);
        }
    }

    /** psql without a start-up file, stopping at the first error. */
    public Command psql(String... arguments) {
        return client("psql").with("-X", "-v", "ON_ERROR_STOP=1").with(arguments);
    }

    public Command pgbench(String... arguments) {
        return client("pgbench").with(arguments);
    }

    /** One of PostgreSQL's client programs, pointed here through its environment. */
    public Command client(String program) {
        return reachedBy(Command.of(TestServer.BINARIES.program(program).toString()));
    }

    /** Points a program that reads libpq's variables here. */
    public Command reachedBy(Command command) {
        return command.env("PGHOST", host())
                .env("PGPORT", Integer.toString(port))
                .env("PGDATABASE", database)
                .env("PGUSER", user)
                .env("PGPASSWORD", password)
                .env("PGCLIENTENCODING", "UTF8");
    }

    private String address() {
        return host() + ":" + port + "/" + encode(database);
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }
}
