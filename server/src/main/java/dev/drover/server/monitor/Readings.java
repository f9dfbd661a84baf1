package dev.drover.server.monitor;

import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.failover.ServerReport;
import dev.drover.router.failover.ServerState;
import dev.drover.router.resource.SqlFile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The figures that shards are asked for. However many requests come, a shard gets each query once a second at most. */
final class Readings {
    private static final Logger LOG = LoggerFactory.getLogger(Readings.class);
    private static final Duration FRESH_FOR = Duration.ofSeconds(1);
    private static final Duration ANSWER_LIMIT = Duration.ofSeconds(3);
    /** Such a server answers queries, but routers send it none. */
    private static final Set<ServerState> UNFIT = Set.of(ServerState.DEPOSED, ServerState.BEHIND, ServerState.FOREIGN);

    private record Question(Shard shard, String file) {}

    private record Asked(long atNanos, CompletableFuture<List<Sample>> answer) {
        boolean isStale() {
            return answer.isDone() && System.nanoTime() - atNanos > FRESH_FOR.toNanos();
        }
    }

    private final Catalog catalog;
    private final Map<Question, Asked> latest = new ConcurrentHashMap<>();

    Readings(Catalog catalog) {
        this.catalog = catalog;
    }

    /** It takes three seconds at most. A shard that is silent for that long counts as down. */
    List<Sample> all() {
        List<CompletableFuture<List<Sample>>> answers = new ArrayList<>(ofShards());
        answers.add(ask(catalog.current().map().home(), "cluster.sql", Sample.of(Figure.CATALOG_UP, 0)));
        return answers.stream().flatMap(answer -> answer.join().stream()).toList();
    }

    /** It returns with the first shard that does. */
    boolean anyShardAnswers() {
        CompletableFuture<Boolean> any = new CompletableFuture<>();
        CompletableFuture.allOf(ofShards().stream()
                        .map(answer -> answer.thenAccept(samples -> {
                            if (samples.stream().anyMatch(s -> s.figure() == Figure.SHARD_UP && s.value() == 1)) {
                                any.complete(true);
                            }
                        }))
                        .toArray(CompletableFuture<?>[]::new))
                .thenRun(() -> any.complete(false));
        return any.join();
    }

    private List<CompletableFuture<List<Sample>>> ofShards() {
        List<Shard> shards = catalog.current().map().shards();
        latest.keySet().removeIf(question -> !shards.contains(question.shard));
        return shards.stream()
                .map(shard -> ask(shard, "shard.sql", Sample.of(Figure.SHARD_UP, 0, "shard", shard.name())))
                .toList();
    }

    private CompletableFuture<List<Sample>> ask(Shard shard, String file, Sample down) {
        Asked asked = latest.compute(
                new Question(shard, file),
                (question, known) -> known != null && !known.isStale()
                        ? known
                        : new Asked(
                                System.nanoTime(),
                                CompletableFuture.supplyAsync(() -> read(question), Thread::startVirtualThread)));
        return asked.answer
                .copy()
                .orTimeout(ANSWER_LIMIT.toMillis(), TimeUnit.MILLISECONDS)
                .exceptionally(failure -> {
                    LOG.debug("Shard {} gave no figures: {}", shard.name(), failure.toString());
                    return List.of(down);
                });
    }

    private List<Sample> read(Question question) {
        for (ServerReport server : catalog.servers().reports()) {
            if (server.primary() && server.shard().equals(question.shard) && UNFIT.contains(server.state())) {
                throw new IllegalStateException(
                        "its server is " + server.state().label());
            }
        }
        String sql = "SELECT json_build_object('figure', upper(figure), 'value', value, 'labels', labels) FROM (\n"
                + SqlFile.read(Readings.class, question.file) + ") s (figure, value, labels) WHERE value IS NOT NULL";
        return catalog.administer(question.shard, sql).stream()
                .map(json -> JsonSource.MAPPER.readValue(json, Sample.class))
                .toList();
    }
}
