package dev.drover.router.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Token;
import dev.drover.planner.write.Division;
import dev.drover.planner.write.Upsert;
import dev.drover.planner.write.WriteSql;
import dev.drover.planner.write.WrittenRows;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.RowSource;
import dev.drover.router.query.Layout;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs an upsert as smaller statements, in the order of its rows. Each that meets a conflict elsewhere divides again. */
final class UpsertParts {
    private static final String WHY_HELD = "A row conflicts with one on another shard, so they are written in parts.";

    private static final int LARGE_BYTES = 4096;

    private final Execution execution;
    private final Upsert upsert;
    private final SqlError ifIndivisible;
    private final String run = WrittenRows.Steps.PARTS_OF_UPSERT.newRun();

    private record Part(String sql, Parameters parameters) {}

    UpsertParts(Execution execution, Upsert upsert, SqlError ifIndivisible) {
        this.ifIndivisible = ifIndivisible;
        this.execution = execution;
        this.upsert = upsert;
    }

    CompletableFuture<RowSource> run(Division.Listed listed) {
        return run(
                listed.begins(),
                listed.parts().stream()
                        .map(part -> new Part(render(part), execution.parameters()))
                        .toList());
    }

    CompletableFuture<RowSource> run(Division.Queried queried) {
        String query = queried.query().render(execution.source());
        Batch rows = new Batch();
        return Layout.of(execution, query, execution.parameters())
                .thenCompose(layout -> Feeder.open(execution, query, layout)
                        .thenCompose(source -> source.fetch(0, frame -> {
                                    Batch.requireRoom(execution, rows.bytes(), WHY_HELD);
                                    rows.add(frame);
                                })
                                .whenComplete((outcome, failure) -> source.close()))
                        .thenCompose(fetched -> run(queried.begins(), parts(queried, layout, rows))));
    }

    private List<Part> parts(Division.Queried queried, Layout layout, Batch rows) {
        Parameters kept = stillUsed(queried);
        String arrays = layout.inline(kept.count()) + " AS drover_rows";
        String one = IntStream.range(0, layout.width())
                .mapToObj(i -> "(SELECT " + Batch.column(i) + " FROM " + arrays + ")")
                .collect(Collectors.joining(", ", "VALUES (", ")"));
        List<Part> parts = new ArrayList<>();
        ByteBuf frames = rows.frames();
        int[] bounds = Division.bounds(rows.rows());
        for (int i = 1; i < bounds.length; i++) {
            Batch part = new Batch();
            while (part.rows() < bounds[i] - bounds[i - 1]) {
                part.add(Batch.next(frames));
            }
            String source = part.rows() == 1 ? one : "SELECT * FROM " + arrays + " WHERE true";
            parts.add(new Part(
                    queried.head().render(execution.source()) + source + render(queried.tail()),
                    layout.withArrays(kept, part.frames())));
        }
        return parts;
    }

    /** Those that only the query used may be large arrays, which every part would carry. */
    private Parameters stillUsed(Division.Queried queried) {
        Source source = execution.source();
        Set<String> used = Lexer.tokens(
                        queried.head().render(source) + render(queried.tail()), source.standardConformingStrings())
                .stream()
                .filter(token -> token.kind() == Token.Kind.PARAMETER)
                .map(Token::text)
                .collect(Collectors.toSet());
        Parameters all = execution.parameters();
        byte[] @Nullable [] values = all.values().clone();
        for (int i = 0; i < values.length; i++) {
            byte[] value = values[i];
            if (value != null && value.length > LARGE_BYTES && !used.contains(Integer.toString(i + 1))) {
                values[i] = null;
            }
        }
        return new Parameters(all.types(), all.formats(), values);
    }

    private CompletableFuture<RowSource> run(boolean begins, List<Part> parts) {
        // Every note has the same number, so the rows stay in the order of the parts.
        WriteResult result = new WriteResult(execution, upsert.reply(), begins);
        Formats formats = begins ? result.numberedFormats() : execution.resultFormats();
        CompletableFuture<?> done = CompletableFuture.completedFuture(null);
        for (Part part : parts) {
            done = done.thenCompose(previous -> execution.nested(
                            WriteSql.statement(part.sql, execution.source()), part.parameters, formats))
                    .thenCompose(result::add);
        }
        return Failures.reworded(done, error -> mayLackLaterRow(error) ? ifIndivisible : error)
                .thenApply(all -> result);
    }

    /** In one statement a row may refer to one that comes after it. */
    private boolean mayLackLaterRow(SqlError error) {
        String constraint = error.fields().get(Upserts.CONSTRAINT);
        return upsert.table().constraints().foreignKeys().stream()
                .anyMatch(key -> key.name().equals(constraint)
                        && key.referenced().equals(upsert.table().name()));
    }

    private String render(WriteSql sql) {
        return sql.render(execution.source(), hole -> run);
    }
}
