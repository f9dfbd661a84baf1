package dev.drover.router.session;

import dev.drover.planner.introspect.Introspection;
import dev.drover.planner.route.OwnershipFilter;
import dev.drover.planner.route.Parameterized;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SameRow;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Utility;
import dev.drover.planner.write.Pinning;
import dev.drover.planner.write.SequenceCalls;
import dev.drover.planner.write.Substitution;
import dev.drover.planner.write.TimeCalls;
import dev.drover.router.backend.Pace;
import dev.drover.router.exec.Description;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the router has learnt about a plan by running it. It is kept with the plan, and shared by all event loops. */
final class ShapeNotes {
    private record Described(Object meaning, Description description) {}

    final Pace pace = new Pace();
    /** By their OIDs on the home shard. */
    final Set<Integer> relations;

    final OwnershipFilter ownershipFilter;
    final boolean mayReturnRows;
    final boolean hasLimit;
    final boolean hasWritingClause;
    final boolean hasConflictClause;
    final boolean insertsOneRow;
    /** 0 unless the statement writes. */
    final int tableReadsOfWrite;

    final boolean listsPreparedStatements;
    /** The cursor that WHERE CURRENT OF names. */
    final @Nullable String currentOf;

    /** The process id, if the statement only cancels that. */
    final @Nullable Expr cancels;

    final int[] preparedTypes;

    final TimeCalls.@Nullable Found timeCalls;
    final @Nullable Substitution<String> setval;
    final @Nullable Substitution<String> currval;
    final @Nullable Substitution<String> sameRow;
    final @Nullable Substitution<String> export;
    final @Nullable Introspection introspection;

    /** The text that is worth keeping prepared, which has run without an error. Other literals would make another. */
    volatile String preparedSql = "";

    volatile boolean needsPlainPlan;
    volatile boolean mayNameEveryColumn;
    /** How many of its latest runs left no entry of a global index to carry. A race may lose a count. */
    volatile int runsWithoutEntries;

    private final Pace paceOfScatter = new Pace();
    private final Pace paceOfFinish = new Pace();
    private volatile @Nullable Described described;
    private volatile @Nullable Boolean foldsModifiers;

    private ShapeNotes(Plan plan) {
        relations = plan.relations().stream().map(Relation::oid).collect(Collectors.toUnmodifiableSet());
        ownershipFilter = new OwnershipFilter(plan.context());
        Statement statement = plan.statement();
        mayReturnRows = switch (statement) {
            case Dml write -> write.returning().targets().isPresent();
            case Utility.Explain explain -> true;
            case Utility other -> false;
            case Ddl ddl -> false;
            case Query query -> true;
            case Command command -> true;
        };
        List<Node> nodes = new ArrayList<>(List.of(statement));
        for (int i = 0; i < nodes.size(); i++) {
            nodes.addAll(nodes.get(i).children());
        }
        listsPreparedStatements = statement instanceof Query && OwnPreparedStatements.areReadBy(plan);
        hasConflictClause = statement instanceof Dml.Insert insert && insert.onConflict() != null;
        insertsOneRow = statement instanceof Dml.Insert insert
                && (insert.source() == null
                        || (insert.source().body() instanceof Query.Values values
                                && values.rows().size() == 1));
        hasLimit = nodes.stream()
                .anyMatch(node -> node instanceof Query query && query.limit().isPresent());
        hasWritingClause = nodes.stream().anyMatch(Dml.class::isInstance);
        tableReadsOfWrite = hasWritingClause ? Pinning.tableReads(plan.resolution()) : 0;
        currentOf = nodes.stream()
                .flatMap(node -> node instanceof Expr.CurrentOf current ? Stream.of(current.cursor()) : Stream.empty())
                .findFirst()
                .orElse(null);
        cancels = CancelCalls.argumentOf(plan);
        timeCalls = TimeCalls.in(plan.resolution());
        setval = SequenceCalls.setval(plan);
        currval = SequenceCalls.currval(plan);
        sameRow = statement instanceof Query || statement instanceof Dml
                ? Substitution.of(plan.source(), Substitution.Change.of(new SameRow(plan.resolution()).edits()))
                : null;
        export = Introspection.snapshotExport(plan);
        introspection = Introspection.of(plan);
        Parameterized form = plan.parameterized();
        preparedTypes = form == null
                ? ClientStatement.NO_TYPES
                : form.types().stream().mapToInt(type -> type).toArray();
    }

    static ShapeNotes of(Plan plan) {
        return plan.attachment(ShapeNotes.class, ShapeNotes::new);
    }

    boolean foldsModifiers(Plan plan) {
        Boolean known = foldsModifiers;
        if (known == null) {
            known = Modifiers.mayReappear(plan);
            foldsModifiers = known;
        }
        return known;
    }

    /** Notes a run that succeeded on a connection of its own. */
    void ran(Run run, long nanos, long resultBytes, boolean reworded) {
        if (reworded) {
            pace.ranPrepared(nanos);
        } else if (pace.ranAlone(nanos, resultBytes)) {
            preparedSql = Wording.shared(run).sql();
        }
    }

    void countRun(boolean withoutEntries, int most) {
        int counted = withoutEntries ? Math.min(most, runsWithoutEntries + 1) : 0;
        runsWithoutEntries = counted;
    }

    /** A plan over several shards reads them all, and then finishes on one. */
    Pace paceOfReads(int count) {
        return count > 1 ? paceOfScatter : paceOfFinish;
    }

    @Nullable
    Description description(Object meaning) {
        Described known = described;
        return known != null && known.meaning.equals(meaning) ? known.description : null;
    }

    void describedAs(Object meaning, Description description) {
        described = new Described(meaning, description);
    }
}
