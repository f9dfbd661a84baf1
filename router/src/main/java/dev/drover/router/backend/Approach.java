package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.failover.Site;
import dev.drover.router.failover.Standing;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.wire.Row;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One new connection's way to a shard's primary. It waits while a failover may be under way, turns to the new primary
 * as soon as there is one, and asks the server that it reaches whether that is the primary.
 */
final class Approach {
    private static final int POLL_MILLIS = 20;

    private final EventLoop loop;
    private final Site site;
    private final boolean patient;
    private final Function<ShardAddress, CompletableFuture<Backend>> dial;
    private final CompletableFuture<Backend> result = new CompletableFuture<>();
    private Site.@Nullable Expected underWay;

    /** @param patient whether to wait out the shard's failover hold */
    Approach(EventLoop loop, Site site, boolean patient, Function<ShardAddress, CompletableFuture<Backend>> dial) {
        this.loop = loop;
        this.site = site;
        this.patient = patient;
        this.dial = dial;
    }

    /** Completes on the loop. */
    CompletableFuture<Backend> start() {
        poll();
        return result;
    }

    static CompletableFuture<Standing> standing(Backend backend) {
        List<String> rows = new ArrayList<>(1);
        return ShardLink.standalone(backend)
                .command(
                        Standing.QUERY,
                        row -> rows.add(Row.read(row, backend.charset()).text(0)),
                        false)
                .handle((done, failure) -> failure == null
                        ? Standing.parse(rows.getFirst())
                        : Standing.despite(ConnectFailure.cause(failure)));
    }

    private void poll() {
        if (result.isDone()) {
            return;
        }
        SqlError silence = site.silence();
        if (isHeld()) {
            underWay = silence == null ? underWay : null;
        } else if (silence != null) {
            result.completeExceptionally(silence);
        } else if (underWay == null
                || !underWay.server().address().equals(site.server().address())) {
            attempt();
        }
        loop.schedule(this::poll, POLL_MILLIS, TimeUnit.MILLISECONDS);
    }

    private boolean isHeld() {
        return patient && site.isHeld();
    }

    private void attempt() {
        Site.Expected expected = site.expected();
        underWay = expected;
        dial.apply(expected.server().address())
                .whenComplete((backend, failure) -> {
                    if (failure != null
                            && ConnectFailure.isUnreachable(ConnectFailure.cause(failure))
                            && site.silence() == null) {
                        site.unreachable(expected.server(), ConnectFailure.cause(failure), false);
                    }
                })
                .thenCompose(backend -> standing(backend)
                        .thenAccept(found -> backend.server = site.admit(expected, found))
                        .whenComplete((admitted, failure) -> {
                            if (failure != null || !result.complete(backend)) {
                                backend.close();
                            }
                        }))
                .exceptionally(failure -> {
                    failed(expected, ConnectFailure.cause(failure));
                    return null;
                });
    }

    private void failed(Site.Expected expected, SqlError error) {
        if (underWay != expected) {
            return;
        }
        underWay = null;
        if (!ConnectFailure.isUnreachable(error)
                || (!isHeld() && expected.server().equals(site.server()))) {
            result.completeExceptionally(error);
        }
    }
}
