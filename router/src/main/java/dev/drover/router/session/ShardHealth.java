package dev.drover.router.session;

import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Command;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ListedRows;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Row;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** SHOW drover.health: whether each shard answers the client's role now. It needs no shard to be up, not even home. */
final class ShardHealth {
    private static final int ANSWER_LIMIT_SECONDS = 3;

    static final List<Column> COLUMNS = Stream.of("shard", "health", "problem")
            .map(name -> new Column(name, 0, 0, Oids.TEXT, -1, -1))
            .toList();

    private ShardHealth() {}

    static boolean isAskedBy(Command.Show show) {
        return "drover.health".equals(show.name());
    }

    static CompletableFuture<Outcome> show(Run run, Portal portal, Delivery delivery) {
        return run.session
                .descriptions()
                .announce(run, delivery)
                .thenCompose(announced -> Futures.all(run.map().shards().stream()
                        .map(shard -> probe(run, shard))
                        .toList()))
                .thenCompose(
                        rows -> run.session.dispatcher().fetch(run, portal, new ListedRows(rows, "SHOW"), delivery));
    }

    private static CompletableFuture<Row> probe(Run run, Shard shard) {
        CompletableFuture<Row> answer = new CompletableFuture<>();
        Consumer<String> down = problem -> answer.complete(Row.ofText(run.charset(), shard.name(), "down", problem));
        Future<?> limit = run.loop()
                .schedule(
                        () -> down.accept("no answer within " + ANSWER_LIMIT_SECONDS + " s"),
                        ANSWER_LIMIT_SECONDS,
                        TimeUnit.SECONDS);
        Futures.attempt(() -> run.borrow(shard))
                .thenCompose(link -> {
                    CompletableFuture<List<Row>> asked = link.rows(Request.of("SELECT pg_catalog.pg_is_in_recovery()"));
                    answer.thenRun(link::release);
                    return asked;
                })
                .whenComplete((rows, failure) -> {
                    limit.cancel(false);
                    if (failure != null) {
                        down.accept(String.valueOf(Session.asError(failure).getMessage()));
                    } else if (rows.getFirst().isTrue(0)) {
                        down.accept("the server is a standby");
                    } else {
                        answer.complete(Row.ofText(run.charset(), shard.name(), "up", null));
                    }
                });
        return answer;
    }
}
