package dev.drover.router.ddl;

import dev.drover.planner.sql.Token;
import dev.drover.router.catalog.JsonSource;

/**
 * PostgreSQL won't change the type of a column that a trigger depends on. Where the change leaves every key in its slot,
 * as from integer to bigint, the guard is dropped around it.
 */
final class KeyRetyping {
    private KeyRetyping() {}

    /** Drops the guard if the statement is such a change, and gives the work that makes it again. */
    static Runnable release(Shards shards, DdlText statement) {
        if (!statement.is("alter", "table") || statement.targets().isEmpty()) {
            return () -> {};
        }
        Words words = statement.words();
        String table = Shards.relation(statement.targets().getFirst());
        for (int at = words.after(1, "alter"); at != Words.NOWHERE; at = words.after(at, "alter")) {
            int column = words.skip(at, "column");
            int before = words.skip(column + 1, "set", "data");
            int type = words.skip(before, "type");
            if (type > before && keepsValues(words, words.at(column), type)) {
                String name = JsonSource.text(words.at(column).text());
                String keyspace = shards.atHome()
                        .evaluate("drover.retyped_keyspace(" + table + ", " + name + ", "
                                + JsonSource.text(words.at(type).text()) + ")");
                if (!keyspace.isEmpty()) {
                    shards.call(shards.all(), "drover.guard_tree(" + table + ", 'unguarded', NULL, NULL)");
                    return () -> shards.call(
                            shards.all(),
                            "drover.guard_tree(" + table + ", 'distributed', " + keyspace + ", " + name + ")");
                }
            }
        }
        return () -> {};
    }

    /** The type is one word, and any USING is the plain cast that migration tools write. */
    private static boolean keepsValues(Words words, Token column, int type) {
        boolean casts = words.at(type + 1).is("using")
                && words.at(type + 2).isName()
                && words.at(type + 2).text().equals(column.text())
                && words.at(type + 3).text().equals("::")
                && words.at(type + 4).text().equals(words.at(type).text());
        Token next = words.at(type + (casts ? 5 : 1));
        return next.is(",") || next.kind() == Token.Kind.END;
    }
}
