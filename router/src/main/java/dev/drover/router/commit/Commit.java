package dev.drover.router.commit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import io.netty.channel.EventLoop;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * One two-phase commit. With two shards it takes three round trips:
 *
 * <pre>
 * the others, in barrier order   lock the barrier; PREPARE TRANSACTION
 * the decider                    lock the barrier; insert the decision row; COMMIT
 * the others                     COMMIT PREPARED
 * </pre>
 */
public final class Commit {
    private static final String ENTER_BARRIER =
            "SET LOCAL lock_timeout = '10s'; LOCK drover.commit_barrier IN ROW EXCLUSIVE MODE";
    private static final String NO_ROLE = "none";
    private static final int SECRET_BYTES = 16;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final EventLoop loop;
    private final Recovery recovery;
    private final List<ShardLink> links;
    private final ShardLink decider;
    private final byte[] secret = new byte[SECRET_BYTES];
    private final CommitName name;
    private final long startedNanos = System.nanoTime();
    private final List<Part> parts = new ArrayList<>();

    private Commit(EventLoop loop, Recovery recovery, Collection<ShardLink> writers, @Nullable Shard mustDecide) {
        this.loop = loop;
        this.recovery = recovery;
        this.links = new ArrayList<>(writers);
        links.sort((one, other) -> Barrier.ORDER.compare(one.shard(), other.shard()));
        this.decider = links.stream()
                .filter(link -> link.shard().equals(mustDecide))
                .findAny()
                .orElse(links.getLast());
        RANDOM.nextBytes(secret);
        this.name = CommitName.of(secret, decider.login(), decider.shard().id(), decider.pid());
    }

    /**
     * Commits the open transactions of two or more links, all or none, and completes on the loop. Success may carry a
     * warning for the client. Failure is a {@link SqlError} that isn't fatal: 08007 if the outcome is unknown, and
     * otherwise nothing was committed. After a failure, roll the links back and treat their settings as unknown,
     * since PREPARE TRANSACTION keeps a SET as a commit would.
     *
     * @param mustDecide a shard whose transaction can't be prepared, because it used temporary tables, NOTIFY or a held
     *     cursor; by default the lowest id decides, which is the home shard whenever that wrote
     */
    public static CompletableFuture<Optional<SqlError>> run(
            EventLoop loop, Recovery recovery, Collection<ShardLink> writers, @Nullable Shard mustDecide) {
        Commit commit = new Commit(loop, recovery, writers, mustDecide);
        return commit.checkConstraints()
                .thenCompose(checked -> commit.prepareFrom(0))
                .handle((prepared, failure) -> failure == null ? commit.decide() : commit.abort(failure))
                .thenCompose(outcome -> outcome);
    }

    /** A deferred check can wait for a row lock, which it must not do while the commit holds the barrier. */
    private CompletableFuture<?> checkConstraints() {
        if (!recovery.schemaDefersChecks()) {
            return CompletableFuture.completedFuture(links);
        }
        return Futures.all(links.stream()
                .map(link -> send(link, "SET CONSTRAINTS ALL IMMEDIATE", RowSink.DISCARD))
                .toList());
    }

    /** Each shard is prepared while the next enters the barrier; the last needs no round trip just for entering. */
    private CompletableFuture<?> prepareFrom(int index) {
        ShardLink link = links.get(index);
        if (index == links.size() - (decider == links.getLast() ? 2 : 1)) {
            parts.add(new Part(link, ENTER_BARRIER + "; "));
            return Futures.all(parts.stream().map(part -> part.prepared).toList());
        }
        return send(link, ENTER_BARRIER, RowSink.DISCARD).thenCompose(entered -> {
            if (link != decider) {
                parts.add(new Part(link, ""));
            }
            return prepareFrom(index + 1);
        });
    }

    private CompletableFuture<Optional<SqlError>> decide() {
        // A parameter, unlike a literal, doesn't show in pg_stat_activity.
        Request request = Request.of(
                        "SELECT drover.decide_commit($1, $2)",
                        Parameters.NONE.plus(Oids.BYTEA, true, secret).plus(Oids.BYTEA, true, name.rest()),
                        Formats.TEXT)
                .prepared();
        CompletableFuture<Outcome> inserted = Futures.attempt(() -> decider.run(request, RowSink.DISCARD));
        CompletableFuture<Outcome> committed = Futures.attempt(() -> decider.durably("COMMIT", RowSink.DISCARD));
        return inserted.exceptionally(failure -> {
                    throw Futures.cause(failure) instanceof SqlError error && error.is(SqlState.UNIQUE_VIOLATION)
                            ? rolledBack("It took so long that another router took its router for dead.")
                            : new CompletionException(Futures.cause(failure));
                })
                .thenCompose(row -> committed)
                .thenAccept(outcome -> expect("COMMIT", outcome))
                .handle((done, failure) -> {
                    if (failure == null) {
                        return finish();
                    }
                    boolean refused = Futures.cause(failure) instanceof SqlError error && !error.isFatal();
                    return refused ? abort(failure) : learnOutcome();
                })
                .thenCompose(outcome -> outcome);
    }

    /** The decider's COMMIT went unconfirmed, so only a decision row that its standbys have too says what happened. */
    private CompletableFuture<Optional<SqlError>> learnOutcome() {
        String lost = "Shard \"" + decider.shard().name() + "\" was lost during the commit, or didn't confirm it.";
        return recovery.outcome(name, startedNanos)
                .thenComposeAsync(
                        committed -> {
                            if (committed.isEmpty()) {
                                throw SqlError.of(
                                                SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
                                                "the outcome of the commit is unknown")
                                        .with(SqlError.DETAIL, lost + " It will take effect on all shards or none.")
                                        .with(SqlError.HINT, "When that shard is back, check before you retry.");
                            }
                            return committed.get() ? finish() : abort(rolledBack(lost));
                        },
                        loop);
    }

    private CompletableFuture<Optional<SqlError>> finish() {
        return Futures.all(parts.stream().map(part -> part.finish(true)).toList())
                .thenApply(finished -> finished.contains(false)
                        ? Optional.of(
                                notYetOn(parts.get(finished.indexOf(false)).link.shard()))
                        : Optional.empty());
    }

    private CompletableFuture<Optional<SqlError>> abort(Throwable failure) {
        Throwable cause = Futures.cause(failure);
        return Futures.all(parts.stream()
                        .map(part -> part.prepared
                                .thenCompose(prepared -> part.finish(false))
                                .exceptionally(notPreparedOrLeftToRecovery -> false))
                        .toList())
                .thenCompose(undone -> CompletableFuture.failedFuture(
                        cause instanceof SqlError error ? error.withSeverity("ERROR") : cause));
    }

    private static CompletableFuture<Outcome> send(ShardLink link, String sql, RowSink sink) {
        return Futures.attempt(() -> link.command(sql, sink, true));
    }

    /** In a failed transaction, COMMIT and PREPARE TRANSACTION answer ROLLBACK rather than an error. */
    private static void expect(String tag, Outcome outcome) {
        if (!outcome.tag().equals(tag)) {
            throw SqlError.of(SqlState.IN_FAILED_SQL_TRANSACTION, "the transaction had failed on one of its shards");
        }
    }

    private static SqlError rolledBack(String reason) {
        return SqlError.of(SqlState.SERIALIZATION_FAILURE, "the commit across shards was rolled back")
                .with(SqlError.DETAIL, reason)
                .with(SqlError.HINT, "The transaction might succeed if retried.");
    }

    private static SqlError notYetOn(Shard shard) {
        return SqlError.of(
                        SqlState.WARNING,
                        "the transaction is committed, but doesn't show on shard \"" + shard.name() + "\" yet")
                .with(SqlError.DETAIL, "A router finishes it there as soon as it can; see drover.in_doubt.")
                .withSeverity("WARNING");
    }

    /** A shard that is prepared. */
    private final class Part {
        final ShardLink link;
        final CompletableFuture<?> prepared;
        private String role = NO_ROLE;

        Part(ShardLink link, String first) {
            this.link = link;
            String sql =
                    first + "SET LOCAL synchronous_commit = on; SET LOCAL client_min_messages = warning; SHOW role;"
                            + " PREPARE TRANSACTION '"
                            + name.on(link.shard().id()) + "'";
            this.prepared = Futures.attempt(() -> link.durably(
                            sql, row -> role = Row.read(row, ISO_8859_1).text(0)))
                    .thenAccept(outcome -> expect("PREPARE TRANSACTION", outcome));
        }

        /** Never fails: false means that it is left to recovery. */
        CompletableFuture<Boolean> finish(boolean commit) {
            int shardId = link.shard().id();
            return hasSameRole()
                    .thenCompose(same -> same
                            ? link.command(name.finishing(shardId, commit)).thenApply(done -> true)
                            : CompletableFuture.completedFuture(false))
                    .exceptionally(failure -> false)
                    .thenCompose(done -> done
                            ? CompletableFuture.completedFuture(true)
                            : recovery.finish(name, shardId, commit).thenApplyAsync(finished -> finished, loop));
        }

        /** Only the role that prepared a transaction may finish it, and a SET LOCAL ROLE has ended by now. */
        private CompletableFuture<Boolean> hasSameRole() {
            if (role.equals(NO_ROLE)) {
                return CompletableFuture.completedFuture(true);
            }
            List<String> now = new ArrayList<>(1);
            return send(
                            link,
                            "SHOW role",
                            row -> now.add(Row.read(row, ISO_8859_1).text(0)))
                    .thenApply(shown -> now.contains(role));
        }
    }
}
