package dev.drover.planner.write;

import static dev.drover.planner.write.Substitution.calls;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Plan;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Span;
import dev.drover.planner.write.Substitution.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds a statement's uses of sequences, of which each shard has its own. */
public final class SequenceCalls {
    private SequenceCalls() {}

    /** For setval, which may concern every shard's range of a sequence. It needs no value. */
    public static @Nullable Substitution<String> setval(Plan plan) {
        if (!plan.effects().has(Effects.Kind.ADVANCES_SEQUENCE) || !(plan.statement() instanceof Query)) {
            return null;
        }
        return Substitution.of(
                plan.source(),
                calls(plan, "setval")
                        .map(call -> new Change<String>(call.name().span(), none -> " drover.setval"))
                        .toList());
    }

    /** For currval and lastval. Its value is SQL for what drover.drawn_values gave on the shards. */
    public static @Nullable Substitution<String> currval(Plan plan) {
        if (!plan.effects().has(Effects.Kind.READS_SEQUENCE_STATE)) {
            return null;
        }
        List<Change<String>> changes = new ArrayList<>();
        calls(plan, "currval").filter(call -> call.args().size() == 1).forEach(call -> {
            changes.add(new Change<>(call.name().span(), values -> " drover.currval"));
            changes.add(new Change<>(Span.at(call.span().end() - 1), values -> ", " + values));
        });
        if (!plan.effects().has(Effects.Kind.ADVANCES_SEQUENCE)) {
            calls(plan, "lastval")
                    .filter(call -> call.args().isEmpty())
                    .forEach(call ->
                            changes.add(new Change<>(call.span(), values -> " drover.lastval(" + values + ")")));
        }
        return Substitution.of(plan.source(), changes);
    }

    /** The names, as SQL, of the sequences that the statement may draw on, and of the tables whose defaults may. */
    public static List<String> drawnOn(Plan plan) {
        if (!plan.effects().has(Effects.Kind.ADVANCES_SEQUENCE)) {
            return List.of();
        }
        Resolution resolution = plan.resolution();
        List<Relation> onlyRead = new ArrayList<>(resolution.ranges().stream()
                .map(Range::relation)
                .filter(Objects::nonNull)
                .toList());
        plan.statement()
                .findAll(Dml.class)
                .forEach(dml -> onlyRead.removeIf(
                        table -> table.equals(resolution.range(dml.table()).relation())));
        Stream<String> tables = plan.relations().stream()
                .filter(table -> !onlyRead.contains(table))
                .map(table -> table.name().sql());
        Stream<String> sequences = calls(plan, "nextval")
                .flatMap(call -> call.findAll(Expr.Literal.class).stream().limit(1))
                .map(name -> plan.source().literal(name.index()));
        return Stream.concat(tables, sequences).toList();
    }
}
