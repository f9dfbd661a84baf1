package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Distribution;
import dev.drover.planner.schema.ForeignKey;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.Policy;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Rule;
import dev.drover.planner.schema.Trigger;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Token;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What reading or writing a table sets off: policies, triggers, rules, defaults, checks and cascades. */
final class TableSurvey {
    private static final String DECLARE =
            "If it only touches reference tables and rows of the same key, say so with create_distributed_function.";

    private static final String POLICY = "Let it read only reference tables and rows of the same key.";

    private final CodeSurvey code;
    private final Survey survey;
    private final Conduct conduct;
    private final Set<List<Object>> seen = new HashSet<>();

    TableSurvey(CodeSurvey code, Survey survey, Conduct conduct) {
        this.code = code;
        this.survey = survey;
        this.conduct = conduct;
    }

    void policies(Relation table, Operation operation) {
        for (Policy policy : table.behavior().policies()) {
            if (policy.operations().contains(operation) && seen.add(List.of(table.name(), policy))) {
                Stream.of(policy.usingSql(), policy.checkSql())
                        .filter(Objects::nonNull)
                        .forEach(sql -> perRow(
                                table,
                                "policy " + policy.name(),
                                code.expression(table, sql).as(CodeUse.Kind.POLICY, table),
                                POLICY,
                                table.distribution() instanceof Distribution.Local));
            }
        }
    }

    /** @param columns those that an INSERT gives values for, or an UPDATE assigns; null if that isn't known */
    void write(Relation table, Operation operation, @Nullable Set<String> columns) {
        policies(table, operation);
        change(table, operation, columns);
    }

    private void change(Relation table, Operation operation, @Nullable Set<String> columns) {
        if (!seen.add(Arrays.asList(table.name(), operation, columns))) {
            return;
        }
        conduct.relations.put(table.name(), table);
        conduct.writes(TableSet.of(table, code.schema()));
        conduct.add(Conduct.Trait.WRITES, Conduct.Trait.IMPURE);
        if (table.isReference()) {
            conduct.add(Conduct.Trait.WRITES_REFERENCE);
            conduct.needs(Footprint.HOME, "writes reference table " + table);
        }
        if (table.kind() == Relation.Kind.FOREIGN_TABLE) {
            conduct.add(Conduct.Trait.WRITES_FOREIGN);
        }
        if (changesEntries(table, operation, columns)) {
            conduct.add(Conduct.Trait.WRITES_ENTRIES);
        }
        if (table.constraints().deferrable()
                || (operation != Operation.INSERT
                        && code.schema().referrers(table).stream()
                                .anyMatch(child -> child.constraints().deferrable()))) {
            conduct.add(Conduct.Trait.MEETS_DEFERRABLE);
        }
        for (Trigger trigger : table.behavior().triggers()) {
            if (trigger.operations().contains(operation)
                    && (operation != Operation.UPDATE || overlap(columns, trigger.updateColumns()))) {
                trigger(table, trigger);
            }
        }
        table.behavior().rules().stream()
                .filter(rule -> rule.operation() == operation)
                .forEach(rule -> rule(table, rule));
        if (operation == Operation.INSERT || operation == Operation.UPDATE) {
            expressions(table, operation, columns);
        }
        if (operation == Operation.UPDATE || operation == Operation.DELETE) {
            cascades(table, operation, columns);
        }
        for (Relation child : code.schema().children(table)) {
            change(child, operation, columns);
            if (operation == Operation.UPDATE && table.kind() == Relation.Kind.PARTITIONED_TABLE) {
                // A row that changes partition is deleted and inserted.
                triggersOfMove(child);
            }
        }
    }

    /** An UPDATE can change columns that it doesn't name: generated ones, by a trigger, or all in changing partition. */
    private static boolean changesEntries(Relation table, Operation operation, @Nullable Set<String> columns) {
        return table.constraints().globalIndexes().stream()
                .anyMatch(index -> operation != Operation.UPDATE
                        || columns == null
                        || table.parent() != null
                        || columns.contains(table.keyColumn().name())
                        || table.behavior().triggers().stream().anyMatch(t -> t.timing() == Trigger.Timing.BEFORE)
                        || table.columns().stream()
                                .filter(column -> index.inputs().contains(column.name()))
                                .anyMatch(column -> column.isGenerated() || columns.contains(column.name())));
    }

    private void triggersOfMove(Relation partition) {
        partition.behavior().triggers().stream().filter(Trigger::forEachRow).forEach(t -> trigger(partition, t));
    }

    private static boolean overlap(@Nullable Set<String> columns, List<String> others) {
        return columns == null || others.isEmpty() || others.stream().anyMatch(columns::contains);
    }

    private void expressions(Relation table, Operation operation, @Nullable Set<String> columns) {
        for (Column column : table.columns()) {
            boolean defaulted = columns == null || (operation == Operation.INSERT && !columns.contains(column.name()));
            if (defaulted && column.isIdentity()) {
                conduct.effects.add(Effects.Kind.ADVANCES_SEQUENCE);
            }
            if (column.defaultSql() != null && (defaulted || column.isGenerated())) {
                expression(table, "the default of " + column.name(), column.defaultSql());
            }
        }
        if (code.schema().convertsWithCode()) {
            List<Integer> types = table.columns().stream().map(Column::typeOid).toList();
            new Conversions(code, survey.callerNames())
                    .checks(code.schema().typesWithin(types))
                    .forEach(check -> perRow(table, check.what(), check.body(), DECLARE));
        }
        table.constraints().checks().forEach(check -> expression(table, "a check constraint", check));
    }

    private void expression(Relation table, String what, String sql) {
        if (sql.contains("(")) {
            perRow(table, what, code.expression(table, sql), DECLARE);
        }
    }

    private void cascades(Relation table, Operation operation, @Nullable Set<String> columns) {
        for (Relation child : code.schema().referrers(table)) {
            for (ForeignKey key : child.constraints().foreignKeys()) {
                ForeignKey.Action action = operation == Operation.DELETE ? key.onDelete() : key.onUpdate();
                if (key.referenced().equals(table.name())
                        && action.writes()
                        && (operation == Operation.DELETE || overlap(columns, key.referencedColumns()))) {
                    boolean deletes = operation == Operation.DELETE && action == ForeignKey.Action.CASCADE;
                    if (child.isDistributed()) {
                        noteCascade(table, child, key, operation == Operation.DELETE ? null : columns, deletes);
                    }
                    change(child, deletes ? Operation.DELETE : Operation.UPDATE, Set.copyOf(key.columns()));
                }
            }
        }
    }

    /** A row that has left its shard would miss a cascade from a row of its own table. One of the key itself finds none. */
    private void noteCascade(
            Relation parent, Relation child, ForeignKey key, @Nullable Set<String> assigned, boolean deletes) {
        List<String> placing = child.placingColumns().stream().map(Column::name).toList();
        if (parent.isReference()) {
            if (!deletes && key.columns().stream().anyMatch(placing::contains)) {
                conduct.add(Conduct.Trait.CASCADES_TO_KEY);
            }
        } else if (parent.name().equals(child.name())
                && key.referencedColumns().stream()
                        .anyMatch(name -> !placing.contains(name) && (assigned == null || assigned.contains(name)))) {
            conduct.add(Conduct.Trait.USES_ROWS_OF_KEY);
        }
    }

    private void trigger(Relation table, Trigger trigger) {
        String what = "trigger " + trigger.name();
        if (trigger.deferrable()) {
            conduct.add(Conduct.Trait.DEFERS_CODE);
        }
        for (Routine function : code.schema().routines(trigger.function())) {
            if (function.parameters().isEmpty()) {
                Conduct body = code.routine(function, survey.callerNames(), table);
                perRow(table, what, body.as(kind(trigger), table), DECLARE);
                if (body.has(Conduct.Trait.ASSIGNS_KEY) && trigger.timing() == Trigger.Timing.BEFORE) {
                    Conduct assigns =
                            body.needingOnly(Footprint.all(table.keyspace()), "assigns a column that places the row");
                    perRow(table, what, assigns, "Give that column its value in the statement.");
                }
            }
        }
        if (!trigger.forEachRow() && table.isDistributed()) {
            conduct.needs(Footprint.ANYWHERE.refusedOverSeveral(SqlError.refusal(
                    "run " + what + " on " + table + " over several shards",
                    "It is a statement-level trigger, and would fire once on each shard.",
                    "Confine the statement to one key, or make it a FOR EACH ROW trigger.")));
        }
    }

    private static CodeUse.Kind kind(Trigger trigger) {
        if (trigger.deferrable()) {
            return CodeUse.Kind.DEFERRABLE_TRIGGER;
        }
        return trigger.timing() == Trigger.Timing.AFTER ? CodeUse.Kind.AFTER_TRIGGER : CodeUse.Kind.BEFORE_TRIGGER;
    }

    /** A rule's actions aren't planned, so only one among undistributed tables is known to be safe. */
    private void rule(Relation table, Rule rule) {
        Set<String> words = Lexer.tokens(rule.definition(), true).stream()
                .filter(Token::isName)
                .map(Token::text)
                .collect(Collectors.toSet());
        Conduct actions = new Conduct();
        actions.needs(Footprint.HOME, "uses undistributed tables");
        boolean plain = code.schema().relations().stream()
                .filter(named ->
                        words.contains(named.name().name()) && !named.name().equals(table.name()))
                .allMatch(named -> !named.isDistributed()
                        && named.kind() != Relation.Kind.VIEW
                        && named.behavior().equals(Relation.Behavior.NONE));
        if (!plain || table.isDistributed() || code.schema().hasUsersRoutineAmong(words)) {
            actions.unreadable(code.schema(), "rewrites the statement");
        }
        CodeSurvey.mayDoAnything(actions);
        perRow(table, "rule " + rule.name(), actions, "Use a row trigger instead.");
    }

    /** For code that a write sets off. Only a distributed table is written anywhere but on the home shard. */
    private void perRow(Relation table, String what, Conduct body, String wayOut) {
        perRow(table, what, body, wayOut, !table.isDistributed());
    }

    /** Code that runs for a row is on that row's shard, and so has the rows of the same key at hand. */
    private void perRow(Relation table, String what, Conduct body, String wayOut, boolean runsAtHome) {
        Footprint all = body.footprint();
        List<Footprint.Part> elsewhere = all.parts().stream()
                .filter(part -> !table.isDistributed()
                        || !part.keyspace().equals(table.keyspace())
                        || !part.keys().isWithin(TableSurvey::isRowKey))
                .toList();
        Footprint footprint =
                all.withParts(elsewhere).replace(leaf -> leaf instanceof KeyFilter.Symbol ? KeyFilter.ALL : leaf);
        boolean satisfied = runsAtHome && elsewhere.isEmpty() && !body.has(Conduct.Trait.CHANGES_SCHEMA);
        survey.runs(what + " on " + table, body, footprint, satisfied ? null : wayOut);
        if (table.isDistributed() && (elsewhere.size() < all.parts().size() || body.has(Conduct.Trait.DECLARED))) {
            conduct.add(Conduct.Trait.USES_ROWS_OF_KEY);
        }
        if (all.parts().stream()
                .anyMatch(
                        part -> !elsewhere.contains(part) && !part.keys().isBeside(table, TableSurvey::isRowBucket))) {
            conduct.needs(Footprint.ANYWHERE.requiring(WholeKeys.forCode(table.keyspace(), what + " on " + table)));
        }
    }

    static boolean isRowBucket(KeyFilter leaf) {
        return leaf instanceof KeyFilter.Symbol symbol && symbol.name().equals(CodeSurvey.ROW_BUCKET);
    }

    static boolean isRowKey(KeyFilter leaf) {
        return leaf instanceof KeyFilter.Symbol symbol && symbol.name().equals(CodeSurvey.ROW);
    }
}
