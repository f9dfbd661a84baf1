package dev.drover.router.write;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.Mapping;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Column;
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
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs INSERT ... VALUES as one statement for each shard. A key that PostgreSQL had to work out becomes a literal. */
final class ValuesInsert {
    private final Execution execution;
    private final WritePlan.Values plan;
    private final Relation table;
    private final Source source;
    private final WriteResult result;
    private final Values keys;
    private final Values buckets;
    private @Nullable Shard ofLastRow;

    /** Each row's value of one placing column. */
    private final class Values {
        final Key[] read = new Key[plan.rows().size()];
        final @Nullable StoredKey[] stored = new StoredKey[read.length];

        Values() {
            Arrays.fill(read, Key.NULL);
        }

        /** Asks PostgreSQL for those that the router can't read. */
        CompletableFuture<Void> find(Column column, IntPredicate needed) {
            StringJoiner unread =
                    new StringJoiner(", ", "(" + plan.with().render(source) + "VALUES ", " OFFSET 0) AS keys(k)");
            KeyReader reader = column.storedReader();
            List<Integer> asked = new ArrayList<>();
            IntStream.range(0, read.length).filter(needed).forEach(row -> {
                WritePlan.Cell cell = cell(row, column);
                read[row] = cell.operand()
                        .read(
                                reader,
                                execution.arguments(),
                                number -> execution.parameters().type(number - 1));
                if (!read[row].isValue()) {
                    asked.add(row);
                    unread.add("(CAST(" + cell.value().render(source) + " AS " + Keys.typeSql(column) + "))");
                }
            });
            if (asked.isEmpty()) {
                return CompletableFuture.completedFuture(null);
            }
            return StoredKey.ask(execution, "NULL", unread.toString(), execution.parameters())
                    .thenAccept(answers -> {
                        for (int i = 0; i < asked.size(); i++) {
                            stored[asked.get(i)] = answers.get(i);
                            read[asked.get(i)] = answers.get(i).in(column);
                        }
                    });
        }

        String sql(int row, WritePlan.Cell cell) {
            StoredKey known = stored[row];
            if (known == null) {
                return cell.isDefault() ? "DEFAULT" : cell.value().render(source);
            }
            return known.text() == null ? "NULL" : Quote.literal(known.text());
        }
    }

    ValuesInsert(Execution execution, WritePlan.Values plan) {
        this.execution = execution;
        this.plan = plan;
        table = Objects.requireNonNull(plan.destination().table());
        source = execution.source();
        result = new WriteResult(execution, plan.destination().reply(), !plan.asItCame());
        keys = new Values();
        buckets = new Values();
    }

    CompletableFuture<RowSource> run() {
        Column split = table.splitColumn();
        Mapping mapping = execution.map().mapping(table.keyspace());
        return keys.find(table.keyColumn(), row -> true)
                .thenCompose(found -> split == null
                        ? CompletableFuture.<Void>completedFuture(null)
                        : buckets.find(split, row -> mapping.parts(keys.read[row]) > 1))
                .thenCompose(found -> insert(deal()))
                .thenCompose(inserted -> LastDraw.ofInsert(execution, table, drawnAtHome(), ofLastRow))
                .thenApply(done -> result);
    }

    private List<Column> drawnAtHome() {
        return buckets.stored[buckets.stored.length - 1] == null ? List.of(table.keyColumn()) : table.placingColumns();
    }

    private WritePlan.Cell cell(int row, Column column) {
        List<WritePlan.Cell> cells = plan.rows().get(row).cells();
        return cells.getFirst().column().equals(column) ? cells.getFirst() : cells.getLast();
    }

    /** Subqueries that run on several shards must see one state. */
    private CompletableFuture<Void> insert(Map<Shard, List<Integer>> rows) {
        if (plan.asItCame()) {
            return result.runAsItCame(Objects.requireNonNull(ofLastRow));
        }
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

    private Map<Shard, List<Integer>> deal() {
        Map<Shard, List<Integer>> rows = new TreeMap<>(Comparator.comparingInt(Shard::id));
        for (int i = 0; i < plan.rows().size(); i++) {
            ofLastRow = execution.map().owner(table.keyspace(), keys.read[i], buckets.read[i]);
            rows.computeIfAbsent(ofLastRow, first -> new ArrayList<>()).add(i);
        }
        execution.inserted(table.keyspace(), keys.read[keys.read.length - 1]);
        return rows;
    }

    private Request statement(List<Integer> rows, @Nullable String turn) {
        StringBuilder sql = new StringBuilder(plan.destination().head().render(source));
        Column keyColumn = table.keyColumn();
        for (int i = 0; i < rows.size(); i++) {
            int row = rows.get(i);
            sql.append(i == 0 ? "VALUES " : ", ");
            for (WritePlan.Cell cell : plan.rows().get(row).cells()) {
                cell.before().renderTo(sql, source);
                sql.append(
                        cell.column().equals(keyColumn)
                                ? key(row, cell, i == 0 ? turn : null)
                                : buckets.sql(row, cell));
            }
            plan.rows().get(row).end().renderTo(sql, source);
        }
        plan.destination().tail().renderTo(sql, source);
        return Request.of(sql.toString(), execution.parameters(), result.numberedFormats());
    }

    private String key(int row, WritePlan.Cell cell, @Nullable String turn) {
        String key = keys.sql(row, cell);
        String numbered = plan.destination().reply().returnsRows() ? Keys.numbered(table, row, key) : key;
        return turn == null ? numbered : Keys.unless(turn + " IS NOT NULL", table, numbered);
    }
}
