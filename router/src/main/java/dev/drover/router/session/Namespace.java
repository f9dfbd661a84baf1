package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A client's prepared statements and portals, by name. The empty name is the unnamed one. */
final class Namespace {
    static final int MAX_STATEMENTS = 100_000;

    private final Map<String, ClientStatement> statements = new HashMap<>(2);
    private final Map<String, Portal> portals = new HashMap<>(2);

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
    }

    void put(String name, ClientStatement statement) {
        statements.put(name, statement);
    }

    void closeStatement(String name) {
        statements.remove(name);
    }

    Map<String, ClientStatement> namedStatements() {
        Map<String, ClientStatement> named = new HashMap<>(statements);
        named.remove("");
        return named;
    }

    void closeNamedStatements() {
        statements.keySet().removeIf(name -> !name.isEmpty());
    }

    @Nullable
    Portal findPortal(String name) {
        return portals.get(name);
    }

    void put(String name, Portal portal) {
        if (!name.isEmpty() && portals.containsKey(name)) {
            throw SqlError.of(SqlState.DUPLICATE_CURSOR, "cursor \"" + name + "\" already exists");
        }
        Portal replaced = portals.put(name, portal);
        if (replaced != null) {
            replaced.close();
        }
    }

    void closePortal(String name) {
        Portal portal = portals.remove(name);
        if (portal != null) {
            portal.close();
        }
    }

    void closePortals() {
        if (!portals.isEmpty()) {
            portals.values().forEach(Portal::close);
            portals.clear();
        }
    }
}
