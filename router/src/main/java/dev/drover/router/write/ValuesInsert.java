package dev.drover.router.write;

import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.write.Keys;
import dev.drover.planner.write.WritePlan;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardRequest;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Runs INSERT ... VALUES as one statement for each shard. A key that PostgreSQL had to work out becomes a literal. */
final class ValuesInsert {
    private final Execution execution;
    private final WritePlan.Values plan;
    private final Relation table;
    private final Source source;
    private final int[] slots;
    private final WriteResult result;
    private @Nullable Shard ofLastRow;

    ValuesInsert(Execution execution, WritePlan.Values plan) {
        this.execution = execution;
        this.plan = plan;
        table = Objects.requireNonNull(plan.destination().table());
        source = execution.source();
        result = new WriteResult(execution, plan.destination().reply(), true);
        slots = new int[plan.rows().size()];
    }

    CompletableFuture<RowSource> run() {
        KeyReader reader = table.storedKeyReader();
        StringJoiner unread = new StringJoiner(
                        ", ", "(" + plan.with().render(source) + "VALUES ", " OFFSET 0) AS keys(k)")
                .setEmptyValue("");
        for (int i = 0; i < slots.length; i++) {
            WritePlan.Row row = plan.rows().get(i);
            slots[i] = row.operand()
                    .slot(
                            reader,
                            execution.arguments(),
                            number -> execution.parameters().type(number - 1));
            if (slots[i] < 0) {
                unread.add("(CAST(" + row.key().render(source) + " AS " + Keys.typeSql(table) + "))");
            }
        }
        CompletableFuture<List<StoredKey>> keys = unread.length() == 0
                ? CompletableFuture.completedFuture(List.of())
                : StoredKey.ask(execution, "NULL", unread.toString(), execution.parameters());
        return keys.thenCompose(known -> result.insert(plan.destination(), statements(known.iterator()))
                        .thenCompose(inserted -> LastDraw.ofInsert(execution, table, ofLastRow)))
                .thenApply(done -> result);
    }

    private List<ShardRequest> statements(Iterator<StoredKey> keys) {
        WritePlan.Destination destination = plan.destination();
        Map<Shard, StringBuilder> rows = new TreeMap<>(Comparator.comparingInt(Shard::id));
        for (int i = 0; i < slots.length; i++) {
            WritePlan.Row row = plan.rows().get(i);
            StoredKey stored = slots[i] < 0 ? keys.next() : null;
            String key = stored == null
                    ? row.key().render(source)
                    : stored.text() == null ? "NULL" : Quote.literal(stored.text());
            Shard shard = StoredKey.owner(execution, table, stored == null ? slots[i] : stored.slot(table));
            ofLastRow = shard;
            StringBuilder sql = rows.computeIfAbsent(shard, first -> new StringBuilder());
            row.before().renderTo(sql.append(sql.isEmpty() ? "VALUES " : ", "), source);
            sql.append(destination.reply().returnsRows() ? Keys.numbered(table, i, key) : key);
            row.after().renderTo(sql, source);
        }
        String head = destination.head().render(source);
        String tail = destination.tail().render(source);
        return rows.entrySet().stream()
                .map(each -> new ShardRequest(
                        each.getKey(),
                        Request.of(head + each.getValue() + tail, execution.parameters(), result.numberedFormats())))
                .toList();
    }
}
