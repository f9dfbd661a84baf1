package dev.drover.router.ddl;

import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.router.catalog.JsonSource;
import java.util.List;

/** Only the home shard talks to foreign servers. Another that did couldn't prepare its transaction afterwards. */
final class ForeignTables {
    private ForeignTables() {}

    static boolean areAll(List<Integer> relations, Schema schema) {
        return !relations.isEmpty()
                && relations.stream()
                        .map(schema::relation)
                        .allMatch(relation -> relation != null && relation.kind() == Relation.Kind.FOREIGN_TABLE);
    }

    /** Runs IMPORT FOREIGN SCHEMA at home, and spells its tables out for the others. Returns the command tag. */
    static String importSchema(Shards shards, String sql) {
        String known = shards.atHome().evaluate("ARRAY(SELECT ftrelid FROM pg_catalog.pg_foreign_table)");
        String tag = shards.execution().execute(shards.home(), sql).tag();
        String definitions = "drover.foreign_table_definitions(" + JsonSource.text(known) + "::pg_catalog.oid[])";
        for (String definition : shards.atHome().read(definitions, String[].class)) {
            shards.execute(shards.others(), shard -> definition);
        }
        return tag;
    }
}
