package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.Transit;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Utility;
import dev.drover.planner.write.Contention;
import dev.drover.planner.write.WritePlan;
import dev.drover.planner.write.WritePlanner;
import java.util.regex.Pattern;

/** The writes that can't be forwarded as they are while their slots are in transit. */
final class MovingWrites {
    private static final Pattern MAY_END_TRANSACTION = Pattern.compile("(?i)\\b(commit|rollback|call)\\b");

    /** Whether an UPDATE may change a key, and can be done as a DELETE and an INSERT. */
    private record Rekeying(boolean byReinserting) {}

    private MovingWrites() {}

    /**
     * TRUNCATE must reach the copies too. And a row can't enter a move's stream by an UPDATE, which would lose its large
     * values; where that can't be avoided, the guard decides.
     */
    static boolean needsPlan(Run run) {
        Statement statement = run.plan().statement();
        if (!(statement instanceof Utility.Truncate || statement instanceof Dml.Update)) {
            return false;
        }
        for (Transit transit : run.map().transits()) {
            int sides = Reach.sides(run, transit.keyspaceId(), transit.slots()).size();
            if (statement instanceof Utility.Truncate ? sides > 0 : sides > 1 && reinserts(run)) {
                return true;
            }
        }
        return false;
    }

    /**
     * Whether it writes or locks rows of several keys, some of them in transit. A row that takes such a key is deleted and
     * inserted even if it stays on its shard, so the statement needs the watch of {@link Departures}.
     */
    static boolean mayMissRow(Run run) {
        Plan plan = run.plan();
        if (!Reach.claims(plan) || !(plan.statement() instanceof Query || plan.statement() instanceof Dml)) {
            return false;
        }
        Footprint claimed =
                plan.across(run.source(), Contention.class, Contention::of).within(plan.footprint());
        return claimed.parts().stream()
                .filter(part ->
                        SoleKey.of(Footprint.of(part.keyspace(), part.keys()), run.map(), run.arguments()) == null)
                .anyMatch(part -> run.map().transits().stream()
                        .anyMatch(transit ->
                                transit.keyspaceId() == part.keyspace().id()
                                        && Reach.sides(run, transit.keyspaceId(), transit.slots())
                                                .contains(ShardMap.INSIDE)));
    }

    private static boolean reinserts(Run run) {
        return run.plan()
                .across(run.source(), Rekeying.class, analysis -> {
                    try {
                        return new Rekeying(analysis.pruning().changesKey((Dml) analysis.statement())
                                && WritePlanner.plan(analysis) instanceof WritePlan.ByRights);
                    } catch (SqlError refusedOverSeveral) {
                        return new Rekeying(false);
                    }
                })
                .byReinserting();
    }

    static boolean commitsItsWrites(Run run) {
        return !(run.plan().statement() instanceof Utility.Lock)
                && Reach.claims(run.plan())
                && !mayRunInTransaction(run);
    }

    /** Code that commits can't run inside BEGIN, and LOCK must fail outside it. */
    static boolean mayRunInTransaction(Run run) {
        Plan plan = run.plan();
        return switch (plan.statement()) {
            case Utility.Lock lock -> false;
            case Utility.Do block ->
                !MAY_END_TRANSACTION.matcher(run.source().text()).find();
            case Utility.Call call ->
                plan.resolution().names().routines(call.call()).stream()
                        .map(Routine::code)
                        .noneMatch(code -> code != null
                                && MAY_END_TRANSACTION.matcher(code.body()).find());
            default -> true;
        };
    }
}
