package dev.drover.planner.write;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Column;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Plans a MERGE into a distributed table, which every shard runs on its own rows. Most source rows match nothing on most
 * shards, so for each row just one shard may insert: the owner of the key that ON gives it, or that {@link Matching} has.
 */
final class MergePlanner {
    private final Resolution resolution;
    private final Dml.Merge merge;
    private final Range named;
    private final WriteTarget target;
    private final Contents contents;

    /** A condition of ON that gives a placing column its value. */
    private record Comparison(Expr condition, Expr value) {}

    private MergePlanner(Resolution resolution, Dml.Merge merge, WriteTarget target) {
        this.resolution = resolution;
        this.merge = merge;
        this.target = target;
        named = resolution.range(merge.table());
        contents = new Contents(resolution);
    }

    /** Null for any other statement. */
    static @Nullable MergePlanner of(Resolution resolution) {
        if (!(resolution.statement() instanceof Dml.Merge merge)) {
            return null;
        }
        WriteTarget target = WriteTarget.of(resolution.range(merge.table()));
        return target != null && target.relation().isDistributed() ? new MergePlanner(resolution, merge, target) : null;
    }

    static boolean needsMatching(Resolution resolution) {
        MergePlanner planner = of(resolution);
        return planner != null && planner.needsMatching();
    }

    /** Whether a source row could match on another shard than the one where it would be inserted. */
    boolean needsMatching() {
        return !inserts().isEmpty()
                && !Matching.isDone(merge)
                && placing().stream().anyMatch(column -> comparison(column).isEmpty());
    }

    /** Notes the source's tables of which a shard needs only its own rows. */
    void align(Alignment alignment) {
        if (inserts().isEmpty()) {
            alignment.condition(resolution, merge.on(), List.of(merge.source()));
        } else if (!needsMatching() && !(merge.source() instanceof FromItem.Join)) {
            placing().stream()
                    .flatMap(column -> comparison(column).stream())
                    .forEach(each -> alignment.condition(resolution, each.condition(), List.of(merge.source())));
        }
    }

    /** Its inputs must have been taken out. */
    WritePlan plan() {
        if (needsMatching()) {
            Sharing sharing = new Sharing(resolution);
            sharing.takeUnknown(merge.source());
            return sharing.inputs().isEmpty()
                    ? new Matching(resolution, merge, target).plan()
                    : new WritePlan.Shared(sharing.inputs(), sharing.rest(), WritePlanner.reply(merge));
        }
        Source source = resolution.source();
        List<Template.Edit> edits = new ArrayList<>();
        edits.add(new Template.Edit(
                Span.at(merge.source().span().end()),
                "CROSS JOIN (SELECT WHERE " + WriteSql.hole(WriteSql.TURN) + " IS NULL) AS drover_turn"));
        if (!inserts().isEmpty()) {
            List<Template> values = placing().stream().map(this::decidingValue).toList();
            Template.Builder others = Template.builder(source).text("WHEN NOT MATCHED AND NOT ");
            edits.add(new Template.Edit(
                    Span.at(merge.whens().getFirst().span().start()),
                    Keys.owned(others, target.relation(), values)
                            .text(" THEN DO NOTHING")
                            .build()));
        }
        return new WritePlan.Scatter(
                WritePlanner.reply(merge),
                WritePlanner.edited(source, edits),
                Footprint.all(target.relation().keyspace()),
                true);
    }

    private Template decidingValue(Column column) {
        return Matching.isDone(merge)
                ? Template.of(Matching.storedValue(target.relation(), column))
                : copy(comparison(column).orElseThrow().value());
    }

    private List<Column> placing() {
        return target.relation().placingColumns();
    }

    private List<Part.MergeWhen> inserts() {
        return merge.whens().stream()
                .filter(when -> when.action() == Part.MergeWhen.Action.INSERT)
                .toList();
    }

    /** Only one whose value every INSERT stores in the column counts. */
    private Optional<Comparison> comparison(Column column) {
        for (Expr conjunct : merge.on().conjuncts()) {
            if (conjunct instanceof Expr.Operator equal && Alignment.isEquality(equal) && equal.left() != null) {
                Expr other = is(equal.left(), column) ? equal.right() : is(equal.right(), column) ? equal.left() : null;
                if (other != null
                        && !contents.isVolatile(other)
                        && contents.rangesNamedIn(other).noneMatch(named::equals)
                        && inserts().stream().allMatch(when -> stores(when, column, other))) {
                    return Optional.of(new Comparison(conjunct, other));
                }
            }
        }
        return Optional.empty();
    }

    private boolean is(Expr value, Column placing) {
        return value instanceof Expr.Column column
                && resolution.binding(column) instanceof Binding.Field field
                && field.range().equals(named)
                && target.places(placing).contains(field.index());
    }

    /** What a star hides is left to the guard. */
    private boolean stores(Part.MergeWhen when, Column column, Expr value) {
        if (Matching.hasStar(when)) {
            return true;
        }
        int place = InsertedColumns.of(named, when).place(column);
        Expr stored = place < 0
                ? null
                : Objects.requireNonNull(when.values()).values().get(place);
        return stored != null
                && (copy(stored).equals(copy(value))
                        || (stored instanceof Expr.Column one
                                && value instanceof Expr.Column other
                                && resolution.binding(one) instanceof Binding.Field field
                                && field.equals(resolution.binding(other))));
    }

    private Template copy(Expr value) {
        return Template.builder(resolution.source()).copy(value.span()).build();
    }
}
