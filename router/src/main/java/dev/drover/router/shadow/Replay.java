package dev.drover.router.shadow;

import dev.drover.planner.SqlError;
import dev.drover.router.backend.Lease;
import dev.drover.router.backend.Settings;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.wire.Parameters;
import io.netty.channel.EventLoop;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One transaction in the shadow, a statement at a time, so that each is timed alone. */
final class Replay {
    private static final long LEAST_LIMIT_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final int TIMES_SLOWER = 10;
    private static final int FIRST_USER_OID = 16_384;

    private final Recording recording;
    private final Comparisons comparisons;
    private final Lease lease;
    private final ShardLink link;
    private Settings settings;
    private @Nullable String shapeUnderWay;
    private boolean late;

    private Replay(Recording recording, Comparisons comparisons, Lease lease) {
        this.recording = recording;
        this.comparisons = comparisons;
        this.lease = lease;
        link = ShardLink.standalone(lease.backend());
        settings = recording.statements.getFirst().settings();
    }

    /** Never fails. It gives null, or why the shadow couldn't be used. */
    static CompletableFuture<@Nullable String> run(
            EventLoop loop, Connections connections, Recording recording, Comparisons comparisons) {
        Settings first = recording.statements.getFirst().settings();
        return Futures.attempt(() -> connections.acquire(recording.role, recording.secret, first))
                .thenCompose(lease -> new Replay(recording, comparisons, lease).run(loop, connections))
                .<@Nullable String>handle((done, failure) -> failure == null
                        ? null
                        : String.valueOf(Futures.cause(failure).getMessage()));
    }

    private CompletableFuture<?> run(EventLoop loop, Connections connections) {
        long realNanos =
                recording.statements.stream().mapToLong(Recorded::nanos).sum();
        Future<?> limit =
                loop.schedule(this::giveUp, LEAST_LIMIT_NANOS + TIMES_SLOWER * realNanos, TimeUnit.NANOSECONDS);
        return Futures.attempt(() -> connections.requireAnotherCluster(lease.backend()))
                .thenCompose(checked -> transaction())
                .handle((done, failure) -> {
                    limit.cancel(false);
                    lease.backend().abandonWork();
                    lease.release();
                    if (failure != null) {
                        count(Futures.cause(failure));
                    }
                    return this;
                });
    }

    private void giveUp() {
        late = true;
        lease.backend().cancel();
        lease.backend().close();
    }

    /** An error of a statement is a finding. Any other failure says nothing about it. */
    private void count(Throwable failure) {
        if (late) {
            throw new IllegalStateException("the shadow took too long to answer", failure);
        }
        if (shapeUnderWay == null || !(failure instanceof SqlError error) || error.isFatal()) {
            throw new IllegalStateException(failure.getMessage(), failure);
        }
        comparisons.failed(recording.role, shapeUnderWay, error);
    }

    private CompletableFuture<?> transaction() {
        String begin = recording.beginSql;
        if (begin == null && recording.statements.size() == 1) {
            return statement(recording.statements.getFirst());
        }
        CompletableFuture<?> steps = link.command(begin == null ? "BEGIN" : begin);
        for (Recorded next : recording.statements) {
            steps = steps.thenCompose(done -> settingsOf(next)).thenCompose(done -> statement(next));
        }
        return steps.thenCompose(done -> {
            shapeUnderWay = "COMMIT";
            return link.command("COMMIT");
        });
    }

    private CompletableFuture<?> settingsOf(Recorded statement) {
        if (settings.equals(statement.settings())) {
            return CompletableFuture.completedFuture(this);
        }
        String changes = String.join("; ", settings.changesTo(statement.settings()));
        settings = statement.settings();
        shapeUnderWay = "SET";
        return link.command(changes);
    }

    private CompletableFuture<?> statement(Recorded real) {
        shapeUnderWay = real.source().shape().key();
        RowDigest digest = new RowDigest();
        Request request = Request.of(real.source().text(), withBuiltInTypes(real.parameters()), real.resultFormats());
        long startNanos = System.nanoTime();
        return link.runAndSync(request, digest)
                .thenAccept(outcome -> comparisons.answered(
                        recording.role, real, outcome.rows(), digest.take(), System.nanoTime() - startNanos));
    }

    /** Users' types have other OIDs there, so the shadow is left to infer them. */
    private static Parameters withBuiltInTypes(Parameters parameters) {
        return parameters.withTypes(Arrays.stream(parameters.types())
                .map(oid -> Integer.compareUnsigned(oid, FIRST_USER_OID) < 0 ? oid : 0)
                .toArray());
    }
}
