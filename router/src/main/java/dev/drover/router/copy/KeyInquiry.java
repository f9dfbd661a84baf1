package dev.drover.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.Keys;
import dev.drover.router.copy.CopySplitter.DefaultKey;
import dev.drover.router.exec.Execution;
import dev.drover.router.wire.Parameters;
import dev.drover.router.write.StoredKey;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Asks PostgreSQL for the keys of a COPY that the router can't be sure of. */
record KeyInquiry(Execution execution, Relation table, CopyOptions options) {
    CompletableFuture<List<Integer>> slots(List<byte[]> spellings) {
        if (spellings.isEmpty()) {
            return CompletableFuture.completedFuture(List.of());
        }
        String list =
                spellings.stream().map(HexFormat.of()::formatHex).collect(Collectors.joining("\",\"", "{\"", "\"}"));
        String from = "pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY AS spellings(hex, n), "
                + "drover.stored_key(pg_catalog.decode(hex, 'hex'), "
                + options.encoding().sql() + ", "
                + Quote.literal(Keys.typeSql(table)) + ") AS k ORDER BY n";
        return StoredKey.ask(execution, "NULL", from, Parameters.NONE.plus(0, false, list.getBytes(UTF_8)))
                .thenApply(keys -> keys.stream().map(this::slot).toList());
    }

    CompletableFuture<List<DefaultKey>> defaults(int count) {
        String value = options.isBinary()
                ? "k"
                : "pg_catalog.convert_to(k::pg_catalog.text, "
                        + options.encoding().sql() + ")";
        return StoredKey.draw(execution, table, Keys.defaultSql(table), count, value)
                .thenApply(keys -> keys.stream()
                        .map(key -> new DefaultKey(slot(key), key.value()))
                        .toList());
    }

    private int slot(StoredKey key) {
        return key.text() == null ? RowReader.NO_KEY : key.slot(table);
    }
}
