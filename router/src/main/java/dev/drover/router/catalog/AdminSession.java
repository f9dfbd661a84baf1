package dev.drover.router.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Quote;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** A connection with the router's own login, whose failures are {@link SqlError}s. */
public final class AdminSession implements JsonSource, AutoCloseable {
    private static final String SETTINGS =
            "SET search_path = pg_catalog, pg_temp; SET default_transaction_read_only = off;"
                    + " SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0; SET lock_timeout = 0";

    private final Connection connection;

    @FunctionalInterface
    public interface Call<T> {
        T run() throws SQLException;
    }

    private AdminSession(Connection connection) {
        this.connection = connection;
    }

    /** Opens a session on which any one answer may take the given time, or with 0 any time. */
    public static AdminSession open(DatabaseUrl url, int timeoutMillis) {
        return open(url, timeoutMillis, new Properties());
    }

    /** The same, with further pgjdbc properties. */
    public static AdminSession open(DatabaseUrl url, int timeoutMillis, Properties extra) {
        return open(() -> url.open(extra), timeoutMillis);
    }

    /** The same, on a connection that the caller makes. */
    public static AdminSession open(Call<Connection> connect, int timeoutMillis) {
        AdminSession session = new AdminSession(translated(connect));
        try {
            session.run(() -> session.connection.setNetworkTimeout(Runnable::run, timeoutMillis));
            session.script(SETTINGS);
            return session;
        } catch (SqlError e) {
            session.close();
            throw e;
        }
    }

    /** Runs statements that have no parameters. */
    public void script(String sql) {
        run(() -> {
            try (Statement statement = connection.createStatement()) {
                statement.setEscapeProcessing(false);
                statement.execute(sql);
            }
        });
    }

    /** Has the server split the statements, as the driver can't where a function's body is BEGIN ATOMIC. */
    public void wholeScript(String sql) {
        script("DO " + Quote.literal("BEGIN EXECUTE " + Quote.literal(sql) + "; END"));
    }

    /** The first column of each row, nulls left out; empty if the statement returns no rows. */
    public List<String> column(String sql, @Nullable Object... arguments) {
        return translated(() -> {
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                for (int i = 0; i < arguments.length; i++) {
                    statement.setObject(i + 1, arguments[i]);
                }
                List<String> values = new ArrayList<>();
                if (statement.execute()) {
                    try (ResultSet rows = statement.getResultSet()) {
                        while (rows.next()) {
                            String value = rows.getString(1);
                            if (value != null) {
                                values.add(value);
                            }
                        }
                    }
                }
                return values;
            }
        });
    }

    public void execute(String sql, @Nullable Object... arguments) {
        column(sql, arguments);
    }

    public String value(String sql, @Nullable Object... arguments) {
        return column(sql, arguments).getFirst();
    }

    /** The query's one value, read as JSON. */
    public <T> T json(Class<T> type, String sql, @Nullable Object... arguments) {
        return MAPPER.readValue(value(sql, arguments), type);
    }

    /** The first column of each row, read as JSON. */
    public <T> List<T> jsonColumn(Class<T> type, String sql, @Nullable Object... arguments) {
        return column(sql, arguments).stream()
                .map(json -> MAPPER.readValue(json, type))
                .toList();
    }

    public long number(String sql, @Nullable Object... arguments) {
        return Long.parseLong(value(sql, arguments));
    }

    public boolean isTrue(String condition, @Nullable Object... arguments) {
        return !column("SELECT 1 WHERE " + condition, arguments).isEmpty();
    }

    @Override
    public String evaluate(String expression) {
        return value("SELECT " + expression);
    }

    /** Does the work in one snapshot. After a failure the session is of no further use. */
    <T> T inSnapshot(Supplier<T> work) {
        script("BEGIN ISOLATION LEVEL REPEATABLE READ");
        T result = work.get();
        script("COMMIT");
        return result;
    }

    /** Streams what a COPY TO STDOUT gives here into another session's COPY FROM STDIN. */
    public void copyTo(AdminSession other, String copyOut, String copyIn) {
        run(() -> {
            CopyIn to = other.connection.unwrap(PGConnection.class).getCopyAPI().copyIn(copyIn);
            try {
                CopyOut from =
                        connection.unwrap(PGConnection.class).getCopyAPI().copyOut(copyOut);
                for (byte[] row = from.readFromCopy(); row != null; row = from.readFromCopy()) {
                    to.writeToCopy(row, 0, row.length);
                }
                to.endCopy();
            } finally {
                if (to.isActive()) {
                    to.cancelCopy();
                }
            }
        });
    }

    /** Adds a row to a table of one column. It goes by COPY, whose data no log or view shows. */
    public void insertUnseen(String table, String value) {
        byte[] row = ('"' + value.replace("\"", "\"\"") + "\"\n").getBytes(UTF_8);
        run(() -> {
            CopyIn to = connection
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn("COPY " + table + " FROM STDIN (FORMAT csv)");
            to.writeToCopy(row, 0, row.length);
            to.endCopy();
        });
    }

    /** Work that needs the driver's own interface. */
    @FunctionalInterface
    public interface Use<T> {
        T of(Connection connection) throws SQLException;
    }

    public <T> T use(Use<T> work) {
        return translated(() -> work.of(connection));
    }

    int pid() {
        return translated(() -> connection.unwrap(PGConnection.class).getBackendPID());
    }

    /** Returns when a notification has come, or the time is up. */
    public void awaitNotification(int timeoutMillis) {
        run(() -> connection.unwrap(PGConnection.class).getNotifications(timeoutMillis));
    }

    public boolean isBroken() {
        return translated(connection::isClosed);
    }

    /** Also ends a call that another thread is making. PostgreSQL rolls back what is open. */
    public void abort() {
        run(() -> connection.abort(Runnable::run));
    }

    @Override
    public void close() {
        run(connection::close);
    }

    @FunctionalInterface
    private interface Action {
        void run() throws SQLException;
    }

    private void run(Action action) {
        translated(() -> {
            action.run();
            return this;
        });
    }

    private static <T> T translated(Call<T> call) {
        try {
            return call.run();
        } catch (SQLException e) {
            throw asError(e);
        }
    }

    public static SqlError asError(SQLException e) {
        if (e.getCause() instanceof SqlError refusal) {
            return refusal;
        }
        SqlError error = SqlError.of(SqlState.CONNECTION_FAILURE, Objects.toString(e.getMessage()));
        ServerErrorMessage server = e instanceof PSQLException cause ? cause.getServerErrorMessage() : null;
        if (server == null) {
            return error;
        }
        return error.with(SqlError.CODE, server.getSQLState())
                .with(SqlError.MESSAGE, server.getMessage())
                .with(SqlError.DETAIL, server.getDetail())
                .with(SqlError.HINT, server.getHint())
                .with(SqlError.CONTEXT, server.getWhere());
    }
}
