package dev.drover.router.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.write.Keys;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Request;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A key that PostgreSQL worked out. The home shard does that, in the client's transaction, so sequences count up in the
 * order of the rows.
 *
 * @param text null for NULL
 * @param value the key in the form that the caller asked for
 */
@SuppressWarnings("ArrayRecordComponent") // never compared
public record StoredKey(@Nullable String text, byte @Nullable [] value) {
    /**
     * Asks for the keys in column {@code k} of a FROM item, in its order.
     *
     * @param value an expression over {@code k}, whose binary form becomes {@link #value}
     */
    public static CompletableFuture<List<StoredKey>> ask(
            Execution execution, String value, String from, Parameters parameters) {
        String sql = "SELECT pg_catalog.convert_to(k::pg_catalog.text, 'UTF8'), " + value
                + ", pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL FROM " + from;
        Shard home = execution.map().home();
        return execution
                .join(home, Access.READ)
                .thenCompose(link -> link.rows(Request.of(sql, parameters, Formats.BINARY)))
                .thenCompose(rows -> {
                    List<StoredKey> keys = rows.stream()
                            .map(row -> new StoredKey(
                                    row.values()[0] == null ? null : new String(row.values()[0], UTF_8),
                                    row.values()[1]))
                            .toList();
                    // A key's expression may call a function that writes.
                    boolean wrote =
                            !rows.isEmpty() && "\1".equals(rows.getLast().textOrNull(2));
                    return execution
                            .join(home, wrote ? Access.WRITE : Access.READ)
                            .thenApply(link -> keys);
                });
    }

    /** Asks for so many values of a default. */
    public static CompletableFuture<List<StoredKey>> draw(
            Execution execution, Relation table, String defaultSql, int count, String value) {
        if (count == 0) {
            return CompletableFuture.completedFuture(List.of());
        }
        String from = "(SELECT CAST(%s AS %s) AS k FROM pg_catalog.generate_series(1, %s) OFFSET 0) AS keys"
                .formatted(defaultSql, Keys.typeSql(table), count);
        return ask(execution, value, from, Parameters.NONE);
    }

    /** Its slot in the table, or {@link Slots#NULL}. */
    public int slot(Relation table) {
        return text == null ? Slots.NULL : table.storedKeyReader().ofString(text);
    }

    /** The slot's owner. A row with a null key goes to any of the table's shards, which rejects it. */
    static Shard owner(Execution execution, Relation table, int slot) {
        return execution.map().owner(table.keyspace(), Math.max(slot, 0));
    }
}
