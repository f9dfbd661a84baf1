package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code drover.key_tables}.
 *
 * @param source what follows FROM to give the key's rows
 */
record KeyTable(String relation, String columns, String source) {

    /** Readies a session for work on all of a key's rows, which may be many and which no policy may hide. */
    static List<KeyTable> of(AdminSession session, KeyOptions tenant, boolean withReference) {
        session.use(connection -> {
            connection.setNetworkTimeout(Runnable::run, 0);
            return connection;
        });
        tenant.findTable(session);
        session.script("SET row_security = off");
        return Rows.as(
                KeyTable[].class,
                session,
                "SELECT * FROM drover.key_tables(?::regclass, ?, ?)",
                tenant.table,
                tenant.key,
                withReference);
    }

    Map<String, @Nullable Object> withCount(long rows) {
        Map<String, @Nullable Object> line = new LinkedHashMap<>();
        line.put("table", relation);
        line.put("rows", rows);
        return line;
    }
}
