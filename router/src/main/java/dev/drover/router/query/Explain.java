package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.query.Step;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Utility;
import dev.drover.planner.sql.Utility.Option;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ListedRows;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Row;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Answers EXPLAIN. Its one column, text or JSON, is the same in both wire formats. */
public final class Explain {
    // Shards only plan their queries, since running one again to time it would repeat its side effects.
    private static final Set<String> RUN_OPTIONS =
            Set.of("analyze", "analyse", "buffers", "serialize", "summary", "timing", "wal");

    private Explain() {}

    /** Explains a plan over several shards. The execution's source is the one that the plan was made for. */
    public static CompletableFuture<RowSource> ofPlan(Execution execution, Step step, Utility.Explain explain) {
        return Futures.attempt(() -> {
            requireExplicable(execution, explain);
            Trace trace = new Trace(shardExplain(explain));
            Run run = new Run(execution, step, trace);
            long startedNanos = System.nanoTime();
            CompletableFuture<?> ran = explain.analyze() ? run.complete(Formats.TEXT, RowSink.DISCARD) : run.rehearse();
            return ran.thenApply(done -> report(execution, trace.sections(execution.source()), explain, startedNanos));
        });
    }

    /** Explains a write over several shards, and under ANALYZE has it made. */
    public static CompletableFuture<RowSource> ofWrite(
            Execution execution,
            List<WriteStep> steps,
            Utility.Explain explain,
            Supplier<CompletableFuture<RowSource>> write) {
        requireExplicable(execution, explain);
        List<PlanReport.Section> sections = new ArrayList<>();
        List<CompletableFuture<?>> planned = new ArrayList<>();
        for (WriteStep step : steps) {
            SortedMap<Shard, Trace.Visit> visits = Trace.noVisits();
            for (ShardRequest sent : step.requests()) {
                Trace.Visit visit = new Trace.Visit();
                visits.put(sent.shard(), visit);
                planned.add(execution
                        .join(sent.shard(), Access.READ)
                        .thenCompose(link -> visit.explain(shardExplain(explain), link, sent.request())));
            }
            sections.add(new PlanReport.Section(step.kind(), step.output(), step.sql(), false, false, visits));
        }
        return Futures.all(planned).thenCompose(done -> {
            long startedNanos = System.nanoTime();
            CompletableFuture<?> ran = explain.analyze()
                    ? write.get()
                            .thenCompose(rows ->
                                    rows.fetch(0, RowSink.DISCARD).whenComplete((outcome, failure) -> rows.close()))
                    : CompletableFuture.completedFuture(null);
            return ran.thenApply(ended -> report(execution, sections, explain, startedNanos));
        });
    }

    private static RowSource report(
            Execution execution, List<PlanReport.Section> sections, Utility.Explain explain, long startedNanos) {
        PlanReport report = new PlanReport(sections, explain, System.nanoTime() - startedNanos);
        if (format(explain).equals("json")) {
            return rowsOf(List.of(report.json()), execution.charset());
        }
        List<String> lines = new ArrayList<>(report.text());
        if (execution.isForPostgresFdw()) {
            lines.addFirst(Estimate.line(sections));
        }
        return rowsOf(lines, execution.charset());
    }

    private static void requireExplicable(Execution execution, Utility.Explain explain) {
        String format = format(explain);
        if (format.equals("xml") || format.equals("yaml")) {
            throw SqlError.refusal(
                    "explain a statement over several shards in " + format.toUpperCase(Locale.ROOT),
                    "It joins the shards' plans as text or as JSON.",
                    "Use FORMAT TEXT or FORMAT JSON.");
        }
        if (execution.source().parameterCount() > execution.parameters().count()) {
            throw SqlError.refusal(
                    "explain a statement over several shards without its parameters' values",
                    "The values decide which shards it needs.",
                    "Write values in their place, or use EXPLAIN EXECUTE.");
        }
    }

    /** Runs {@code sql}, a whole EXPLAIN statement, on its one shard, and adds the shard's name to text or JSON. */
    public static CompletableFuture<RowSource> onShard(
            Execution execution, Shard shard, Access access, String sql, Utility.Explain explain) {
        List<String> lines = new ArrayList<>();
        RowSink sink = frame -> lines.add(Row.read(frame, execution.charset()).text(0));
        // Only a simple query can have the unbound parameters of GENERIC_PLAN.
        return execution
                .join(shard, access)
                .thenCompose(link -> execution.parameters().count() == 0
                        ? link.command(sql, sink, true)
                        : link.run(Request.of(sql, execution.parameters(), Formats.TEXT), sink))
                .thenApply(outcome -> {
                    switch (format(explain)) {
                        case "text" -> lines.add("Shard: " + shard.name());
                        case "json" -> lines.replaceAll(json -> PlanReport.withShard(json, shard));
                        default -> {}
                    }
                    return rowsOf(lines, execution.charset());
                });
    }

    private static String format(Utility.Explain explain) {
        Option option = Option.find(explain.options(), "format");
        String value = option == null ? null : option.value();
        return value == null ? "text" : value.toLowerCase(Locale.ROOT);
    }

    private static String shardExplain(Utility.Explain explain) {
        StringJoiner options = new StringJoiner(", ", "EXPLAIN (", ") ").setEmptyValue("EXPLAIN ");
        for (Option option : explain.options()) {
            if (!RUN_OPTIONS.contains(option.name())) {
                String value = option.value();
                String argument = value == null ? "" : value.matches("\\d+") ? " " + value : " " + Quote.literal(value);
                options.add(Quote.identifier(option.name()) + argument);
            }
        }
        return options.toString();
    }

    private static RowSource rowsOf(List<String> lines, Charset charset) {
        return new ListedRows(
                lines.stream().map(line -> Row.ofText(charset, line)).toList(), "EXPLAIN");
    }
}
