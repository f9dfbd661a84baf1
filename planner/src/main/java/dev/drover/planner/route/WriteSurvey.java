package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds where a statement's writes go. What they set off in their tables is left to {@link TableSurvey}. */
final class WriteSurvey {
    private final CodeSurvey code;
    private final Survey survey;
    private final TableSurvey tables;
    private final Pruning pruning;
    private final Conduct conduct;

    WriteSurvey(CodeSurvey code, Survey survey, TableSurvey tables, Pruning pruning, Conduct conduct) {
        this.code = code;
        this.survey = survey;
        this.tables = tables;
        this.pruning = pruning;
        this.conduct = conduct;
    }

    void copyInto(Range table, Clause<Part.ColumnTarget> columns) {
        write(table, Operation.INSERT, named(columns));
    }

    void write(Dml dml, Resolution resolution) {
        Range named = resolution.range(dml.table());
        boolean usesDefaults = !dml.findAll(Expr.Default.class).isEmpty();
        switch (dml) {
            case Dml.Insert insert -> {
                write(named, Operation.INSERT, usesDefaults ? null : named(insert.columns()));
                if (insert.onConflict() != null
                        && !insert.onConflict().assignments().isEmpty()) {
                    write(
                            named,
                            Operation.UPDATE,
                            usesDefaults ? null : assigned(insert.onConflict().assignments()));
                }
            }
            case Dml.Update update ->
                write(named, Operation.UPDATE, usesDefaults ? null : assigned(update.assignments()));
            case Dml.Delete delete -> write(named, Operation.DELETE, null);
            case Dml.Merge merge ->
                merge.whens().stream()
                        .filter(when -> when.action() != Part.MergeWhen.Action.NOTHING)
                        .forEach(when ->
                                write(named, Operation.valueOf(when.action().name()), null));
        }
        WriteTarget target = WriteTarget.of(named);
        if (target != null && target.relation().isDistributed()) {
            Keyspace keyspace = target.relation().keyspace();
            KeyFilter stored = pruning.conflictsAcrossKeys(dml) ? KeyFilter.ALL : pruning.storedKeys(dml);
            if (survey.isScopedTo(keyspace)) {
                conduct.needs(Footprint.ANYWHERE.requiring(new KeyScope.Requirement(
                        stored,
                        keyspace.keyType(),
                        SqlError.refusal(
                                "tell the key of this write to " + target.relation() + " in a key scope",
                                "The key comes from an expression or a default, or ON CONFLICT may meet another key's row.",
                                "Give the key as a literal or a parameter, or copy it from a table of the scope."))));
                if (keyspace.split() && !stored.equals(KeyFilter.NONE)) {
                    KeyFilter key = KeyFilter.scopeKey(keyspace.keyType());
                    conduct.needs(Footprint.of(keyspace, pruning.storedRows(dml, keyspace, key)));
                }
            } else {
                conduct.needs(
                        Footprint.of(keyspace, pruning.storedRows(dml, keyspace, stored)),
                        Survey.uses(target.relation()));
            }
        }
    }

    private static @Nullable Set<String> named(Clause<Part.ColumnTarget> columns) {
        return columns.isPresent()
                ? columns.items().stream().map(Part.ColumnTarget::name).collect(Collectors.toSet())
                : null;
    }

    private static Set<String> assigned(List<Part.Assignment> assignments) {
        return assignments.stream()
                .flatMap(assignment -> assignment.columns().stream())
                .map(Part.ColumnTarget::name)
                .collect(Collectors.toSet());
    }

    private void write(Range named, Operation operation, @Nullable Set<String> columns) {
        conduct.add(Conduct.Trait.WRITES);
        conduct.writes(TableSet.of(named, code.schema()));
        Relation relation = named.relation();
        if (relation != null) {
            tables.write(relation, operation, columns);
        }
        if (named.origin() instanceof Range.View view && WriteTarget.of(named) != null) {
            write(
                    view.definition()
                            .range(view.definition()
                                    .statement()
                                    .findAll(Query.Select.class)
                                    .getFirst()
                                    .from()
                                    .items()
                                    .getFirst()),
                    operation,
                    null);
        }
    }

    void truncate(Range named, boolean cascade) {
        write(named, Operation.TRUNCATE, null);
        Deque<Relation> pending = new ArrayDeque<>();
        Set<QualifiedName> seen = new HashSet<>();
        if (cascade && named.relation() != null) {
            pending.addAll(code.schema().referrers(named.relation()));
        }
        while (!pending.isEmpty()) {
            Relation table = pending.poll();
            if (seen.add(table.name())) {
                tables.write(table, Operation.TRUNCATE, null);
                conduct.needs(
                        table.isDistributed() ? Footprint.all(table.keyspace()) : Footprint.HOME, Survey.uses(table));
                pending.addAll(code.schema().referrers(table));
            }
        }
    }
}
