package dev.drover.router.session;

import dev.drover.planner.Heap;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A client's prepared statements and portals, by name. The empty name is the unnamed one. */
final class Namespace {
    static final int MAX_STATEMENTS = 100_000;

    private static final int MAX_BYTES = Heap.share(4, Integer.MAX_VALUE);
    /** Estimates of what a statement holds with its plan. */
    private static final int BYTES_PER_STATEMENT = 2048;

    private static final int BYTES_PER_SHAPE_CHAR = 32;

    private final Map<String, ClientStatement> statements = new HashMap<>(2);
    private final Map<String, Portal> portals = new HashMap<>(2);
    /** Of the named ones. */
    private long statementBytes;

    private long portalBytes;

    ClientStatement statement(String name) {
        ClientStatement statement = statements.get(name);
        if (statement == null) {
            throw SqlError.of(
                    SqlState.INVALID_SQL_STATEMENT_NAME,
                    name.isEmpty()
                            ? "unnamed prepared statement does not exist"
                            : "prepared statement \"" + name + "\" does not exist");
        }
        return statement;
    }

    void requireFreeStatement(String name) {
        if (!name.isEmpty() && statements.containsKey(name)) {
            throw SqlError.of(
                    SqlState.DUPLICATE_PREPARED_STATEMENT, "prepared statement \"" + name + "\" already exists");
        }
        if (statements.size() >= MAX_STATEMENTS) {
            throw SqlError.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "a connection can have at most " + MAX_STATEMENTS + " prepared statements")
                    .with(SqlError.HINT, "Close or DEALLOCATE those that are no longer used.");
        }
        requireRoom(name);
    }

    private void requireRoom(String name) {
        if (!name.isEmpty() && statementBytes + portalBytes > MAX_BYTES) {
            throw SqlError.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "a connection's prepared statements and portals can take at most " + (MAX_BYTES >> 20)
                                    + " MB")
                    .with(SqlError.HINT, "Close or DEALLOCATE those that are no longer used.");
        }
    }

    private static long bytes(String name, @Nullable ClientStatement statement) {
        if (name.isEmpty() || statement == null) {
            return 0;
        }
        long shapeChars =
                statement.source == null ? 0 : statement.source.shape().length();
        return BYTES_PER_STATEMENT + name.length() + statement.text().length() + BYTES_PER_SHAPE_CHAR * shapeChars;
    }

    private static long bytes(String name, Portal portal) {
        if (name.isEmpty()) {
            return 0;
        }
        long bytes = bytes(name, portal.statement);
        for (byte[] value : portal.parameters.values()) {
            bytes += Long.BYTES + (value == null ? 0 : value.length);
        }
        return bytes;
    }

    void put(String name, ClientStatement statement) {
        statementBytes += bytes(name, statement) - bytes(name, statements.put(name, statement));
    }

    void closeStatement(String name) {
        statementBytes -= bytes(name, statements.remove(name));
    }

    Map<String, ClientStatement> namedStatements() {
        Map<String, ClientStatement> named = new HashMap<>(statements);
        named.remove("");
        return named;
    }

    void closeNamedStatements() {
        statements.keySet().removeIf(name -> !name.isEmpty());
        statementBytes = 0;
    }

    @Nullable
    Portal findPortal(String name) {
        return portals.get(name);
    }

    void put(String name, Portal portal) {
        if (!name.isEmpty() && portals.containsKey(name)) {
            throw SqlError.of(SqlState.DUPLICATE_CURSOR, "cursor \"" + name + "\" already exists");
        }
        requireRoom(name);
        portalBytes += bytes(name, portal);
        Portal replaced = portals.put(name, portal);
        if (replaced != null) {
            replaced.close();
        }
    }

    void closePortal(String name) {
        Portal portal = portals.remove(name);
        if (portal != null) {
            portalBytes -= bytes(name, portal);
            portal.close();
        }
    }

    void closePortals() {
        if (!portals.isEmpty()) {
            portals.values().forEach(Portal::close);
            portals.clear();
            portalBytes = 0;
        }
    }
}
