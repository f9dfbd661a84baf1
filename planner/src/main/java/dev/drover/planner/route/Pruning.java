package dev.drover.planner.route;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Distribution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Query;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * For each use of a distributed table in a statement or its views, the keys whose rows can matter. The result is the
 * same if each such table is replaced by any part of it that has at least those keys.
 */
public final class Pruning {
    private final Demand.Findings findings;
    private final @Nullable Keyspace scope;
    private final Set<Integer> doubtfulParameters;
    private boolean ignoredParameter;

    private Pruning(Inputs inputs, @Nullable Keyspace scope, Consumer<Demand> start) {
        this.scope = scope;
        Effort effort = new Effort();
        Demand.Findings found = new Demand.Findings();
        try {
            start.accept(new Demand(new Deduction(inputs, scope, effort), found, effort));
        } catch (Effort.Exhausted tooIntricate) {
            found = new Demand.Findings();
        }
        findings = found;
        doubtfulParameters = inputs.doubtfulParameters();
    }

    /** For a client's statement. In a key scope, the scope's tables are taken to hold its key alone. */
    public static Pruning of(Resolution resolution, PlanContext context) {
        return of(Inputs.ofClient(resolution, context), context.scope(), Facts.NONE);
    }

    static Pruning of(Inputs inputs, @Nullable Keyspace scope, Facts assumed) {
        return new Pruning(
                inputs, scope, demand -> demand.visit(inputs.resolution().statement(), assumed));
    }

    /** For a query of which only the rows with these keys in one output column matter. */
    static Pruning ofOutput(Inputs inputs, Query query, int column, KeyFilter keys) {
        return new Pruning(inputs, null, demand -> demand.query(query, Facts.NONE, Map.of(column, keys)));
    }

    /** The keys that can matter in a range that is a distributed table. For an INSERT's target, those it inserts. */
    public KeyFilter keys(Range table) {
        Relation relation = table.relation();
        List<KeyFilter> needed = findings.needed.get(table);
        if (relation != null && relation.isDistributed() && relation.keyspace().equals(scope)) {
            return KeyFilter.scopeKey(relation.keyspace().keyType());
        }
        return needed == null ? KeyFilter.ALL : certain(KeyFilter.union(needed));
    }

    /** Where the rows of a range are that can matter; for a view or a subquery, ask about the tables in it. */
    public Footprint footprint(Range range) {
        if (range.origin() instanceof Range.Stored stored) {
            return switch (stored.relation().distribution()) {
                case Distribution.Distributed distributed ->
                    Footprint.of(distributed.keyspace(), rows(range, stored.relation()));
                case Distribution.Reference reference -> Footprint.ANYWHERE;
                case Distribution.Local local -> Footprint.HOME;
            };
        }
        return range.origin() instanceof Range.Unlisted ? Footprint.HOME : Footprint.ANYWHERE;
    }

    private KeyFilter rows(Range range, Relation table) {
        if (!table.keyspace().split()) {
            return keys(range);
        }
        List<KeyFilter> buckets =
                table.splitIndex() < 0 ? List.of() : findings.neededBuckets.getOrDefault(range, List.of(KeyFilter.ALL));
        return KeyFilter.narrowed(keys(range), certain(KeyFilter.union(buckets)));
    }

    /** The rows that a write stores, given their keys. */
    KeyFilter storedRows(Dml dml, Keyspace keyspace, KeyFilter keys) {
        Demand.Write write = findings.writes.get(dml);
        return write == null || !keyspace.split() || keys.equals(KeyFilter.NONE)
                ? keys
                : KeyFilter.narrowed(keys, write.conflictsAcrossKeys() ? KeyFilter.ALL : certain(write.buckets()));
    }

    /** The keys that a write stores in a distributed table, by inserting rows or by changing their key. */
    public KeyFilter storedKeys(Dml dml) {
        Demand.Write write = findings.writes.get(dml);
        return write == null ? KeyFilter.ALL : certain(write.stored());
    }

    /** Whether a write assigns the key or the split column of an existing row anything but its own value. */
    public boolean changesKey(Dml dml) {
        Demand.Write write = findings.writes.get(dml);
        return write == null || write.changesKey();
    }

    /** Whether an INSERT's ON CONFLICT may meet a row of another key. */
    public boolean conflictsAcrossKeys(Dml dml) {
        Demand.Write write = findings.writes.get(dml);
        return write == null || write.conflictsAcrossKeys();
    }

    /** The keys that an argument of a call is among. */
    KeyFilter argumentKeys(Expr.Call call, Expr argument, KeyType type) {
        List<Demand.CallSite> sites = findings.calls.get(call);
        try {
            return sites == null
                    ? KeyFilter.ALL
                    : certain(KeyFilter.union(sites.stream()
                            .map(site -> site.conditions().keys(argument, type, site.row()))
                            .toList()));
        } catch (Effort.Exhausted tooIntricate) {
            return KeyFilter.ALL;
        }
    }

    /** Whether a filter that was asked for left out a parameter because its type isn't certain. */
    boolean lacksParameterTypes() {
        return ignoredParameter;
    }

    private KeyFilter certain(KeyFilter keys) {
        if (doubtfulParameters.isEmpty()) {
            return keys;
        }
        return keys.replace(leaf -> {
            ignoredParameter |= isDoubtful(leaf);
            return isDoubtful(leaf) ? KeyFilter.ALL : leaf;
        });
    }

    private boolean isDoubtful(@Nullable KeyFilter leaf) {
        return leaf instanceof KeyFilter.Between between
                ? isDoubtful(between.low()) || isDoubtful(between.high())
                : leaf instanceof KeyFilter.Value value
                        && value.operand() instanceof Operand.Parameter parameter
                        && doubtfulParameters.contains(parameter.number());
    }
}
