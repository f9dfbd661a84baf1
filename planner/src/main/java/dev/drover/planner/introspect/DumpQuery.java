package dev.drover.planner.introspect;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.route.Plan;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.Substitution;
import dev.drover.planner.write.Substitution.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Makes one of pg_dump's queries describe a single PostgreSQL, with no Drover in it. */
final class DumpQuery {
    private static final String EVERY_SEQUENCE = "NULL";

    private final List<Change<String>> changes = new ArrayList<>();
    private final Plan plan;
    private boolean listsSchemas;
    private @Nullable String sequences;

    DumpQuery(Plan plan) {
        this.plan = plan;
        for (Part.Target target : plan.statement().findAll(Part.Target.class)) {
            if (target.value() instanceof Expr.Column column) {
                replace(target, column);
            }
        }
        changes.addAll(CatalogQuery.changes(plan, this::condition));
        Substitution.calls(plan, "pg_get_expr")
                .filter(call -> call.args().size() == 2
                        && call.args().getFirst() instanceof Expr.Column tree
                        && tree.name().equals("adbin"))
                .forEach(call -> changes.add(CatalogQuery.toDrovers(call)));
    }

    List<Change<String>> changes() {
        return changes;
    }

    @Nullable
    String sequences() {
        return sequences;
    }

    /** pg_dump must be told of every schema that holds something, but no pattern is to match Drover's. */
    private @Nullable String condition(String catalog) {
        return switch (catalog) {
            case "pg_namespace" -> listsSchemas ? null : "%1$s.nspname = drover.dumped_schema_name(%1$s.nspname)";
            case "pg_publication" -> "%s.pubname !~ '^drover_move_'";
            case "pg_subscription" -> "%s.subname !~ '^drover_move_'";
            default -> null;
        };
    }

    private void replace(Part.Target target, Expr.Column column) {
        String own = plan.source().text(column.span());
        UnaryOperator<String> value = switch (column.name()) {
            case "last_value" -> position("COALESCE(%s, " + own + ")");
            case "is_called" -> position("(%s IS NOT NULL OR " + own + ")");
            default -> {
                String sql = definition(column, own);
                yield sql == null ? null : drawn -> sql;
            }
        };
        if (value != null) {
            String name = target.alias() == null ? " AS " + column.name() : "";
            changes.add(new Change<>(column.span(), drawn -> value.apply(drawn) + name));
        }
    }

    private @Nullable String definition(Expr.Column column, String own) {
        if (!(plan.resolution().binding(column) instanceof Binding.Field bound)) {
            return null;
        }
        String row = Quote.identifier(bound.range().name());
        return switch (CatalogQuery.catalogOf(bound.range()) + "." + column.name()) {
            case "pg_namespace.nspname" -> {
                listsSchemas |= plan.relations().size() == 1;
                yield "drover.dumped_schema_name(" + own + ")";
            }
            case "pg_class.relreplident" -> "drover.dumped_identity(" + row + ".oid, " + own + ")";
            case "pg_index.indisreplident" ->
                "drover.dumped_identity(%1$s.indrelid, %1$s.indexrelid, %2$s)".formatted(row, own);
            case "pg_sequence.seqmin", "pg_sequence.seqmax", "pg_sequence.seqstart" ->
                "(drover.undivided(" + row + "))." + column.name();
            default -> null;
        };
    }

    /** pg_dump 18 reads all positions beside pg_sequence, and older ones read each sequence by itself. */
    private @Nullable UnaryOperator<String> position(String form) {
        for (Range range : plan.resolution().ranges()) {
            Relation relation = range.relation();
            String sequence;
            if (relation != null && relation.kind() == Relation.Kind.SEQUENCE) {
                sequence = Quote.literal(relation.name().sql());
                sequences = sequence;
            } else if (CatalogQuery.catalogOf(range).equals("pg_sequence")) {
                sequence = Quote.qualified(range.name(), "seqrelid");
                sequences = EVERY_SEQUENCE;
            } else {
                continue;
            }
            return drawn -> form.formatted("drover.highest_drawn(" + sequence + ", " + drawn + ")");
        }
        return null;
    }
}
