package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.CodeUse;
import dev.drover.planner.route.CodeUses;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.TableSet;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Follows what the steps of a statement change, and what the functions, triggers and policies in them use. In PostgreSQL
 * the statement has one snapshot, which all but volatile functions share, and AFTER triggers run at its end.
 */
final class StepEffects {
    private static final String SEPARATE = "Run the parts as separate statements in one transaction.";

    private final Resolution resolution;
    private final Schema schema;
    private final Sharing sharing;
    private final CodeUses uses;
    private final List<CodeUse> earlier = new ArrayList<>();
    private final Set<Node> steps = new HashSet<>();

    /** Refusals that hold only if row security applies to the role, by the SQL that says that it doesn't. */
    private final Map<String, SqlError> underPolicies = new LinkedHashMap<>();

    private TableSet changed = TableSet.NONE;

    /** By AFTER triggers and cascades. */
    private TableSet changedTooSoon = TableSet.NONE;

    StepEffects(Analysis analysis, Sharing sharing) {
        this.sharing = sharing;
        resolution = analysis.resolution();
        schema = resolution.names().schema();
        uses = new CodeUses(analysis);
    }

    /** Whether the steps so far may have changed a table, or what its policies show of it. */
    boolean mayHaveChanged(Range range) {
        return changed.meets(TableSet.of(range, schema))
                || uses.ofReading(range).stream().anyMatch(policy -> changed.meets(policy.seen()));
    }

    /** Checks the next step against the earlier ones. Its inputs must have been taken out. */
    void step(Node step) {
        List<CodeUse> code = new ArrayList<>();
        collect(step, sharing.contents().isReplaced(), code, new HashSet<>());
        Range target = step instanceof Dml write ? resolution.range(write.table()) : null;
        for (CodeUse use : code) {
            if (use.seen().meets(changed) && !runsAtEnd(use)) {
                SqlError refusal = refusal(use, "It would see an earlier write of the WITH, which PostgreSQL hides.");
                Relation table =
                        target != null && target.origin() instanceof Range.Stored stored ? stored.relation() : null;
                if (use.kind() != CodeUse.Kind.POLICY || table == null || !table.equals(use.table())) {
                    throw refusal;
                }
                underPolicies.putIfAbsent(
                        "NOT pg_catalog.row_security_active("
                                + Quote.literal(table.name().sql()) + ")",
                        refusal);
            } else if (use.used().meets(changedTooSoon) && !runsAtEnd(use)) {
                throw refusal(
                        use,
                        "It uses a table that an earlier write's AFTER trigger or cascade changes, which in PostgreSQL happens only at the end.");
            }
        }
        if (step instanceof Dml write) {
            earlier.forEach(use -> requireApart(use, write));
            changed = changed.union(written(write));
        }
        for (CodeUse use : code) {
            changed = changed.union(use.written());
            if (use.kind() == CodeUse.Kind.AFTER_TRIGGER) {
                changedTooSoon = changedTooSoon.union(use.written());
            }
        }
        earlier.addAll(code);
        steps.add(step);
    }

    /**
     * Why the code that a write runs would notice if a shard got it as several statements; null if it wouldn't.
     *
     * @param source an INSERT's query, if that runs apart and in one snapshot
     */
    @Nullable
    String whyOneStatement(Dml write, @Nullable Node source) {
        return whyOneStatement(write, written(write), source);
    }

    @Nullable
    String whyOneStatement(Node write, TableSet target, @Nullable Node source) {
        List<CodeUse> all = codeIn(write, null);
        TableSet asItRuns = target.union(writtenBy(all, use -> !runsAtEnd(use)));
        TableSet atEnd = writtenBy(all, use -> use.kind() == CodeUse.Kind.AFTER_TRIGGER);
        return codeIn(write, source).stream()
                .filter(use -> runsAtEnd(use)
                        ? use.kind() == CodeUse.Kind.AFTER_TRIGGER && use.used().meets(asItRuns)
                        : use.seen().meets(asItRuns) || use.used().meets(atEnd))
                .map(use -> "It runs " + use.what() + ", which uses a table that the statement changes.")
                .findFirst()
                .orElse(null);
    }

    /** The refusal, if code shows that PostgreSQL stores each row of the query before it works out the next. */
    @Nullable
    SqlError ifQueryRunsAhead(Dml.Insert insert, Query query) {
        List<CodeUse> storing =
                codeIn(insert, query).stream().filter(use -> !runsAtEnd(use)).toList();
        TableSet stored = written(insert).union(writtenBy(storing, use -> true));
        // A function that is all of FROM has ended before the first row.
        Node endsFirst = (query.body() instanceof Query.Select select
                        && select.from().items().size() == 1
                        && select.from().item() instanceof FromItem.Functions functions)
                ? functions
                : null;
        return codeIn(query, endsFirst).stream()
                .filter(use -> (use.used().meets(stored) && !use.seen().meets(stored))
                        || storing.stream().anyMatch(other -> other.used().meets(use.written())))
                .map(
                        use -> SqlError.refusal(
                                "run " + use.what() + " for several rows of this INSERT over several shards",
                                "It is volatile and shares a table with the insert, but would run before the earlier rows are stored.",
                                "Insert one row in each statement, or call it in a BEFORE trigger. If it only reads, and needn't see those rows, make it STABLE."))
                .findFirst()
                .orElse(null);
    }

    private List<CodeUse> codeIn(Node root, @Nullable Node besides) {
        List<CodeUse> code = new ArrayList<>();
        collect(root, node -> besides != null && node.span().equals(besides.span()), code, new HashSet<>());
        return code;
    }

    private static TableSet writtenBy(List<CodeUse> code, Predicate<CodeUse> which) {
        return code.stream().filter(which).map(CodeUse::written).reduce(TableSet.NONE, TableSet::union);
    }

    void cascadesTo(Relation table) {
        changed = changed.union(TableSet.of(table, schema));
        changedTooSoon = changedTooSoon.union(TableSet.of(table, schema));
    }

    private static boolean runsAtEnd(CodeUse use) {
        return use.kind() == CodeUse.Kind.AFTER_TRIGGER || use.kind() == CodeUse.Kind.DEFERRABLE_TRIGGER;
    }

    /** A CTE that hasn't been taken out runs in each step that names it. */
    private void collect(Node root, Predicate<Node> takenOut, List<CodeUse> code, Set<Part.Cte> seen) {
        Part.With with = Sharing.withOf(resolution.statement());
        List<Part.Cte> named = new ArrayList<>();
        code.addAll(uses.in(root, node -> {
            if (takenOut.test(node)
                    || (with != null && node instanceof Part.With && node.span().equals(with.span()))) {
                return false;
            }
            if (node instanceof FromItem.Table table && resolution.range(table).origin() instanceof Range.Cte use) {
                named.add(use.definition());
            }
            return true;
        }));
        named.stream().filter(seen::add).forEach(cte -> collect(cte, takenOut, code, seen));
    }

    private void requireApart(CodeUse use, Dml write) {
        boolean clashes = switch (use.kind()) {
            case EXPRESSION, POLICY ->
                Overlaps.looksAtRows(write) && use.written().meets(written(write));
            case BEFORE_TRIGGER -> !use.written().isEmpty() && use.used().meets(written(write));
            case AFTER_TRIGGER -> use.used().meets(written(write));
            case DEFERRABLE_TRIGGER -> false;
        };
        if (clashes) {
            throw SqlError.refusal(
                    "write " + write.table().name() + " after a write that runs " + use.what()
                            + ", over several shards",
                    "That may use the table between the two writes, and PostgreSQL runs them as one.",
                    SEPARATE);
        }
    }

    private TableSet written(Dml write) {
        Range named = resolution.range(write.table());
        WriteTarget target = WriteTarget.of(named);
        return target == null ? TableSet.of(named, schema) : TableSet.of(target.relation(), schema);
    }

    /** The plan, once all its steps are known, if its inputs change nothing that the statement reads. */
    WritePlan ifSafe(WritePlan plan) {
        List<CodeUse> writers = sharing.early().stream()
                .flatMap(input -> {
                    List<CodeUse> code = new ArrayList<>();
                    collect(
                            input,
                            node -> node instanceof Part.Cte cte && steps.contains(cte.statement()),
                            code,
                            new HashSet<>());
                    return code.stream();
                })
                .filter(use -> !use.written().isEmpty())
                .toList();
        for (CodeUse writer : writers) {
            if (reads(writer.written())) {
                throw refusal(writer, "It would run first, and may write a table that the statement reads.");
            }
        }
        for (Map.Entry<String, SqlError> policy : underPolicies.entrySet()) {
            plan = new WritePlan.ByRights(
                    Footprint.ANYWHERE,
                    List.of(new WritePlan.Option(policy.getKey(), plan)),
                    new WritePlan.Refused(policy.getValue()));
        }
        return plan;
    }

    private boolean reads(TableSet tables) {
        Node statement = resolution.statement();
        List<Range> filled = statement.findAll(Dml.class).stream()
                .filter(write -> !Overlaps.looksAtRows(write))
                .map(write -> resolution.range(write.table()))
                .toList();
        return new Contents(resolution)
                        .hasRange(
                                statement, range -> !filled.contains(range) && tables.meets(TableSet.of(range, schema)))
                || uses.in(statement, node -> true).stream().anyMatch(use -> tables.meets(use.seen()));
    }

    private static SqlError refusal(CodeUse use, String why) {
        return SqlError.refusal("run " + use.what() + " in this statement over several shards", why, SEPARATE);
    }
}
