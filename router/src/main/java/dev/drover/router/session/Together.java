package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Starts a statement's reads of several shards so that they see one state of the cluster, with one owner for each slot. */
final class Together {
    private Together() {}

    static CompletableFuture<List<ShardLink>> borrow(Run run, List<Shard> shards) {
        return confirmed(run, Snapshots.borrow(run, shards), link -> link, ShardLink::release);
    }

    static CompletableFuture<List<ShardPortal>> open(Run run, List<ShardRequest> reads) {
        List<Shard> shards = reads.stream().map(ShardRequest::shard).distinct().toList();
        Supplier<CompletableFuture<List<ShardPortal>>> open =
                () -> run.moment != null ? run.moment.open(run, reads) : Snapshots.open(run, reads);
        // A commit on one shard could fall between two Binds there.
        return confirmed(
                run,
                shards.size() < reads.size() ? atOneMoment(run, shards, open) : open.get(),
                ShardPortal::link,
                ShardPortal::close);
    }

    static <T> CompletableFuture<T> atOneMoment(Run run, List<Shard> shards, Supplier<CompletableFuture<T>> work) {
        if (run.moment != null || run.attempt.transaction().keepsSnapshot()) {
            return work.get();
        }
        return Moment.take(run, shards).thenCompose(taken -> {
            run.moment = taken;
            return Futures.attempt(work).whenComplete((result, failure) -> {
                run.moment = null;
                taken.close();
            });
        });
    }

    private static <T> CompletableFuture<List<T>> confirmed(
            Run run, CompletableFuture<List<T>> snapshots, Function<T, ShardLink> linkOf, Consumer<T> discard) {
        if (run.gatesToConfirm.isEmpty()) {
            return snapshots;
        }
        return snapshots.thenCompose(taken -> Ownership.confirm(run, taken, linkOf)
                .whenComplete((same, failure) -> {
                    if (failure != null) {
                        taken.forEach(discard);
                    }
                }));
    }
}
