package dev.drover.planner.write;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Trigger;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Part;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The ways in which a {@linkplain Pinning pinned} write can list its rows, and prove that it has missed none, best first.
 * All run with the client's own rights, so each says which it needs.
 */
final class Listings {
    /** What tells a listed row from others. */
    enum Identity {
        KEY,
        /** Its xmin, and what places it, which tells shards' xids apart. */
        VERSION,
        /** A hash of the columns that the conditions read. Rows may share it, so the write must not match more than are listed. */
        VALUES
    }

    enum Proof {
        /** Afterwards each listed version is followed to its latest, which must have the same key. */
        FOLLOW,
        /** The rows are locked first, and must then be what they were. */
        LOCK,
        /** Afterwards the rows that are left and those that it has deleted must add up. */
        COUNT
    }

    record Listing(Identity identity, String identitySql, Proof proof, String rightsSql) {}

    private final TargetRows rows;
    private final Relation table;
    private final Relation named;
    private final List<Listing> found = new ArrayList<>();

    private Listings(TargetRows rows, Relation table) {
        this.rows = rows;
        this.table = table;
        named = Alignment.table(rows.named());
    }

    static List<Listing> of(TargetRows rows, Relation table) {
        Listings listings = new Listings(rows, table);
        List<String> key = rows.key(table);
        if (key.isEmpty()) {
            listings.byVersion();
        } else {
            listings.byKey(key);
        }
        listings.byValues();
        return listings.differ(Operation.SELECT, listings.operation()) ? listings.keepingPolicies() : listings.found;
    }

    /** A list reads the target's columns, which the write itself may not. */
    private List<Listing> keepingPolicies() {
        String kept = " AND " + rows.keepsPoliciesSql(table);
        return found.stream()
                .map(each -> new Listing(each.identity, each.identitySql, each.proof, each.rightsSql + kept))
                .toList();
    }

    private boolean differ(Operation one, Operation other) {
        return table.behavior().policies().stream()
                .anyMatch(policy ->
                        policy.operations().contains(one) != policy.operations().contains(other));
    }

    private Operation operation() {
        return deletes(rows.dml()) ? Operation.DELETE : Operation.UPDATE;
    }

    private void byKey(List<String> key) {
        String readable = Rights.onColumns(named, "SELECT", key);
        // The version that a row leaves in one partition for another looks like that of a deleted row.
        if (table.kind() != Relation.Kind.PARTITIONED_TABLE && !isPartition()) {
            found.add(new Listing(
                    Identity.KEY, rows.list(key), Proof.FOLLOW, readable + " AND " + Rights.onWhole(table, "SELECT")));
        }
        lockOrCount(Identity.KEY, rows.list(key), readable);
        if (rows.mustKeepMatches()) {
            // Only a write that locks first can start again.
            found.sort(Comparator.comparing(each -> each.proof != Proof.LOCK));
        }
    }

    private boolean isPartition() {
        Relation parent = table.parent() == null
                ? null
                : rows.resolution().names().schema().relation(table.parent());
        return parent != null && parent.kind() == Relation.Kind.PARTITIONED_TABLE;
    }

    private void byVersion() {
        if (named.equals(table) && !(rows.dml() instanceof Dml.Merge merge && Pinning.actsOnUnmatched(merge))) {
            String placing = table.isDistributed()
                    ? ", "
                            + rows.list(table.placingColumns().stream()
                                    .map(Column::name)
                                    .toList())
                    : "";
            String xmin = rows.list(List.of("xmin")) + "::pg_catalog.text";
            lockOrCount(Identity.VERSION, xmin + placing, Rights.onWhole(table, "SELECT"));
        }
    }

    private void lockOrCount(Identity identity, String sql, String readable) {
        boolean countable = actions().noneMatch(Part.MergeWhen.Action.UPDATE::equals)
                && (!deletes(rows.dml()) || actions().noneMatch(Part.MergeWhen.Action.INSERT::equals));
        if (!countable || !deletesUnlockableRows()) {
            found.add(new Listing(identity, sql, Proof.LOCK, readable + " AND " + Rights.onAnyColumn(named, "UPDATE")));
        }
        if (countable) {
            found.add(new Listing(identity, sql, Proof.COUNT, readable));
        }
    }

    private void byValues() {
        List<Binding> bindings = rows.steadyConditions().stream()
                .flatMap(condition -> rows.sharing().contents().bindings(condition).stream())
                .toList();
        if (rows.dml() instanceof Dml.Merge
                || !rows.volatileConditions().isEmpty()
                || deletesUnlockableRows()
                || mayPassOverRows()
                || bindings.contains(Binding.UNKNOWN)) {
            return;
        }
        Range range = rows.named();
        List<String> read = IntStream.range(0, range.columns().size())
                .filter(i -> bindings.contains(new Binding.Field(range, i))
                        || bindings.contains(new Binding.WholeRow(range)))
                .mapToObj(range.columns()::get)
                .toList();
        found.add(new Listing(
                Identity.VALUES,
                hash(rows.list(read)),
                Proof.LOCK,
                Rights.onColumns(named, "SELECT", read) + " AND " + Rights.onAnyColumn(named, "UPDATE")));
    }

    /** A row that isn't counted could hide a newer one that is. */
    private boolean mayPassOverRows() {
        return !table.behavior().rules().isEmpty()
                || table.behavior().triggers().stream()
                        .anyMatch(trigger -> trigger.timing() == Trigger.Timing.BEFORE
                                && trigger.forEachRow()
                                && trigger.operations().contains(operation()));
    }

    static String hash(String values) {
        return "pg_catalog.hashtextextended(ROW(" + values + ")::pg_catalog.text COLLATE pg_catalog.\"C\", 0)";
    }

    /** Locking obeys the policies for UPDATE, which may be stricter than those for DELETE. */
    private boolean deletesUnlockableRows() {
        return deletes(rows.dml()) && differ(Operation.UPDATE, Operation.DELETE);
    }

    private Stream<Part.MergeWhen.Action> actions() {
        return actions(rows.dml());
    }

    static boolean deletes(Dml dml) {
        return actions(dml).anyMatch(Part.MergeWhen.Action.DELETE::equals);
    }

    static Stream<Part.MergeWhen.Action> actions(Dml dml) {
        return switch (dml) {
            case Dml.Merge merge -> merge.whens().stream().map(Part.MergeWhen::action);
            case Dml.Insert insert -> Stream.of(Part.MergeWhen.Action.INSERT);
            case Dml.Update update -> Stream.of(Part.MergeWhen.Action.UPDATE);
            case Dml.Delete delete -> Stream.of(Part.MergeWhen.Action.DELETE);
        };
    }
}
