package dev.drover.router.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.WritePlan;
import dev.drover.planner.write.WritePlan.Input;
import dev.drover.planner.write.WriteSql;
import dev.drover.planner.write.WrittenRows;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSource;
import dev.drover.router.query.Layout;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs a plan's inputs one by one and keeps their rows, which later statements get as arrays. */
final class SharedInputs {
    private static final String WHY_HELD = "The write reads them on shards that don't have them.";

    private final Execution execution;
    private final Map<Integer, Held> held = new HashMap<>();
    private final String run = WrittenRows.Steps.WRITES_OF_WITH.newRun();
    private long heldBytes;

    private record Held(Layout layout, List<String> names, Batch rows) {}

    SharedInputs(Execution execution) {
        this.execution = execution;
    }

    CompletableFuture<RowSource> run(WritePlan.Shared plan) {
        CompletableFuture<Void> done = CompletableFuture.completedFuture(null);
        for (Input input : plan.inputs()) {
            done = done.thenCompose(previous -> Failures.reworded(run(input), error -> ifCheckedEarly(input, error)));
        }
        return done.thenCompose(inputs -> {
            WritePlan.Check check = plan.check();
            if (check == null) {
                return open(plan).thenCompose(rows -> finish(plan.reply(), rows));
            }
            return new ListChecks(
                            execution,
                            check,
                            this::request,
                            hole -> Objects.requireNonNull(held.get(hole)).rows.rows())
                    .around(() -> open(plan), rows -> finish(plan.reply(), rows));
        });
    }

    private static SqlError ifCheckedEarly(Input input, SqlError error) {
        String constraint = error.fields().getOrDefault(Upserts.CONSTRAINT, "");
        if (!error.is(SqlState.FOREIGN_KEY_VIOLATION) || !input.checkedEarly().contains(constraint)) {
            return error;
        }
        return SqlError.refusal(
                "check foreign key " + constraint + " at the end of this WITH over several shards",
                "One of its writes breaks the key, which a later one might have mended.",
                "Insert parents before their children, and delete them after.");
    }

    private Request request(WriteSql query) {
        Statement statement = new Statement();
        String sql = statement.render(query);
        return Request.of(sql, statement.parameters, Formats.TEXT);
    }

    private CompletableFuture<RowSource> open(WritePlan.Shared plan) {
        Statement statement = new Statement();
        String sql = statement.render(plan.statement());
        return plan.pinned()
                ? execution.nestedPinned(
                        WriteSql.statement(sql, execution.source()), statement.parameters, execution.resultFormats())
                : statement.open(sql, execution.resultFormats());
    }

    private CompletableFuture<RowSource> finish(WritePlan.@Nullable Reply reply, RowSource rows) {
        if (reply == null) {
            return CompletableFuture.completedFuture(rows);
        }
        WriteResult result = new WriteResult(execution, reply, false);
        return result.add(rows).thenCompose(ran -> LastDraw.ofInputs(execution)).thenApply(done -> result);
    }

    private CompletableFuture<Void> run(Input input) {
        Statement statement = new Statement();
        WriteSql write = input.write();
        if (write != null && input.returning().isEmpty()) {
            return statement
                    .open(statement.render(write), Formats.BINARY)
                    .thenCompose(rows -> drain(rows, new Batch()));
        }
        String query = statement.render(input.query());
        Parameters parameters = statement.parameters;
        return execution.describe(query, parameters.types()).thenCompose(description -> {
            List<String> names = Objects.requireNonNull(description.columns()).stream()
                    .map(Column::name)
                    .toList();
            if (names.isEmpty()) {
                throw SqlError.refusal(
                        "send a subquery without columns to other shards", WHY_HELD, "Give the subquery a column.");
            }
            return Layout.of(execution, query, parameters).thenCompose(layout -> {
                Batch rows = new Batch();
                held.put(input.hole(), new Held(layout, names, rows));
                String sql = write == null
                        ? layout.sending(query)
                        : returning(input.withColumns(names), layout, statement::render);
                return statement.open(sql, Formats.BINARY).thenCompose(source -> drain(source, rows));
            });
        });
    }

    private CompletableFuture<Void> drain(RowSource source, Batch rows) {
        return source.fetch(0, frame -> {
                    heldBytes += frame.readableBytes();
                    Batch.requireRoom(execution, heldBytes, WHY_HELD);
                    rows.add(frame);
                })
                .whenComplete((outcome, failure) -> source.close())
                .thenAccept(outcome -> {});
    }

    /** An input's write, returning its columns in the forms in which they travel. */
    static String returning(Input input, Layout layout, Function<WriteSql, String> render) {
        return render.apply(Objects.requireNonNull(input.write()))
                + IntStream.range(0, layout.width())
                        .mapToObj(i ->
                                layout.send(i, render.apply(input.returning().get(i))))
                        .collect(Collectors.joining(", ", " RETURNING ", ""));
    }

    /** One statement's parameters: the client's, and the arrays of each input that its SQL has a hole for. */
    private final class Statement {
        private final Map<Integer, String> filled = new HashMap<>();
        private Parameters parameters = execution.parameters();

        String render(WriteSql sql) {
            return sql.render(
                    execution.source(), hole -> hole == WriteSql.RUN ? run : filled.computeIfAbsent(hole, this::fill));
        }

        private String fill(int hole) {
            Held input = Objects.requireNonNull(held.get(hole));
            String rows = input.layout.inline(parameters.count());
            parameters = input.layout.withArrays(parameters, input.rows.frames());
            return IntStream.range(0, input.names.size())
                    .mapToObj(i -> Batch.column(i) + " AS " + Quote.identifier(input.names.get(i)))
                    .collect(Collectors.joining(", ", "SELECT ", " FROM " + rows + " AS drover_input"));
        }

        CompletableFuture<RowSource> open(String sql, Formats formats) {
            return execution.nested(WriteSql.statement(sql, execution.source()), parameters, formats);
        }
    }
}
