package dev.drover.router.query;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.wire.Formats;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Gets one stage's query and inputs to its shards. Wherever a method takes null for formats, the rows are to become an
 * input.
 */
final class Dispatch {
    // A generic plan assumes arrays of ten elements, which would be ruinous for long ones.
    private static final int MAX_PREPARED_INPUT_ROWS = 200;

    private record Bound(ShardPortal portal, Request request) {}

    private final Execution execution;
    private final Program program;
    private final FanoutSettings settings;
    private final Links links;
    private final Intermediates inputs;
    private final @Nullable Trace trace;
    private final Map<Stage, List<Bound>> boundAhead = new HashMap<>();
    private final List<Gather> open = new ArrayList<>(1);
    private boolean pipelined;
    private long bytesRead;

    Dispatch(
            Execution execution,
            Program program,
            FanoutSettings settings,
            Links links,
            Intermediates inputs,
            @Nullable Trace trace) {
        this.execution = execution;
        this.program = program;
        this.settings = settings;
        this.links = links;
        this.inputs = inputs;
        this.trace = trace;
    }

    /** The shards that some stage can't do without. */
    List<Shard> shardsNeeded() {
        List<Shard> shards = new ArrayList<>();
        program.stages().forEach(stage -> shards.addAll(stage.shards(execution)));
        return ShardSet.of(shards).list();
    }

    private List<Shard> shards(Stage stage) {
        List<Shard> shards = stage.shards(execution);
        if (shards.isEmpty()) {
            return List.of(links.any());
        }
        if (!settings.partialResults()) {
            return shards;
        }
        // With no shard left, a stage fails on the first of its own.
        List<Shard> present =
                shards.stream().filter(shard -> !links.isLeftOut(shard)).toList();
        return present.isEmpty() ? shards.subList(0, 1) : present;
    }

    /** Comes before any stage. Where only binding them together can give the stages one state, it binds them. */
    CompletableFuture<Void> begin(@Nullable Formats resultFormats) {
        if (links.isDetached() || !program.needsCommonSnapshot()) {
            pipelined = !links.isDetached() && program.isQuick() && trace == null && settings.shardTimeoutMillis() == 0;
            return CompletableFuture.completedFuture(null);
        }
        List<Stage> stages = new ArrayList<>();
        List<ShardRequest> reads = new ArrayList<>();
        for (Stage stage : program.stages()) {
            if (stage.readsTables()) {
                Request request =
                        request(stage, inputs.deferred(stage), stage.id() == Stage.RESULT ? resultFormats : null);
                for (Shard shard : shards(stage)) {
                    stages.add(stage);
                    reads.add(new ShardRequest(shard, request));
                }
            }
        }
        return openTogether(reads).thenAccept(portals -> {
            for (int i = 0; i < portals.size(); i++) {
                boundAhead
                        .computeIfAbsent(stages.get(i), stage -> new ArrayList<>())
                        .add(new Bound(portals.get(i), reads.get(i).request()));
            }
        });
    }

    private CompletableFuture<List<ShardPortal>> openTogether(List<ShardRequest> reads) {
        List<Shard> shards = reads.stream().map(ShardRequest::shard).distinct().toList();
        return links.withinTimeout(shards, execution.openTogether(reads));
    }

    private Request request(Stage stage, Map<Integer, String> placed, @Nullable Formats formats) {
        if (formats != null) {
            return inputs.request(stage, placed, formats);
        }
        Request request = inputs.request(stage, placed, Formats.BINARY);
        return Request.of(program.layout(stage.id()).sending(request.sql()), request.parameters(), Formats.BINARY);
    }

    /** Runs the stage to its end. */
    CompletableFuture<Outcome> read(Stage stage, @Nullable Formats formats, RowSink sink) {
        return read(stage, shards(stage), formats, shard -> sink);
    }

    /** Runs the stage on some of its shards, for an input, with a sink for each. */
    CompletableFuture<Outcome> readEach(Stage stage, Predicate<Shard> wanted, Function<Shard, RowSink> sinks) {
        List<Shard> shards = shards(stage);
        return read(
                stage,
                shards.size() == 1 ? shards : shards.stream().filter(wanted).toList(),
                null,
                sinks);
    }

    private CompletableFuture<Outcome> read(
            Stage stage, List<Shard> shards, @Nullable Formats formats, Function<Shard, RowSink> sinks) {
        if (pipelined && inputs.large(stage).isEmpty() && concurrency(stage, shards.size()) == shards.size()) {
            return readQuickly(stage, shards, request(stage, Map.of(), formats), sinks);
        }
        return open(stage, shards, formats)
                .thenCompose(rows -> rows.fetchEach(0, null, sinks).thenApply(outcome -> {
                    bytesRead += rows.bytes();
                    open.remove(rows);
                    rows.close();
                    return outcome;
                }));
    }

    private CompletableFuture<Outcome> readQuickly(
            Stage stage, List<Shard> shards, Request request, Function<Shard, RowSink> sinks) {
        String repeated = inputs.rows(stage) <= MAX_PREPARED_INPUT_ROWS ? stage.repeated(request.sql()) : null;
        Request sent = repeated == null
                ? request
                : Request.of(repeated, request.parameters(), request.resultFormats())
                        .prepared();
        List<ShardRequest> reads = new ArrayList<>(shards.size());
        List<RowSink> counted = new ArrayList<>(shards.size());
        long[] rows = {0};
        for (Shard shard : shards) {
            RowSink sink = sinks.apply(shard);
            reads.add(new ShardRequest(shard, sent));
            counted.add(sink.through(frame -> {
                rows[0]++;
                bytesRead += frame.readableBytes();
                sink.accept(frame);
            }));
        }
        return execution.readTogether(reads, counted).thenApply(outcomes -> Outcome.of("SELECT", rows[0]));
    }

    CompletableFuture<Gather> open(Stage stage, @Nullable Formats formats) {
        return open(stage, shards(stage), formats);
    }

    private CompletableFuture<Gather> open(Stage stage, List<Shard> shards, @Nullable Formats formats) {
        List<Bound> ahead = boundAhead.remove(stage);
        if (ahead != null) {
            return supply(stage, ahead);
        }
        List<Integer> large = inputs.large(stage);
        if (links.isDetached() || (!large.isEmpty() && !stage.readsTables() && execution.mayBorrow())) {
            List<Gather.Part> parts = new ArrayList<>();
            for (Shard shard : shards) {
                parts.add(part(stage, shard, links.borrow(shard).thenCompose(link -> {
                    return supply(stage, link, formats, Intermediate::placeInTable)
                            .thenApply(link::open);
                })));
            }
            return CompletableFuture.completedFuture(gather(stage, parts));
        }
        List<CompletableFuture<ShardRequest>> reads = new ArrayList<>();
        for (Shard shard : shards) {
            CompletableFuture<Request> request = large.isEmpty() && trace == null
                    ? CompletableFuture.completedFuture(request(stage, Map.of(), formats))
                    : links.reading(shard)
                            .thenCompose(link -> supply(stage, link, formats, Intermediate::placeInCursors));
            reads.add(links.withinTimeout(List.of(shard), request).thenApply(ready -> new ShardRequest(shard, ready)));
        }
        return Futures.all(reads)
                .thenCompose(this::openTogether)
                .thenApply(portals -> gather(
                        stage,
                        portals.stream()
                                .map(portal -> part(stage, portal.shard(), CompletableFuture.completedFuture(portal)))
                                .toList()));
    }

    /** Sends the stage's large inputs over the link, and gives the request that reads them there. */
    private CompletableFuture<Request> supply(
            Stage stage,
            ShardLink link,
            @Nullable Formats formats,
            BiFunction<Intermediate, ShardLink, CompletableFuture<String>> place) {
        Map<Integer, String> placed = new HashMap<>();
        CompletableFuture<?> sent = CompletableFuture.completedFuture(null);
        for (int id : inputs.large(stage)) {
            sent = sent.thenCompose(done -> place.apply(inputs.get(id), link))
                    .thenAccept(query -> placed.put(id, query));
        }
        return sent.thenCompose(done -> {
            Request request = request(stage, placed, formats);
            return traced(stage, link, request).thenApply(planned -> request);
        });
    }

    private CompletableFuture<Gather> supply(Stage stage, List<Bound> ahead) {
        List<Gather.Part> parts = new ArrayList<>();
        List<CompletableFuture<?>> supplied = new ArrayList<>();
        for (Bound bound : ahead) {
            ShardLink link = bound.portal().link();
            CompletableFuture<?> ready = traced(stage, link, bound.request());
            for (int id : stage.inputs()) {
                ready = ready.thenCompose(done -> inputs.get(id).placeInCursors(link));
            }
            supplied.add(links.withinTimeout(List.of(link.shard()), ready));
            parts.add(part(stage, link.shard(), CompletableFuture.completedFuture(bound.portal())));
        }
        Gather rows = gather(stage, parts);
        return Futures.all(supplied).thenApply(done -> rows);
    }

    /** Rows are locked in shard order, so that two statements that want the same rows don't deadlock. */
    private int concurrency(Stage stage, int shards) {
        return stage.sql().waitsForRows() ? 1 : settings.concurrency(shards);
    }

    private Gather gather(Stage stage, List<Gather.Part> parts) {
        Gather rows = new Gather(parts, links, concurrency(stage, parts.size()));
        open.add(rows);
        return rows;
    }

    private Gather.Part part(Stage stage, Shard shard, CompletableFuture<ShardPortal> portal) {
        if (trace == null) {
            return new Gather.Part(shard, portal, new Traffic());
        }
        Traffic traffic = trace.traffic(stage, shard);
        for (int id : stage.inputs()) {
            traffic.rowsSent += inputs.get(id).spool().rows();
            traffic.bytesSent += inputs.get(id).spool().bytes();
        }
        return new Gather.Part(shard, portal, traffic);
    }

    private CompletableFuture<?> traced(Stage stage, ShardLink link, Request request) {
        return trace == null ? CompletableFuture.completedFuture(null) : trace.plan(stage, link, request);
    }

    /** Gives the trace the stage's plans, for inputs of unknown size. */
    CompletableFuture<?> rehearse(Stage stage) {
        Request request = request(stage, inputs.deferred(stage), stage.id() == Stage.RESULT ? Formats.TEXT : null);
        return Futures.all(shards(stage).stream()
                .map(shard -> links.withinTimeout(
                        List.of(shard), links.reading(shard).thenCompose(link -> traced(stage, link, request))))
                .toList());
    }

    long bytesRead() {
        return bytesRead + open.stream().mapToLong(Gather::bytes).sum();
    }

    void close() {
        open.forEach(Gather::close);
        boundAhead
                .values()
                .forEach(ahead -> ahead.forEach(bound -> bound.portal().close()));
    }
}
