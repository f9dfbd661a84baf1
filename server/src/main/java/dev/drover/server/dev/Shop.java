package dev.drover.server.dev;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;

/** A small shop with distributed and reference tables, and the same rows on every run. */
public final class Shop {
    private Shop() {}

    public static String schema() {
        return SqlFile.read(Shop.class, "/dev/drover/server/shop/schema.sql");
    }

    public static String data() {
        return SqlFile.read(Shop.class, "/dev/drover/server/shop/data.sql");
    }

    /** Loads it through a router in one transaction, unless it is there already. */
    public static void load(DatabaseUrl router) {
        try (AdminSession session = AdminSession.open(router, 0)) {
            session.script("RESET search_path");
            if (session.isTrue("to_regclass('order_items') IS NULL OR to_regclass('stock') IS NULL")) {
                session.script("BEGIN");
                session.script(schema());
                session.script(data());
                session.script("COMMIT");
            }
        }
    }
}
