package dev.drover.router.write;

import dev.drover.planner.sql.Source;
import dev.drover.planner.write.WritePlan;
import dev.drover.planner.write.WriteSql;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.query.WriteStep;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Lists a write's steps for EXPLAIN. */
final class Outline {
    private static final String RESULT = "result";

    private final Source source;
    private final Function<WritePlan.Scatter, List<ShardRequest>> statements;
    private final List<WriteStep> steps = new ArrayList<>();

    Outline(Source source, Function<WritePlan.Scatter, List<ShardRequest>> statements) {
        this.source = source;
        this.statements = statements;
    }

    List<WriteStep> of(WritePlan plan) {
        switch (plan) {
            case WritePlan.Scatter scatter -> scatter(scatter, source.text());
            case WritePlan.Values values -> insert(values.destination(), "VALUES ...");
            case WritePlan.Feed feed -> {
                add("Query", "rows", text(feed.query()));
                insert(feed.intake().destination(), "rows");
            }
            case WritePlan.Move move -> {
                input(move.leaving(), "rows");
                scatter(move.staying(), text(move.staying().sql()));
                insert(move.intake().destination(), "rows");
            }
            case WritePlan.Shared shared -> {
                shared.inputs().forEach(input -> input(input, name(input.hole())));
                add(shared.reply() == null ? "Query" : "Write", RESULT, text(shared.statement()));
            }
            case WritePlan.ByRights choice -> of(choice.options().getFirst().plan());
            case WritePlan.Naming naming -> of(naming.plan());
            case WritePlan.Refused refused -> throw refused.error();
            case WritePlan.Broadcast broadcast -> add("Write", RESULT, source.text());
            case WritePlan.Refresh refresh -> add("Write", RESULT, source.text());
        }
        return steps;
    }

    private void scatter(WritePlan.Scatter plan, String sql) {
        steps.add(new WriteStep("Write", RESULT, sql, statements.apply(plan)));
    }

    private void input(WritePlan.Input input, String output) {
        WriteSql write = input.write();
        add(write == null ? "Query" : "Write", output, text(write == null ? input.query() : write));
    }

    private void insert(WritePlan.Destination destination, String rows) {
        String head = destination.head().render(source).strip();
        String tail = destination.tail().render(source).strip();
        add(destination.table() == null ? "Insert" : "Insert by key", RESULT, (head + " " + rows + " " + tail).strip());
    }

    private void add(String kind, String output, String sql) {
        steps.add(new WriteStep(kind, output, sql, List.of()));
    }

    private String text(WriteSql sql) {
        return sql.render(source, Outline::name);
    }

    private static String name(int hole) {
        return switch (hole) {
            case WriteSql.OWNED_SLOTS -> "owned_slots";
            case WriteSql.RUN -> "this_run";
            default -> "input" + hole;
        };
    }
}
