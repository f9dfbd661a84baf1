package dev.drover.router.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.write.Division;
import dev.drover.planner.write.Upsert;
import dev.drover.router.constraint.EntryCarrier;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.RowSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Runs an INSERT whose ON CONFLICT may meet a row on another shard. Each row is first tried on its own shard. If a global
 * index then has its value, that is undone and the statement goes to the shard of the row in the way, where PostgreSQL
 * meets the conflict itself. Should that row have gone, the guard rejects the new one, and it all starts again. A
 * statement of several rows is {@linkplain UpsertParts divided} until the row stands alone.
 */
public final class Upserts {
    /** What a row can fail with on a shard that lacks the row which it conflicts with. */
    private static final Set<String> MISPLACED = Set.of("23505", "23503", "23P01", SqlState.WRONG_SHARD.code());

    static final char CONSTRAINT = 'n';
    private static final int MOST_ROUNDS = 50;

    private final Execution execution;
    private final Upsert upsert;
    private final Trials trials;

    /** Runs a write and carries its entries. If either fails, with {@link EntryCarrier#HOLDER_SLOT} kept, both are undone. */
    public interface Trials {
        /** The write must use the execution that it is given, which fails with it. */
        CompletableFuture<RowSource> apply(Function<Execution, CompletableFuture<RowSource>> write);
    }

    private Upserts(Execution execution, Upsert upsert, Trials trials) {
        this.execution = execution;
        this.upsert = upsert;
        this.trials = trials;
    }

    public static CompletableFuture<RowSource> open(Execution execution, Upsert upsert, Trials trials) {
        if ("replica".equalsIgnoreCase(execution.setting("session_replication_role"))) {
            throw SqlError.refusal(
                    "run this ON CONFLICT while session_replication_role is replica",
                    "That setting turns off the guard that keeps rows on their shards.",
                    "Reset session_replication_role first.");
        }
        Upserts upserts = new Upserts(execution, upsert, trials);
        return Failures.reworded(
                upserts.nameArbiters(upserts.arbiterIds())
                        .thenCompose(named -> upserts.round(1))
                        .thenCompose(rows -> upserts.nameArbiters("").thenApply(forgotten -> rows)),
                error -> error.with(EntryCarrier.HOLDER_SLOT, null));
    }

    private String arbiterIds() {
        return upsert.arbiters().values().stream().map(String::valueOf).collect(Collectors.joining(",", ",", ","));
    }

    /** Has the shards that hold copies of moving rows fail a conflict with a copy, which may be out of date. */
    private CompletableFuture<?> nameArbiters(String ids) {
        List<Shard> holders = execution.map().owners(upsert.table().keyspace()).list().stream()
                .filter(shard -> execution.map().transits().stream()
                        .anyMatch(transit -> transit.keyspaceId()
                                        == upsert.table().keyspace().id()
                                && transit.involves(shard)))
                .toList();
        return execution
                .join(holders, Access.READ)
                .thenCompose(links -> Futures.all(links.stream()
                        .map(link -> link.command("SET LOCAL drover.arbiters = '" + ids + "'"))
                        .toList()));
    }

    private CompletableFuture<RowSource> round(int number) {
        boolean single = upsert.division() instanceof Division.Single;
        if (upsert.freesValues() && !single && upsert.division() != null) {
            return inParts(tooIntricate());
        }
        return orElse(trials.apply(this::onOwnShards), error -> {
            if (single) {
                return elsewhere(candidates(error), error, number);
            } else if (upsert.division() != null) {
                return inParts(unresolved(error));
            } else if (error.is(SqlState.WRONG_SHARD) && upsert.changesKey()) {
                throw MovedRows.refusal(execution);
            } else if (isOnTwin(error) && number < MOST_ROUNDS) {
                return round(number + 1);
            }
            throw unresolved(error);
        });
    }

    /** A statement that can be divided leaves the carrying of rows to its parts, as it mostly moves none. */
    private CompletableFuture<RowSource> onOwnShards(Execution trial) {
        List<Shard> owners = execution.map().owners(upsert.table().keyspace()).list();
        return upsert.division() != null
                ? Writes.open(trial)
                : MovedRows.carriedAfter(trial, owners, () -> Writes.open(trial));
    }

    private CompletableFuture<RowSource> inParts(SqlError ifIndivisible) {
        UpsertParts parts = new UpsertParts(execution, upsert, ifIndivisible);
        return upsert.division() instanceof Division.Listed listed
                ? parts.run(listed)
                : parts.run((Division.Queried) Objects.requireNonNull(upsert.division()));
    }

    private SqlError unresolved(SqlError error) {
        return isOnArbiter(error) ? tooIntricate() : error;
    }

    private static CompletableFuture<RowSource> orElse(
            CompletableFuture<RowSource> trial, Function<SqlError, CompletableFuture<RowSource>> next) {
        return trial.exceptionallyCompose(
                failure -> Futures.cause(failure) instanceof SqlError error && MISPLACED.contains(error.code())
                        ? next.apply(error)
                        : CompletableFuture.failedFuture(failure));
    }

    /** PostgreSQL looks for the conflict before it checks other constraints, so any shard may have the answer. */
    private List<Shard> candidates(SqlError error) {
        List<Shard> shards = new ArrayList<>(
                execution.map().owners(upsert.table().keyspace()).list());
        int slot = holderSlot(error);
        if (execution.map().hasSlot(upsert.table().keyspace(), slot)) {
            Shard holder = execution.map().owner(upsert.table().keyspace(), slot);
            shards.remove(holder);
            shards.addFirst(holder);
        }
        return shards;
    }

    private CompletableFuture<RowSource> elsewhere(List<Shard> shards, SqlError first, int number) {
        if (shards.isEmpty()) {
            return again(first, number);
        }
        return orElse(trials.apply(trial -> on(trial, shards.getFirst())), error -> {
            boolean byUpdate = upsert.updates()
                    && isOnArbiter(first)
                    && !error.is(SqlState.WRONG_SHARD)
                    && holderSlot(first) >= 0
                    && shards.getFirst().equals(candidates(first).getFirst());
            if (byUpdate && number > 1) {
                throw error;
            }
            return elsewhere(shards.subList(1, shards.size()), first, number);
        });
    }

    private CompletableFuture<RowSource> again(SqlError first, int number) {
        boolean mayBeRace = isOnArbiter(first) || isOnTwin(first);
        if (mayBeRace && number < MOST_ROUNDS) {
            boolean metOnlyCopy = isOnArbiter(first) && holderSlot(first) < 0;
            return metOnlyCopy
                    ? nameArbiters(arbiterIds() + "stale").thenCompose(named -> round(number + 1))
                    : round(number + 1);
        }
        if (upsert.changesKey() && (mayBeRace || first.is(SqlState.WRONG_SHARD))) {
            throw MovedRows.refusal(execution);
        }
        throw mayBeRace
                ? SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not serialize access due to concurrent update")
                : first;
    }

    private CompletableFuture<RowSource> on(Execution trial, Shard shard) {
        WriteResult result = new WriteResult(trial, upsert.reply(), false);
        return MovedRows.carriedAfter(trial, List.of(shard), () -> result.runAsItCame(shard))
                .thenApply(done -> result);
    }

    private boolean isOnArbiter(SqlError error) {
        return error.fields().containsKey(EntryCarrier.HOLDER_SLOT)
                && upsert.arbiters().containsKey(error.fields().getOrDefault(CONSTRAINT, ""));
    }

    /** Two writers of one id can meet in the index that Drover has added for foreign keys, which is no arbiter. */
    private static boolean isOnTwin(SqlError error) {
        return error.is(SqlState.UNIQUE_VIOLATION)
                && error.fields().getOrDefault(CONSTRAINT, "").endsWith("_drover");
    }

    private static int holderSlot(SqlError error) {
        String slot = error.fields().getOrDefault(EntryCarrier.HOLDER_SLOT, "");
        return slot.matches("\\d{1,6}") ? Integer.parseInt(slot) : -1;
    }

    private SqlError tooIntricate() {
        return SqlError.refusal(
                "run this ON CONFLICT over several shards",
                "One of its rows may conflict with a row of " + upsert.table()
                        + " on another shard. Writing its rows one by one could differ.",
                "Give each statement one row, as plain VALUES.");
    }
}
