package dev.drover.router.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import io.netty.buffer.ByteBuf;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Takes the changes of reference tables that the home shard has recorded, and applies them on every other shard in the
 * client's transaction. A router has one. The shards' side is in {@code reference.sql}.
 */
public final class ReferenceCarrier {
    private static final int BYTEA = 17;

    private final Map<Shard, String> secrets = new ConcurrentHashMap<>();

    /** A shard's link, and the proof with which the router is let in for this transaction. */
    private record Entry(ShardLink link, String proof) {
        Request call(String sql, byte[]... more) {
            Parameters parameters = Parameters.NONE.plus(Oids.TEXT, false, proof.getBytes(UTF_8));
            for (byte[] value : more) {
                parameters = parameters.plus(BYTEA, true, value);
            }
            // A client can ask for debugging notices, which would show it the proof.
            return Request.of(sql, parameters, Formats.BINARY).withoutNotices();
        }
    }

    /** Call it after each statement that may have written a reference table, before the client hears that it ended. */
    public CompletableFuture<Void> carry(Execution execution) {
        List<Shard> others = new ArrayList<>(execution.map().shards());
        others.remove(execution.map().home());
        if (others.isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        return Failures.reworded(
                execution
                        .join(execution.map().home(), Access.READ)
                        .thenCompose(home -> home.rows(Request.of("SELECT drover.pending_reference_changes()")
                                        .prepared())
                                .thenCompose(rows -> {
                                    String transaction = rows.getFirst().textOrNull(0);
                                    return transaction == null
                                            ? CompletableFuture.completedFuture(null)
                                            : enter(execution, home, transaction)
                                                    .thenCompose(entry -> deliver(execution, entry, others));
                                })),
                // The context of an error can list a call's parameters.
                error -> error.with(SqlError.CONTEXT, null));
    }

    /** Call it before committing a transaction that may have written one: deferred triggers can write more. */
    public CompletableFuture<Void> carryDeferred(Execution execution) {
        return execution
                .join(execution.map().home(), Access.READ)
                .thenCompose(home -> home.command("SET CONSTRAINTS ALL IMMEDIATE", RowSink.DISCARD, true))
                .thenCompose(fired -> carry(execution));
    }

    private CompletableFuture<Void> deliver(Execution execution, Entry home, List<Shard> others) {
        return Futures.all(others.stream().map(shard -> enter(execution, shard)).toList())
                .thenCompose(copies -> {
                    Staging staging = new Staging(copies);
                    return home.link
                            .run(
                                    home.call("SELECT drover.take_reference_changes($1, " + (others.size() + 1) + ")"),
                                    staging)
                            .thenCompose(taken -> staging.staged)
                            .thenCompose(staged -> onEach(copies, "SELECT drover.apply_reference_changes($1)"));
                });
    }

    private static CompletableFuture<Void> onEach(List<Entry> copies, String sql, byte[]... more) {
        return Futures.all(copies.stream()
                        .map(copy -> copy.link.run(copy.call(sql, more), RowSink.DISCARD))
                        .toList())
                .thenAccept(outcomes -> {});
    }

    private CompletableFuture<Entry> enter(Execution execution, Shard shard) {
        return execution
                .join(shard, Access.WRITE)
                .thenCompose(link -> link.rows(Request.of("SELECT pg_catalog.pg_current_xact_id()")
                                .prepared())
                        .thenCompose(
                                rows -> enter(execution, link, rows.getFirst().text(0))));
    }

    private CompletableFuture<Entry> enter(Execution execution, ShardLink link, String transaction) {
        return secret(execution, link.shard()).thenApply(secret -> new Entry(link, digest(transaction + ":" + secret)));
    }

    private CompletableFuture<String> secret(Execution execution, Shard shard) {
        String known = secrets.get(shard);
        if (known != null) {
            return CompletableFuture.completedFuture(known);
        }
        return execution
                .asRouter(shard, "SELECT secret FROM drover.carrier_secret")
                .thenApply(rows ->
                        secrets.computeIfAbsent(shard, key -> rows.getFirst().text(0)));
    }

    private static String digest(String text) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }

    /** Passes each parcel on to every copy, and takes the next when they all have it. */
    private static final class Staging implements RowSink {
        private final List<Entry> copies;
        private CompletableFuture<Void> staged = CompletableFuture.completedFuture(null);

        Staging(List<Entry> copies) {
            this.copies = copies;
        }

        @Override
        public void accept(ByteBuf frame) {
            byte[] parcel = Objects.requireNonNull(Row.read(frame, UTF_8).values()[0]);
            staged = staged.thenCompose(
                    previous -> onEach(copies, "SELECT drover.stage_reference_changes($1, $2)", parcel));
        }

        @Override
        public boolean isFull() {
            return !staged.isDone();
        }

        @Override
        public void whenDrained(Runnable action) {
            CompletableFuture<?> unused = staged.whenComplete((done, failure) -> action.run());
        }
    }
}
