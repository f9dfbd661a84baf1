package dev.drover.planner.route;

import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The keys that one write stores in a distributed table, by inserting rows or by changing their key. */
final class WrittenKeys {
    private final Deduction deduction;
    private final Dml dml;
    private final Range named;
    private final @Nullable WriteTarget target;
    private final boolean ofSplitColumn;

    WrittenKeys(Deduction deduction, Dml dml) {
        this(deduction, dml, false);
    }

    private WrittenKeys(Deduction deduction, Dml dml, boolean ofSplitColumn) {
        this.ofSplitColumn = ofSplitColumn;
        this.deduction = deduction;
        this.dml = dml;
        named = deduction.resolution().range(dml.table());
        WriteTarget behind = WriteTarget.of(named);
        target = behind != null && behind.relation().isDistributed() ? behind : null;
    }

    /** The same for the values of the target's split column; null if it has none. */
    @Nullable
    WrittenKeys buckets() {
        return target == null || target.relation().splitIndex() < 0 ? null : new WrittenKeys(deduction, dml, true);
    }

    private Column column(WriteTarget target) {
        List<Column> placing = target.relation().placingColumns();
        return ofSplitColumn ? placing.getLast() : placing.getFirst();
    }

    private List<Integer> places(WriteTarget target) {
        return target.places(column(target));
    }

    /** What holds for the rows that an UPDATE or DELETE finds, or that a MERGE matches. */
    Facts row() {
        Facts own = deduction.row(dml.table());
        return switch (dml) {
            case Dml.Insert insert -> Facts.NONE;
            case Dml.Update update ->
                own.and(deduction.row(update.from().items(), update.where().item()));
            case Dml.Delete delete ->
                own.and(deduction.row(delete.using().items(), delete.where().item()));
            case Dml.Merge merge -> own.and(deduction.row(List.of(merge.source()), merge.on()));
        };
    }

    /** The keys of the existing rows that it changes. */
    KeyFilter found() {
        if (dml instanceof Dml.Insert) {
            return KeyFilter.NONE;
        }
        return target == null || places(target).isEmpty() || dml instanceof Dml.Merge
                ? KeyFilter.ALL
                : row().keys(new Binding.Field(named, places(target).getFirst()));
    }

    KeyFilter stored(Facts outer) {
        if (target == null) {
            return KeyFilter.NONE;
        }
        KeyFilter keys = switch (dml) {
            case Dml.Insert insert -> inserted(target, insert);
            case Dml.Update update -> assigned(target, update.assignments(), outer.and(row()));
            case Dml.Delete delete -> KeyFilter.NONE;
            case Dml.Merge merge ->
                KeyFilter.union(merge.whens().stream()
                        .map(when -> merged(target, merge, when))
                        .toList());
        };
        return asStored(keys, column(target).storedReader());
    }

    private static KeyFilter asStored(KeyFilter keys, KeyReader reader) {
        return reader.maxChars() == KeyReader.UNLIMITED
                ? keys
                : keys.replace(leaf -> leaf instanceof KeyFilter.Value value
                        ? new KeyFilter.Value(value.operand(), value.form(), reader)
                        : leaf);
    }

    /** Whether it may give an existing row another key. */
    boolean changesKey() {
        if (target == null) {
            return false;
        }
        return switch (dml) {
            case Dml.Insert insert ->
                insert.onConflict() != null
                        && !newKeys(target, insert.onConflict().assignments(), Facts.NONE)
                                .isEmpty();
            case Dml.Update update ->
                !newKeys(target, update.assignments(), row()).isEmpty();
            case Dml.Delete delete -> false;
            case Dml.Merge merge ->
                merge.whens().stream()
                        .anyMatch(when -> !newKeys(target, when.assignments(), matched(when))
                                .isEmpty());
        };
    }

    /** Whether ON CONFLICT may meet a row of another key, through a unique index that lacks the key. */
    boolean conflictsAcrossKeys() {
        if (target == null || !(dml instanceof Dml.Insert insert) || insert.onConflict() == null) {
            return false;
        }
        Part.OnConflict conflict = insert.onConflict();
        if (!conflict.keys().isEmpty()) {
            return conflict.keys().stream().noneMatch(key -> key instanceof Expr.Column c && isKey(target, c.name()));
        }
        String key = column(target).name();
        return target.relation().constraints().uniqueKeys().stream()
                .filter(unique -> conflict.constraint() == null || unique.name().equals(conflict.constraint()))
                .anyMatch(unique -> !unique.columns().contains(key));
    }

    private KeyFilter inserted(WriteTarget target, Dml.Insert insert) {
        Query source = insert.source();
        int place = place(target, insert.columns(), insert.overriding());
        Outputs outputs = source == null ? null : deduction.resolution().outputs(source);
        KeyType type = column(target).keyType();
        KeyFilter keys;
        if (source != null && outputs != null && !outputs.complete()) {
            keys = KeyFilter.ALL;
        } else if (source == null
                || outputs == null
                || place < 0
                || place >= outputs.columns().size()) {
            keys = defaultKey(target);
        } else if (source.body() instanceof Query.Values values) {
            keys = KeyFilter.union(values.rows().stream()
                    .map(row -> inRow(target, row, place, Facts.NONE))
                    .toList());
        } else {
            Deduction.ColumnFacts column = deduction.output(source, place, type);
            keys = column.type() == type ? column.keys() : KeyFilter.ALL;
        }
        Part.OnConflict conflict = insert.onConflict();
        return conflict == null
                ? keys
                : KeyFilter.union(List.of(keys, assigned(target, conflict.assignments(), Facts.NONE)));
    }

    private KeyFilter merged(WriteTarget target, Dml.Merge merge, Part.MergeWhen when) {
        if (when.action() != Part.MergeWhen.Action.INSERT) {
            return assigned(target, when.assignments(), matched(when));
        }
        Part.ValuesRow values = when.values();
        return values == null
                ? defaultKey(target)
                : inRow(
                        target,
                        values,
                        place(target, when.columns(), when.overriding()),
                        deduction.row(merge.source()));
    }

    private Facts matched(Part.MergeWhen when) {
        return when.match() == Part.MergeWhen.Match.MATCHED ? row() : Facts.NONE;
    }

    private KeyFilter inRow(WriteTarget target, Part.ValuesRow row, int place, Facts facts) {
        if (Conditions.hasStar(row.values())) {
            return KeyFilter.ALL;
        }
        return place < 0 || place >= row.values().size()
                ? defaultKey(target)
                : key(target, row.values().get(place), facts);
    }

    private KeyFilter key(WriteTarget target, Expr value, Facts row) {
        return value instanceof Expr.Default
                ? defaultKey(target)
                : deduction.conditions().keys(value, column(target).keyType(), row);
    }

    /** A default can be a constant, or the scope's key. A view may have a default of its own. */
    private KeyFilter defaultKey(WriteTarget target) {
        String sql = column(target).defaultSql();
        if (sql == null || !(named.origin() instanceof Range.Stored)) {
            return KeyFilter.ALL;
        }
        Resolution select = Resolution.of(
                "SELECT " + sql, Names.qualified(deduction.resolution().names().schema()));
        Expr value = select.statement().findAll(Part.Target.class).getFirst().value();
        return Inputs.ofDefinition(select).key(value, column(target).keyType());
    }

    /** The key's place among the values given, or -1 if none of them is stored in it. */
    private int place(WriteTarget target, Clause<Part.ColumnTarget> columns, Dml.Overriding overriding) {
        if (overriding == Dml.Overriding.USER_VALUE && column(target).isIdentity()) {
            return -1;
        }
        List<String> names = columns.isPresent()
                ? columns.items().stream().map(Part.ColumnTarget::name).toList()
                : named.columns();
        return IntStream.range(0, names.size())
                .filter(i -> isKey(target, names.get(i)))
                .findFirst()
                .orElse(-1);
    }

    private KeyFilter assigned(WriteTarget target, List<Part.Assignment> assignments, Facts row) {
        return KeyFilter.union(newKeys(target, assignments, row));
    }

    /** One filter for each assignment to the key of anything but the key itself. */
    private List<KeyFilter> newKeys(WriteTarget target, List<Part.Assignment> assignments, Facts row) {
        List<KeyFilter> keys = new ArrayList<>();
        for (Part.Assignment assignment : assignments) {
            for (int i = 0; i < assignment.columns().size(); i++) {
                if (isKey(target, assignment.columns().get(i).name())) {
                    Expr value = assignment.multiple() ? field(assignment.value(), i) : assignment.value();
                    if (value == null || !isOwnKey(target, value, row)) {
                        keys.add(value == null ? KeyFilter.ALL : key(target, value, row));
                    }
                }
            }
        }
        return keys;
    }

    private static @Nullable Expr field(Expr value, int index) {
        return value instanceof Expr.Row row && index < row.fields().size() && !Conditions.hasStar(row.fields())
                ? row.fields().get(index)
                : null;
    }

    private boolean isOwnKey(WriteTarget target, Expr value, Facts row) {
        if (value instanceof Expr.Column column
                && deduction.resolution().binding(column) instanceof Binding.Field field
                && field.range().origin() instanceof Range.TargetRow) {
            return places(target).contains(field.index()) && !conflictsAcrossKeys();
        }
        Binding column = deduction.conditions().column(value);
        return column != null
                && places(target).stream()
                        .anyMatch(i -> row.equalTo(new Binding.Field(named, i)).contains(column));
    }

    private boolean isKey(WriteTarget target, String column) {
        return places(target).contains(named.columns().indexOf(column));
    }
}
