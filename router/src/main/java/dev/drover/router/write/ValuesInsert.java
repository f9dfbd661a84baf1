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
import dev.drover.router.exec.WriteTurns;
import java.util.ArrayList;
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

    private record Keyed(WritePlan.Row row, String key) {}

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
        return keys.thenCompose(known -> insert(deal(known.iterator()))
                        .thenCompose(inserted -> LastDraw.ofInsert(execution, table, ofLastRow)))
                .thenApply(done -> result);
    }

    /** Subqueries that run on several shards must see one state. */
    private CompletableFuture<Void> insert(Map<Shard, List<Keyed>> rows) {
        WriteTurns turns = plan.readsTables() ? execution.writeTurns(List.copyOf(rows.keySet())) : null;
        if (turns != null) {
            return turns.take((shard, turn) -> statement(Objects.requireNonNull(rows.get(shard)), turn), result::add);
        }
        return result.insert(
                plan.destination(),
                rows.entrySet().stream()
                        .map(each -> new ShardRequest(each.getKey(), statement(each.getValue(), null)))
                        .toList());
    }

    private Map<Shard, List<Keyed>> deal(Iterator<StoredKey> keys) {
        Map<Shard, List<Keyed>> rows = new TreeMap<>(Comparator.comparingInt(Shard::id));
        for (int i = 0; i < slots.length; i++) {
            WritePlan.Row row = plan.rows().get(i);
            StoredKey stored = slots[i] < 0 ? keys.next() : null;
            String key = stored == null
                    ? row.key().render(source)
                    : stored.text() == null ? "NULL" : Quote.literal(stored.text());
            Shard shard = StoredKey.owner(execution, table, stored == null ? slots[i] : stored.slot(table));
            ofLastRow = shard;
            rows.computeIfAbsent(shard, first -> new ArrayList<>())
                    .add(new Keyed(row, plan.destination().reply().returnsRows() ? Keys.numbered(table, i, key) : key));
        }
        return rows;
    }

    private Request statement(List<Keyed> rows, @Nullable String turn) {
        StringBuilder sql = new StringBuilder(plan.destination().head().render(source));
        for (int i = 0; i < rows.size(); i++) {
            Keyed keyed = rows.get(i);
            keyed.row().before().renderTo(sql.append(i == 0 ? "VALUES " : ", "), source);
            sql.append(i == 0 && turn != null ? Keys.unless(turn + " IS NOT NULL", table, keyed.key()) : keyed.key());
            keyed.row().after().renderTo(sql, source);
        }
        plan.destination().tail().renderTo(sql, source);
        return Request.of(sql.toString(), execution.parameters(), result.numberedFormats());
    }
}
