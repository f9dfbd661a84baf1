package dev.drover.planner.route;

import dev.drover.planner.schema.ForeignKey;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Name;
import java.util.List;

/** SET CONSTRAINTS inside code, where no router can pass it on, nor add the twins of the foreign keys that it names. */
final class Deferrals {
    private Deferrals() {}

    /** Code that defers a foreign key on an id alone, but not its twin, works only while one shard has the keyspace. */
    static void survey(Command.SetConstraints set, Schema schema, Conduct conduct) {
        conduct.add(Conduct.Trait.SETS_CONSTRAINTS);
        if (!set.deferred()) {
            conduct.add(Conduct.Trait.CHECKS_CONSTRAINTS);
        }
        List<String> named = set.constraints().stream().map(Name::name).toList();
        if (!set.deferred() || named.isEmpty()) {
            return;
        }
        for (Relation table : schema.relations()) {
            List<ForeignKey> keys = table.constraints().foreignKeys();
            for (ForeignKey key : keys) {
                if (named.contains(key.name())
                        && needsTwin(table, key, schema)
                        && keys.stream().noneMatch(twin -> twin.isTwinOf(key) && named.contains(twin.name()))) {
                    conduct.needs(
                            Footprint.all(table.keyspace()),
                            "defers " + key.name()
                                    + " without the foreign key that Drover adds beside it (say ALL DEFERRED)");
                }
            }
        }
    }

    private static boolean needsTwin(Relation table, ForeignKey key, Schema schema) {
        Relation parent = schema.relation(key.referenced());
        return table.isDistributed()
                && parent != null
                && parent.isDistributed()
                && !key.columns().contains(table.keyColumn().name());
    }
}
