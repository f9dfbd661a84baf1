package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Finds writes that take a table's OID to be the same on every shard. A read is given the home shard's; a write isn't. */
final class TableOids {
    private final Resolution resolution;
    private final Set<Expr> harmless = Collections.newSetFromMap(new IdentityHashMap<>());

    private TableOids(Resolution resolution) {
        this.resolution = resolution;
    }

    static SqlError refusal() {
        return SqlError.refusal(
                "use tableoid as a number in a write over several shards",
                "A table has another OID on each shard.",
                "Use tableoid::regclass::text, or compare it with 'name'::regclass.");
    }

    /**
     * Whether a distributed table's tableoid is neither made a name, nor compared within its shard.
     *
     * @param outermost false for a view, whose columns may be put to any use
     */
    static boolean areNumbersIn(Resolution resolution, boolean outermost) {
        TableOids oids = new TableOids(resolution);
        List<Expr.Column> uses = resolution.statement().findAll(Expr.Column.class).stream()
                .filter(oids::isOid)
                .toList();
        if (uses.isEmpty()) {
            return false;
        }
        resolution.statement().findAll(Expr.class).forEach(oids::visit);
        if (outermost) {
            RowPlaces.shown(resolution.statement(), resolution).forEach(target -> oids.showsName(target.value()));
        }
        return !oids.harmless.containsAll(uses);
    }

    private void visit(Expr expr) {
        switch (expr) {
            case Expr.Cast cast when isCastTo(cast, "text", "varchar", "name") -> showsName(cast.value());
            case Expr.Call call when RowPlaces.needsOwnShard(call) -> harmless.addAll(call.args());
            case Expr.Operator test
            when Set.of("=", "<>", "!=").contains(test.name()) && test.left() != null ->
                compares(List.of(test.left(), test.right()));
            case Expr.InList in ->
                compares(Stream.concat(Stream.of(in.value()), in.items().stream())
                        .toList());
            default -> {}
        }
    }

    private void showsName(Expr value) {
        if (isCastTo(value, "regclass")) {
            harmless.add(withoutRegclass(value));
        }
    }

    private void compares(List<Expr> operands) {
        if (operands.stream().allMatch(operand -> isOid(withoutRegclass(operand)) || isNamedTable(operand))) {
            operands.forEach(operand -> harmless.add(withoutRegclass(operand)));
        }
    }

    private static boolean isNamedTable(Expr value) {
        return isCastTo(value, "regclass")
                && withoutRegclass(value) instanceof Expr.Literal literal
                && literal.kind() == LiteralKind.STRING;
    }

    private static Expr withoutRegclass(Expr value) {
        return isCastTo(value, "regclass") ? ((Expr.Cast) value).value() : value;
    }

    private static boolean isCastTo(Expr value, String... types) {
        return value instanceof Expr.Cast cast
                && List.of(types).contains(cast.type().name().name());
    }

    private boolean isOid(Expr value) {
        if (!(value instanceof Expr.Column column && resolution.binding(column) instanceof Binding.SystemColumn system)
                || !system.name().equals("tableoid")) {
            return false;
        }
        Relation table = system.range().relation();
        return table != null && table.isDistributed();
    }
}
