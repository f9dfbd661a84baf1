package dev.drover.router.catalog;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a shard's guard must know of a keyspace, as the catalog had it at one moment. */
public record GuardedKeyspace(String keyspace, long epoch, long version, List<Table> tables) {
    private static final String READ = """
            SELECT json_build_object('keyspace', drover.describe_keyspace(id)::text, 'epoch', epoch, 'version', version,
                'tables', ARRAY(
                    SELECT json_build_object('name', o.relation, 'splitColumn', split_column)
                    FROM drover.placed_table p JOIN drover.outline o ON o.oid = p.relation WHERE keyspace_id = id))
            FROM drover.keyspace, drover.cluster WHERE id = ?""";
    private static final String DEFINE = """
            SELECT drover.define_keyspace((k ->> 'id')::int, k ->> 'keyType', (k ->> 'ranges')::json, ?, (k ->> 'mapping')::jsonb)
            FROM CAST(? AS json) k""";

    record Table(String name, @Nullable String splitColumn) {}

    public static GuardedKeyspace read(AdminSession home, int id) {
        return home.json(GuardedKeyspace.class, READ, id);
    }

    /** Makes the functions that the guard calls. */
    public void define(AdminSession shard) {
        shard.execute(DEFINE, epoch, keyspace);
    }

    /** Brings a shard that guards the keyspace's tables up to date. It fails with 55P03 if a table stays busy. */
    public void renew(AdminSession shard, int waitMillis) {
        if (version > 0) {
            define(shard);
            for (Table table : tables) {
                shard.execute(
                        "SELECT drover.guard_split(to_regclass(?), ?::name, ?, ?)",
                        table.name,
                        table.splitColumn,
                        version,
                        waitMillis);
            }
        }
    }
}
