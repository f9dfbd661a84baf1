package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Utility;
import dev.drover.router.ddl.TableLocks;
import dev.drover.router.exec.BlockingExecution;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** Gets LOCK and TRUNCATE their {@link TableLocks}. */
final class TableCommands {
    private TableCommands() {}

    static CompletableFuture<?> lockAhead(Run run) {
        return switch (run.plan().statement()) {
            case Utility.Lock lock when !lock.nowait() && !isWeak(lock.mode()) -> take(run, lock.tables(), lock.mode());
            case Utility.Truncate truncate -> take(run, truncate.tables(), "access exclusive");
            default -> Session.DONE;
        };
    }

    /** No read or write waits for these. */
    private static boolean isWeak(String mode) {
        return List.of("access share", "row share", "row exclusive", "share update exclusive")
                .contains(mode);
    }

    private static CompletableFuture<?> take(Run run, List<FromItem.Table> items, String mode) {
        List<Relation> relations = items.stream()
                .map(item -> run.plan().resolution().range(item).relation())
                .filter(Objects::nonNull)
                .toList();
        List<Shard> shards = run.session.dispatcher().shards(run).list();
        boolean only = items.stream().anyMatch(FromItem.Table::only);
        return CompletableFuture.runAsync(
                        () -> new TableLocks(new BlockingExecution(run), shards, relations, only, mode)
                                .take(run.session.services().catalog()),
                        Thread::startVirtualThread)
                .whenCompleteAsync((taken, failure) -> {}, run.loop());
    }
}
