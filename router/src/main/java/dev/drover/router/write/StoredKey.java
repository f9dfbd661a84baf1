package dev.drover.router.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Column;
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
 * A key, or the value of a split column, that PostgreSQL worked out. The home shard does that, in the client's transaction, so sequences count up in the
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
        String sql = "SELECT pg_catalog.convert_to(drover.spelling(k), 'UTF8'), " + value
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
            Execution execution, Column column, String defaultSql, int count, String value) {
        if (count == 0) {
            return CompletableFuture.completedFuture(List.of());
        }
        String from = "(SELECT CAST(%s AS %s) AS k FROM pg_catalog.generate_series(1, %s) OFFSET 0) AS keys"
                .formatted(defaultSql, Keys.typeSql(column), count);
        return ask(execution, value, from, Parameters.NONE);
    }

    /** As the column stores it. */
    public Key in(Column column) {
        return text == null ? Key.NULL : column.storedReader().ofString(text);
    }
}
