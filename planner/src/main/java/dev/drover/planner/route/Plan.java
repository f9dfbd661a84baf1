package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Template;
import dev.drover.planner.sql.Utility;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the router needs to know of every statement of one shape, in one context. Safe to share between threads. */
public final class Plan {
    /** A longer statement is planned each time: it is rarely sent twice, and would push out many that are. */
    public static final int MAX_KEPT_CHARS = 100_000;

    /** Plans over several shards that are kept for different pinned literals, such as a LIMIT's. */
    private static final int MAX_VARIANTS = 16;

    private final Analysis analysis;
    private final Pins pins;
    private final Footprint footprint;
    private final Effects effects;
    private final List<Relation> relations;
    private final Set<Conduct.Trait> traits;
    private final boolean pure;
    private final boolean observed;
    private final boolean usesRowsOfKey;
    private final boolean watchesCluster;
    private final boolean needsParameterTypes;
    private final @Nullable Template scoped;
    private final @Nullable Parameterized parameterized;
    private volatile List<Variant> variants = List.of();

    private volatile @Nullable Object attachment;

    private record Variant(Pins pins, Object plan) {}

    /**
     * Plans a statement afresh.
     *
     * @throws SqlError 42601 if it doesn't parse, or a refusal of what a key scope can't hold
     */
    public Plan(Source source, PlanContext context) {
        analysis = new Analysis(source, context);
        pins = analysis.pins();
        Conduct conduct = analysis.conduct();
        effects = conduct.effects();
        relations = List.copyOf(conduct.relations.values());
        traits = EnumSet.copyOf(conduct.traits);
        if (statement() instanceof Utility.Explain explain && !explain.analyze()) {
            traits.removeAll(Set.of(
                    Conduct.Trait.WRITES,
                    Conduct.Trait.WRITES_REFERENCE,
                    Conduct.Trait.WRITES_FOREIGN,
                    Conduct.Trait.WRITES_ENTRIES,
                    Conduct.Trait.MEETS_DEFERRABLE,
                    Conduct.Trait.SETS_CONSTRAINTS,
                    Conduct.Trait.CHECKS_CONSTRAINTS,
                    Conduct.Trait.CHANGES_SCHEMA));
        }
        traits.remove(Conduct.Trait.DECLARED);
        usesRowsOfKey = traits.remove(Conduct.Trait.USES_ROWS_OF_KEY);
        observed = traits.remove(Conduct.Trait.OBSERVED) || traits.contains(Conduct.Trait.UNREADABLE);
        pure = statement() instanceof Query && traits.isEmpty() && effects.isEmpty();
        watchesCluster = statement() instanceof Query
                && !relations.isEmpty()
                && relations.stream()
                        .allMatch(relation -> relation.name().schema().equals("drover"));
        footprint = pure || statement() instanceof Command
                ? conduct.footprint()
                : conduct.footprint().union(Footprint.HOME_BY_DEFAULT);
        needsParameterTypes = analysis.pruning().lacksParameterTypes();
        Keyspace scope = context.scope();
        scoped = scope == null || context.isScopeApplied() || statement() instanceof Command.Prepare
                ? null
                : new KeyScope(context, scope).rewrite(analysis.resolution());
        parameterized = (pure || !observed) && scoped == null ? Parameterized.of(analysis.resolution()) : null;
    }

    /**
     * The tree of the first statement of this shape. Its spans refer to {@link #source()}, and so do its literals but
     * for the pinned ones, which are all of a {@link Command}'s other than DECLARE's.
     */
    public Statement statement() {
        return analysis.statement();
    }

    public Source source() {
        return analysis.source();
    }

    public PlanContext context() {
        return analysis.context();
    }

    public Resolution resolution() {
        return analysis.resolution();
    }

    public Pins pins() {
        return pins;
    }

    public Footprint footprint() {
        return footprint;
    }

    public Effects effects() {
        return effects;
    }

    /** The tables and views that it depends on, also through code. */
    public List<Relation> relations() {
        return relations;
    }

    /** Whether it may change anything that a commit keeps. Row locks and sequences don't count. */
    public boolean mayWrite() {
        return traits.contains(Conduct.Trait.WRITES);
    }

    /** Whether it may write one of these, also through functions, triggers and cascades. */
    public boolean mayWrite(TableSet tables) {
        return mayWrite() && analysis.conduct().written.meets(tables);
    }

    /** Whether it may take row locks without writing, also in code that it runs. */
    public boolean locksRows() {
        return traits.contains(Conduct.Trait.LOCKS_ROWS);
    }

    /** Whether it may write a reference table, also through functions, triggers and cascades. */
    public boolean mayWriteReference() {
        return traits.contains(Conduct.Trait.WRITES_REFERENCE);
    }

    /** Whether it may write a foreign table, also through functions, triggers and partitions. */
    public boolean mayWriteForeignTable() {
        return traits.contains(Conduct.Trait.WRITES_FOREIGN);
    }

    /** Whether it may change the entries of a global index, also through functions, triggers and cascades. */
    public boolean mayWriteEntries() {
        return traits.contains(Conduct.Trait.WRITES_ENTRIES);
    }

    /** Whether it sets off a trigger, a policy, a check or a cascade that uses other rows of its row's key. */
    public boolean usesRowsOfKey() {
        return usesRowsOfKey;
    }

    /** Whether a cascade from a reference table may change a distributed table's key. */
    public boolean mayCascadeToKey() {
        return traits.contains(Conduct.Trait.CASCADES_TO_KEY);
    }

    /** Whether it may set off a trigger that runs at commit. */
    public boolean mayDeferCode() {
        return traits.contains(Conduct.Trait.DEFERS_CODE);
    }

    /** Whether SET CONSTRAINTS could change when its writes are checked. */
    public boolean mayMeetDeferrable() {
        return traits.contains(Conduct.Trait.MEETS_DEFERRABLE);
    }

    /** Whether it runs code with SET CONSTRAINTS in it. */
    public boolean maySetConstraints() {
        return traits.contains(Conduct.Trait.SETS_CONSTRAINTS);
    }

    /** Whether that may check what earlier statements have written. */
    public boolean mayCheckConstraints() {
        return traits.contains(Conduct.Trait.CHECKS_CONSTRAINTS);
    }

    /** Whether it is a read with no locks and nothing volatile: safe to run twice, and beside other clients' reads. */
    public boolean isPure() {
        return pure;
    }

    /** Whether it only queries Drover's own views, as the console and the commands do all the time. */
    public boolean watchesCluster() {
        return watchesCluster;
    }

    /** Whether it may run users' code, which could tell if its text were changed or if it were run again after a rollback. */
    public boolean isObserved() {
        return observed;
    }

    /** Whether it calls create_distributed_table or another function that may change Drover's catalog. */
    public boolean callsCatalog() {
        return traits.contains(Conduct.Trait.CALLS_CATALOG);
    }

    /** Whether it is a DO block that changes definitions and touches no user's rows, so that each shard must run it. */
    public boolean isSchemaChangeBlock() {
        return statement() instanceof Utility.Do
                && traits.contains(Conduct.Trait.CHANGES_SCHEMA)
                && !traits.contains(Conduct.Trait.UNREADABLE)
                && !traits.contains(Conduct.Trait.USES_UNLISTED)
                && effects.isEmpty()
                && relations.stream()
                        .allMatch(r -> Set.of(Schema.PG_CATALOG, "information_schema")
                                .contains(r.name().schema()));
    }

    /**
     * Whether a key is in a parameter whose type only PostgreSQL can tell. The plan is right as it is, but may visit
     * more shards than one made with the types that Describe gives.
     */
    public boolean needsParameterTypes() {
        return needsParameterTypes;
    }

    /**
     * What to send in place of the client's text, in a key scope; null if the text needs no change. It reads
     * drover.key on the shard, so the setting must be in force there. Over several shards, plan the rendered text
     * again {@linkplain PlanContext#withScopeApplied with the scope applied}.
     */
    public @Nullable Template scoped() {
        return scoped;
    }

    /** A form of the statement that is worth preparing, if there is one. */
    public @Nullable Parameterized parameterized() {
        return parameterized;
    }

    /** Whether its tree may take megabytes, so that nothing should keep it once the statement has run. */
    public boolean isLarge() {
        return source().text().length() > MAX_KEPT_CHARS;
    }

    /** What the one caller that runs plans has learnt of this one, made on first use. A race may make it twice. */
    public <T> T attachment(Class<T> type, Function<Plan, T> make) {
        Object known = attachment;
        if (known == null) {
            known = make.apply(this);
            attachment = known;
        }
        return type.cast(known);
    }

    /**
     * The plan over several shards, made on first use and kept with this one. The planner is given an analysis of its
     * own, on which it may {@linkplain Analysis#pin pin} more literals.
     */
    public <T> T across(Source source, Class<T> type, Function<Analysis, T> planner) {
        List<Variant> known = variants;
        for (Variant variant : known) {
            if (type.isInstance(variant.plan()) && variant.pins().matches(source)) {
                return type.cast(variant.plan());
            }
        }
        Analysis own = source.text().equals(source().text()) ? new Analysis(analysis) : new Analysis(source, context());
        T plan = planner.apply(own);
        // A race may lose a variant, which is then made again.
        variants = Stream.concat(Stream.of(new Variant(own.pins(), plan)), known.stream())
                .limit(MAX_VARIANTS)
                .toList();
        return plan;
    }
}
