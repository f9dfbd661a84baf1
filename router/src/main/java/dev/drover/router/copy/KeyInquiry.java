package dev.drover.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.placement.Key;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.Keys;
import dev.drover.router.exec.Execution;
import dev.drover.router.wire.Parameters;
import dev.drover.router.write.StoredKey;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Asks PostgreSQL for the keys of a COPY that the router can't be sure of. */
record KeyInquiry(Execution execution, Relation table, KeyField field, CopyOptions options) {
    CompletableFuture<List<Key>> keys(List<byte[]> spellings) {
        if (spellings.isEmpty()) {
            return CompletableFuture.completedFuture(List.of());
        }
        String list =
                spellings.stream().map(HexFormat.of()::formatHex).collect(Collectors.joining("\",\"", "{\"", "\"}"));
        String from = "pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY AS spellings(hex, n), "
                + "drover.stored_key(pg_catalog.decode(hex, 'hex'), "
                + options.encoding().sql() + ", "
                + Quote.literal(Keys.typeSql(field.column())) + ") AS k ORDER BY n";
        return StoredKey.ask(execution, "NULL", from, Parameters.NONE.plus(0, false, list.getBytes(UTF_8)))
                .thenApply(
                        keys -> keys.stream().map(key -> key.in(field.column())).toList());
    }

    CompletableFuture<List<RowReader.Filling>> defaults(int count) {
        String value = options.isBinary()
                ? "k"
                : "pg_catalog.convert_to(drover.spelling(k), "
                        + options.encoding().sql() + ")";
        return StoredKey.draw(execution, field.column(), Keys.defaultSql(table, field.column()), count, value)
                .thenApply(keys -> keys.stream()
                        .map(key -> new RowReader.Filling(field, key.in(field.column()), key.value()))
                        .toList());
    }
}
