package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.route.Pruning;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Template;
import dev.drover.planner.sql.Utility;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses the plan for a write that needs several shards. */
public final class WritePlanner {
    private final Analysis analysis;
    private final Resolution resolution;
    private final Dml dml;
    private final Range named;
    private final Contents contents;
    private final Alignment alignment;

    private WritePlanner(Analysis analysis, Dml dml) {
        this.analysis = analysis;
        resolution = analysis.resolution();
        this.dml = dml;
        named = resolution.range(dml.table());
        contents = new Contents(resolution);
        alignment = new Alignment(resolution);
    }

    /** Plans INSERT, UPDATE, DELETE, MERGE, a statement whose WITH writes, TRUNCATE, LOCK or REFRESH. */
    public static WritePlan plan(Analysis analysis) {
        return plan(analysis, false);
    }

    /** If {@code pinned}, its writes are to read no table themselves, as its queries read an earlier moment. */
    public static WritePlan plan(Analysis analysis, boolean pinned) {
        Resolution resolution = analysis.resolution();
        PlanContext context = analysis.context();
        Statement statement = resolution.statement();
        Part.With with = Sharing.withOf(statement);
        if (with != null && with.ctes().stream().anyMatch(cte -> cte.statement() instanceof Dml)) {
            return new WritingCtes(analysis, with).plan();
        }
        return switch (statement) {
            case Dml dml -> new WritePlanner(analysis, dml).plan(Pruning.of(resolution, context), pinned);
            case Utility.Truncate truncate ->
                broadcast(resolution, truncate.tables(), "TRUNCATE", table -> !table.isReference());
            // Most of the catalog is on the home shard alone.
            case Utility.Lock lock ->
                broadcast(
                        resolution,
                        lock.tables(),
                        "LOCK",
                        table -> !table.name().schema().equals("drover"));
            case Utility.Refresh refresh -> RefreshPlanner.plan(refresh, context);
            default ->
                throw new IllegalArgumentException(
                        "not a write: " + statement.getClass().getSimpleName());
        };
    }

    private WritePlan plan(Pruning pruning, boolean pinned) {
        WriteTarget target = WriteTarget.of(named);
        requireSimpleTarget(target);
        WritePlan returningShared = pinned ? null : Carrying.withReturningShared(resolution, dml, pruning);
        if (returningShared != null) {
            return returningShared;
        }
        if (dml instanceof Dml.Insert insert) {
            return new InsertPlanner(analysis, insert).plan(pruning, pinned);
        }
        boolean distributed = target != null && target.relation().isDistributed();
        MergePlanner merge = MergePlanner.of(resolution);
        if (merge != null) {
            merge.align(alignment);
        }
        Sharing.Need need = merge != null && merge.needsMatching() ? Pinning.EVERY_TABLE : need(target, alignment);
        boolean changesKey =
                distributed && dml instanceof Dml.Update update && pruning.changesKey(dml) && KeyChange.canLock(update);
        if (pinned) {
            return Pinning.plan(resolution, dml, changesKey, pruning);
        }
        Sharing sharing = new Sharing(resolution);
        // Moving rows takes several statements, of which the later would see the earlier, and would draw other values.
        boolean joinsVolatile = WritingCtes.otherItems(dml).stream().anyMatch(contents::isVolatile);
        Predicate<Range> rereads = range -> changesKey
                && target != null
                && (target.relation().equals(range.relation()) || (joinsVolatile && Contents.isDistributed(range)));
        sharing.take(Sharing.partsOf(dml), new Sharing.Need(need.foreign().or(rereads), need.onSeveralShards()));
        if (!sharing.inputs().isEmpty()) {
            return new StepEffects(analysis, sharing)
                    .ifSafe(new WritePlan.Shared(sharing.inputs(), sharing.rest(), reply(dml)));
        }
        if (target == null || !distributed) {
            return atHome(resolution, dml);
        }
        Relation table = target.relation();
        if (merge != null) {
            return merge.plan();
        }
        Footprint footprint = pruning.footprint(target.table());
        WritePlan inPlace = new WritePlan.Scatter(
                reply(dml), awaitingTurn(resolution.source(), List.of(dml)), footprint, changesKey);
        boolean rewritable = changesKey && new StepEffects(analysis, sharing).whyOneStatement(dml, null) == null;
        WritePlan moving = rewritable ? new KeyChange(resolution, (Dml.Update) dml).plan(footprint) : null;
        String rights = Stream.of("SELECT", "INSERT", "DELETE")
                .map(privilege -> Rights.onWhole(table, privilege))
                .collect(Collectors.joining(" AND "));
        return moving == null
                ? inPlace
                : new WritePlan.ByRights(footprint, List.of(new WritePlan.Option(rights, moving)), inPlace);
    }

    /** Each of the writes waits, as PostgreSQL drops the conditions of one that can match no row. */
    static WriteSql awaitingTurn(Source source, List<Dml> writes) {
        return edited(
                source,
                writes.stream().map(write -> awaitingTurn(source, write)).toList());
    }

    /** PostgreSQL tests a condition that reads no column once, before it scans. */
    private static Template.Edit awaitingTurn(Source source, Dml dml) {
        Clause<Expr> where = dml instanceof Dml.Update update ? update.where() : ((Dml.Delete) dml).where();
        Template.Builder condition =
                Template.builder(source).text(" WHERE " + WriteSql.hole(WriteSql.TURN) + " IS NULL");
        if (where.isPresent()) {
            condition.text(" AND (").copy(where.content()).text(")");
        }
        return new Template.Edit(where.span(), condition.build());
    }

    static WriteSql edited(Source source, List<Template.Edit> edits) {
        return new WriteSql(Template.builder(source).copy(source.body(), edits).build());
    }

    private void requireSimpleTarget(@Nullable WriteTarget target) {
        if (!dml.findAll(Expr.CurrentOf.class).isEmpty()) {
            throw SqlError.refusal(
                    "use WHERE CURRENT OF in a write that runs in several steps",
                    "Only one shard knows the cursor's position.",
                    "Name the row by its primary key.");
        }
        if (named.origin() instanceof Range.View view) {
            Predicate<Range> foreign = need(target, alignment).foreign();
            boolean plain = view.relation().behavior().triggers().isEmpty()
                    && view.relation().behavior().rules().isEmpty();
            if (contents.hasRange(dml.table(), plain ? foreign : Contents::isDistributed)) {
                throw SqlError.refusal(
                        "write through view " + view.relation() + " over several shards",
                        "It has a trigger or a rule, or it reads rows of other shard keys.",
                        "Write to its table.");
            }
        }
    }

    /** What a write must not read on the shards where it runs. */
    static Sharing.Need need(@Nullable WriteTarget target, Alignment alignment) {
        if (target == null || !target.relation().isDistributed()) {
            return new Sharing.Need(Contents::isDistributed, false);
        }
        Set<Range> aligned = alignment.with(target.table());
        return new Sharing.Need(range -> isForeign(range, aligned), true);
    }

    static boolean isForeign(Range range, Set<Range> aligned) {
        return range.origin() instanceof Range.Unlisted
                || (range.origin() instanceof Range.Stored stored
                        && !stored.relation().isReference()
                        && !aligned.contains(range));
    }

    static WritePlan atHome(Resolution resolution, Dml dml) {
        return new WritePlan.Scatter(reply(dml), edited(resolution.source(), List.of()), Footprint.HOME, false);
    }

    public static WritePlan.Reply reply(Dml dml) {
        String command = switch (dml) {
            case Dml.Insert insert -> "INSERT 0";
            case Dml.Update update -> "UPDATE";
            case Dml.Delete delete -> "DELETE";
            case Dml.Merge merge -> "MERGE";
        };
        return new WritePlan.Reply(command, dml.returning().targets().isPresent());
    }

    /** A reference table's TRUNCATE reaches its copies as its other changes do. */
    private static WritePlan broadcast(
            Resolution resolution, List<FromItem.Table> items, String verb, Predicate<Relation> elsewhere) {
        Template.Builder sql = Template.builder(resolution.source());
        Footprint footprint = Footprint.HOME;
        boolean everyShard = false;
        String separator = verb + " ";
        for (FromItem.Table item : items) {
            Relation table = resolution.range(item).relation();
            if (table != null && elsewhere.test(table)) {
                sql.text(separator).copy(item.span());
                separator = ", ";
                footprint = table.isDistributed() ? footprint.union(Footprint.all(table.keyspace())) : footprint;
                everyShard |= table.isReference() || table.kind() == Relation.Kind.VIEW;
            }
        }
        sql.copy(new Span(
                items.getLast().span().end(), resolution.statement().span().end()));
        return new WritePlan.Broadcast(verb + " TABLE", verb.equals("TRUNCATE"), sql.build(), footprint, everyShard);
    }
}
