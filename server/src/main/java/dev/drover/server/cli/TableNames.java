package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;

/** Commands keep off the role's search path, where another role's function could stand in for a built-in one. */
final class TableNames {
    /** SQL for a view's {@code table_name} as people write it. */
    static final String SHOWN = "regexp_replace(table_name::text, '^public[.]', '')";

    private TableNames() {}

    /** The qualified name of the table that the role's search path finds. */
    static String qualified(AdminSession session, String name) {
        String oid = onRolesPath(session, "SELECT ?::pg_catalog.regclass::pg_catalog.oid", name);
        return session.value("SELECT ?::oid::regclass", oid);
    }

    /** Runs one query, which must qualify every name that it doesn't mean to look up there. */
    static String onRolesPath(AdminSession session, String query, Object... arguments) {
        session.script("RESET search_path");
        String value = session.value(query, arguments);
        session.script("SET search_path = pg_catalog, pg_temp");
        return value;
    }
}
