package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.wire.Parameters;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A client's prepared statements and portals, by name. The empty name is the unnamed one. */
final class Namespace {
    static final int MAX_STATEMENTS = 100_000;

    /** What a client may keep whatever others do, and the size from which the unnamed statement and portal count. */
    static final int UNCOUNTED_BYTES = 64 << 10;

    private static final long MAX_BYTES = Room.KEPT.largestShare();
    private static final int OWN_BYTES_PER_STATEMENT = 512;
    private static final int OWN_BYTES_PER_LITERAL = 20;
    /** Estimates of what a statement holds with its plan. */
    private static final int BYTES_PER_STATEMENT = 2048;

    static final int BYTES_PER_SHAPE_CHAR = 32;

    private final Map<String, ClientStatement> statements = new HashMap<>(2);
    private final Map<String, Portal> portals = new HashMap<>(2);
    /** Of the named ones. */
    private long statementBytes;

    private long portalBytes;

    private final Room.Share share = Room.KEPT.newShare();
    /** What this client alone holds, which leaves out plans: they are shared, and give way when the heap is short. */
    private long ownBytes;

    private boolean released;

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
        if (!name.isEmpty() && statements.size() - (statements.containsKey("") ? 1 : 0) >= MAX_STATEMENTS) {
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
        return bytes(name, portal.statement) + argumentBytes(portal);
    }

    static long argumentBytes(Portal portal) {
        long bytes = 0;
        for (byte[] value : portal.parameters.values()) {
            bytes += Long.BYTES + (value == null ? 0 : value.length);
        }
        return bytes;
    }

    private static long ownBytes(String name, @Nullable ClientStatement statement) {
        if (statement == null || (name.isEmpty() && textBytes(statement) <= UNCOUNTED_BYTES)) {
            return 0;
        }
        return OWN_BYTES_PER_STATEMENT + name.length() + textBytes(statement);
    }

    static long textBytes(ClientStatement statement) {
        long literals = statement.source == null ? 0 : statement.source.literalCount();
        return 2L * statement.text().length() + OWN_BYTES_PER_LITERAL * literals;
    }

    private static long ownBytes(String name, @Nullable Portal portal) {
        if (portal == null) {
            return 0;
        }
        long bytes = argumentBytes(portal);
        if (name.isEmpty()) {
            return bytes > UNCOUNTED_BYTES ? bytes : 0;
        }
        return bytes + ownBytes(name, portal.statement);
    }

    private void addOwn(long bytes) {
        if (bytes != 0 && !released) {
            if (!share.tryResize(Math.max(0, ownBytes + bytes - UNCOUNTED_BYTES))) {
                throw Room.full("more prepared statements and portals");
            }
            ownBytes += bytes;
        }
    }

    void put(String name, ClientStatement statement) {
        addOwn(ownBytes(name, statement) - ownBytes(name, statements.get(name)));
        statementBytes += bytes(name, statement) - bytes(name, statements.put(name, statement));
    }

    void closeStatement(String name) {
        ClientStatement closed = statements.remove(name);
        statementBytes -= bytes(name, closed);
        addOwn(-ownBytes(name, closed));
    }

    Map<String, ClientStatement> namedStatements() {
        Map<String, ClientStatement> named = new HashMap<>(statements);
        named.remove("");
        return named;
    }

    void closeNamedStatements() {
        namedStatements().keySet().forEach(this::closeStatement);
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
        addOwn(ownBytes(name, portal) - (ownBytes == 0 ? 0 : ownBytes(name, portals.get(name))));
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
            addOwn(-ownBytes(name, portal));
            portal.close();
        }
    }

    void closePortals() {
        if (!portals.isEmpty()) {
            portals.values().forEach(Portal::close);
            if (ownBytes > 0) {
                portals.forEach((name, portal) -> addOwn(-ownBytes(name, portal)));
            }
            portals.clear();
            portalBytes = 0;
        }
    }

    /** The unnamed portal lasts as long as its transaction, but needs no large arguments once it has run. */
    void dropSpentArguments() {
        Portal portal = ownBytes > UNCOUNTED_BYTES ? portals.get("") : null;
        if (portal != null && portal.finalTag != null && ownBytes("", portal) > 0) {
            Portal spent = new Portal(portal.statement, Parameters.NONE, portal.resultFormats);
            spent.finalTag = portal.finalTag;
            put("", spent);
        }
    }

    void release() {
        closePortals();
        released = true;
        share.release();
    }
}
