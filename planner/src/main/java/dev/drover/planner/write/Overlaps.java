package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.TableSet;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.schema.UniqueKey;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Keeps apart the writes of one WITH that change the same table. Each notes the rows that it writes, and the later ones pass
 * over those: in PostgreSQL they can't see a new row, and leave alone one that has been changed.
 */
final class Overlaps {
    private static final String HAS_ONE_SNAPSHOT =
            "pg_catalog.current_setting('transaction_isolation') = 'repeatable read'";

    private final Resolution resolution;
    private final Schema schema;
    private final Sharing sharing;
    private final List<Dml> writes;
    private final Set<String> rights = new LinkedHashSet<>();

    Overlaps(Resolution resolution, Sharing sharing, List<Dml> writes) {
        this.resolution = resolution;
        this.sharing = sharing;
        this.writes = writes;
        schema = resolution.names().schema();
    }

    /** Whether what a write does to existing rows depends on which it sees. */
    static boolean looksAtRows(Dml write) {
        return !(write instanceof Dml.Insert insert)
                || (insert.onConflict() != null
                        && !insert.onConflict().assignments().isEmpty());
    }

    /** What the write must have in its RETURNING, if anything. */
    Optional<String> note(Dml write) {
        boolean needed = onSameTable(write).stream()
                .anyMatch(other -> other.span().end() > write.span().end() && looksAtRows(other));
        return needed ? Optional.of(rows(write).note()) : Optional.empty();
    }

    /** The edits that keep a write from the rows of earlier ones. Its inputs must have been taken out. */
    List<Template.Edit> edits(Dml write) {
        List<Dml> earlier = onSameTable(write).stream()
                .filter(other -> other.span().end() < write.span().end())
                .toList();
        if (earlier.isEmpty() || !looksAtRows(write)) {
            return List.of();
        }
        WrittenRows written = rows(write);
        if (write instanceof Dml.Insert insert) {
            // PostgreSQL would run it first unless it reads a write, and then change the row once without an error.
            boolean fails = sharing.followsWrite(write) || earlier.stream().anyMatch(Overlaps::inserts);
            return List.of(written.guard(
                    resolution.source(), Objects.requireNonNull(insert.onConflict()), sharing.edits(), fails));
        }
        List<Template.Edit> edits =
                new ArrayList<>(new TargetRows(resolution, write, sharing).confinedTo("NOT " + written.test()));
        if (write instanceof Dml.Merge merge && earlier.stream().anyMatch(Overlaps::looksAtRows)) {
            if (sharing.followsWrite(merge)) {
                throw refusal(merge, "A MERGE that reads a write must fail at a row that has been changed before it.");
            }
            if (inserts(merge)) {
                edits.add(keepingMatches(merge));
            }
        }
        return edits;
    }

    /** A source row whose match an earlier write has changed now seems to have none, and must not be inserted. */
    private Template.Edit keepingMatches(Dml.Merge merge) {
        Contents contents = sharing.contents();
        List<Node> parts = List.of(merge.source(), merge.on());
        if (parts.stream().anyMatch(contents::isVolatile)
                || contents.bindings(merge.on()).contains(Binding.UNKNOWN)
                || (merge.with() != null && !merge.equals(resolution.statement()))) {
            throw refusal(merge, "It can't tell beforehand which rows of the MERGE's source have a match.");
        }
        Template.Builder row = Template.builder(resolution.source()).text("drover.exact_text(ROW(true");
        merge.on().findAll(Expr.Column.class).stream()
                .filter(column -> contents.rangesNamedIn(column)
                        .anyMatch(range ->
                                merge.source().span().contains(range.item().span())))
                .forEach(column -> row.text(", ").copy(column.span()));
        Template compared = row.text("))").build();
        int matched = sharing.add(sharing.select(parts, "SELECT ")
                .append(compared)
                .text(" FROM ")
                .copy(merge.source().span(), sharing.edits())
                .text(" JOIN ")
                .copy(merge.table().span())
                .text(" ON ")
                .copy(merge.on().span(), sharing.edits()));
        return new Template.Edit(
                Span.at(merge.whens().getFirst().span().start()),
                Template.builder(resolution.source())
                        .text("WHEN NOT MATCHED AND CASE WHEN ")
                        .append(compared)
                        .text(" IN (" + WriteSql.hole(matched)
                                + ") THEN drover.merges_changed_row() END THEN DO NOTHING")
                        .build());
    }

    /** The plan, if the role may read what the notes and edits do. */
    WritePlan ifAllowed(WritePlan plan) {
        return rights.isEmpty()
                ? plan
                : new WritePlan.ByRights(
                        Footprint.ANYWHERE,
                        List.of(new WritePlan.Option(String.join(" AND ", rights), plan)),
                        new WritePlan.Refused(
                                SqlError.refusal(
                                        "change one table twice in a statement over several shards, as this role",
                                        "To keep the writes apart it reads each row's primary key, which takes SELECT on that (on the whole table, if a write sets it) and brings in the policies for SELECT.",
                                        "Have each write return its primary key, or run them as separate statements in one transaction.")));
    }

    static SqlError refusal(Dml write, String why) {
        return SqlError.refusal(
                "change " + write.table().name() + " twice in one statement over several shards",
                why,
                "Put that write first, or run the writes as separate statements in one transaction.");
    }

    static boolean inserts(Dml write) {
        return Listings.actions(write).anyMatch(Part.MergeWhen.Action.INSERT::equals);
    }

    private WrittenRows rows(Dml write) {
        TargetRows rows = new TargetRows(resolution, write, sharing);
        List<Dml> all = onSameTable(write);
        WriteTarget target = WriteTarget.of(rows.named());
        if (target == null || all.stream().anyMatch(each -> !isPlain(resolution.range(each.table())))) {
            throw refusal(write, "It is temporary or foreign, or a rule or a view's trigger takes the write's place.");
        }
        Relation named = Alignment.table(rows.named());
        rights.add(rows.keepsPoliciesSql(target.relation()));
        Relation root = TableSet.root(target.relation(), schema);
        boolean partitioned = root.kind() == Relation.Kind.PARTITIONED_TABLE;
        // In a partitioned table, a later write's list can't be followed through a change of its key.
        Optional<List<String>> key = keys(root)
                .filter(columns -> !(partitioned && anyAssigns(all, columns)))
                .filter(columns ->
                        all.stream().allMatch(each -> asNamed(each, columns).size() == columns.size()))
                .findFirst();
        if (key.isPresent()) {
            rights.add(Rights.onColumns(named, "SELECT", asNamed(write, key.get())));
            if (anyAssigns(all, key.get())) {
                // A later write's list has the old key, from which only a row's place leads to the noted one.
                rights.add("(" + Rights.onWhole(target.relation(), "SELECT") + " OR " + HAS_ONE_SNAPSHOT + ")");
            }
            return WrittenRows.byColumns(rows.named(), asNamed(write, key.get()));
        }
        if (!named.equals(target.relation())) {
            throw refusal(
                    write, "The view shows no primary key, by which to tell the rows that one write has changed.");
        }
        rights.add(Rights.onWhole(named, "SELECT"));
        Stream<Column> placing = partitioned
                ? root.columns().stream()
                : root.isDistributed() ? root.placingColumns().stream() : Stream.empty();
        return WrittenRows.byPlace(
                rows.named(), anyAssigns(all, placing.map(Column::name).toList()) ? named : null);
    }

    /** The last write doesn't count, as none comes after it. */
    private boolean anyAssigns(List<Dml> all, List<String> columns) {
        return all.subList(0, all.size() - 1).stream()
                .map(write -> new TargetRows(resolution, write, sharing))
                .anyMatch(rows -> rows.mayAssign(tableOf(rows), columns));
    }

    private static Relation tableOf(TargetRows rows) {
        return Objects.requireNonNull(WriteTarget.of(rows.named())).relation();
    }

    private static boolean isPlain(Range range) {
        Relation relation = range.relation();
        return relation != null
                && relation.kind() != Relation.Kind.FOREIGN_TABLE
                && relation.behavior().rules().isEmpty()
                && (relation.kind() != Relation.Kind.VIEW
                        || relation.behavior().triggers().isEmpty());
    }

    private List<String> asNamed(Dml write, List<String> columns) {
        TargetRows rows = new TargetRows(resolution, write, sharing);
        return rows.asNamed(tableOf(rows), columns);
    }

    /** A key doesn't hold over inheritance children, nor between two writes if it is deferred. */
    private Stream<List<String>> keys(Relation root) {
        return root.kind() == Relation.Kind.TABLE && !schema.children(root).isEmpty()
                ? Stream.empty()
                : TargetRows.keys(root).filter(key -> !key.deferrable()).map(UniqueKey::columns);
    }

    private List<Dml> onSameTable(Dml write) {
        String family = family(resolution.range(write.table()));
        return writes.stream()
                .filter(each -> family(resolution.range(each.table())).equals(family))
                .toList();
    }

    /** A name that stands for a table with its partitions or children. */
    String family(Range range) {
        WriteTarget target = WriteTarget.of(range);
        return target == null ? ((FromItem.Table) range.item()).name().name() : family(target.relation());
    }

    String family(Relation table) {
        return TableSet.root(table, schema).name().sql();
    }
}
