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
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/**
 * Takes the changes of reference tables that the home shard has recorded, and applies them on every other shard in the
 * client's transaction. The shards' side is in {@code reference.sql} and {@code reference-copies.sql}.
 */
public final class ReferenceCarrier {

    private static final Request PENDING =
            Request.of("SELECT drover.pending_reference_changes()").prepared();
    private static final Request TRANSACTION =
            Request.of("SELECT pg_catalog.pg_current_xact_id()").prepared();

    /** Another shard's link, and the id of the client's transaction there. */
    private record Receiver(ShardLink link, String transaction) {}

    /** Call it after each statement that may have written a reference table, before the client hears that it ended. */
    public CompletableFuture<Void> carry(Execution execution) {
        List<Shard> others = new ArrayList<>(execution.latestShards());
        others.remove(execution.map().home());
        if (others.isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        return Failures.reworded(
                execution
                        .join(execution.map().home(), Access.READ)
                        .thenCompose(home -> home.rows(PENDING)
                                .thenCompose(rows -> rows.getFirst().textOrNull(0) == null
                                        ? CompletableFuture.completedFuture(null)
                                        : deliver(execution, home, others))),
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

    private static CompletableFuture<Void> deliver(Execution execution, ShardLink home, List<Shard> others) {
        return Futures.all(others.stream().map(shard -> enter(execution, shard)).toList())
                .thenCompose(copies -> {
                    Staging staging = new Staging(execution, copies);
                    String receivers = copies.stream()
                            .map(copy -> "\"" + copy.link.shard().id() + "\": " + copy.transaction)
                            .collect(Collectors.joining(", ", "{", "}"));
                    return home.run(
                                    call("SELECT drover.take_reference_changes('" + receivers + "')", Parameters.NONE),
                                    staging)
                            .thenCompose(taken -> staging.staged)
                            .thenCompose(staged ->
                                    onEach(copies, "SELECT drover.apply_reference_changes()", Parameters.NONE));
                });
    }

    /** A client can ask for debugging notices, which could show it rows. */
    private static Request call(String sql, Parameters parameters) {
        return Request.of(sql, parameters, Formats.BINARY).withoutNotices();
    }

    private static CompletableFuture<Void> onEach(List<Receiver> copies, String sql, Parameters parameters) {
        return Futures.all(copies.stream()
                        .map(copy -> copy.link.run(call(sql, parameters), RowSink.DISCARD))
                        .toList())
                .thenAccept(outcomes -> {});
    }

    private static CompletableFuture<Receiver> enter(Execution execution, Shard shard) {
        return execution
                .join(shard, Access.WRITE)
                .thenCompose(link -> link.rows(TRANSACTION)
                        .thenApply(rows -> new Receiver(link, rows.getFirst().text(0))));
    }

    /** Passes each parcel on to every copy, and takes the next when they all have it. */
    private static final class Staging implements RowSink {
        private final Execution execution;
        private final List<Receiver> copies;
        private CompletableFuture<Void> staged = CompletableFuture.completedFuture(null);

        Staging(Execution execution, List<Receiver> copies) {
            this.execution = execution;
            this.copies = copies;
        }

        @Override
        public void accept(ByteBuf frame) {
            execution.hold(frame.readableBytes());
            byte[] parcel = Objects.requireNonNull(Row.read(frame, UTF_8).values()[0]);
            staged = staged.thenCompose(previous -> onEach(
                    copies,
                    "SELECT drover.stage_reference_changes($1)",
                    Parameters.NONE.plus(Oids.BYTEA, true, parcel)));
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
