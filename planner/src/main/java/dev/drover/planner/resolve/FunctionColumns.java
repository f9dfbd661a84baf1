package dev.drover.planner.resolve;

import dev.drover.planner.placement.Oids;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** The columns that functions in FROM yield, as far as they can be told without knowing the arguments' types. */
final class FunctionColumns {
    /** anyelement, anynonarray, anycompatible and anycompatiblenonarray, which may turn out to be rows. */
    private static final Set<Integer> POLYMORPHIC = Set.of(2283, 2776, 5077, 5079);

    private final Resolution resolution;
    private final FromItem.Functions item;
    private final List<String> names = new ArrayList<>();
    private boolean complete = true;
    private boolean rows;

    FunctionColumns(Resolution resolution, FromItem.Functions item) {
        this.resolution = resolution;
        this.item = item;
        item.calls().forEach(this::add);
        if (item.ordinality()) {
            names.add("ordinality");
        }
    }

    List<String> names() {
        return names;
    }

    boolean isComplete() {
        return complete;
    }

    boolean isScalar() {
        return complete && !rows && names.size() == 1;
    }

    private void add(Expr expr) {
        FromItem.Alias alias = item.alias();
        boolean alone = item.calls().size() == 1;
        String scalar = alone && alias != null ? alias.name() : expr.columnName();
        if (!(expr instanceof Expr.Call call)) {
            names.add(scalar);
            complete &= expr instanceof Expr.ValueFunction;
            return;
        }
        List<Routine> routines = resolution.names().routines(call);
        if (call.name().name().equals("unnest") && routines.stream().allMatch(r -> r.code() == null)) {
            for (Expr array : call.args()) {
                names.add(call.args().size() == 1 ? scalar : "unnest");
                complete &= holdsScalars(array);
            }
        } else if (alone && !routines.isEmpty() && routines.stream().allMatch(FunctionColumns::needsDefinitions)) {
            rows = true;
            names.addAll(alias != null && item.definedColumns().isEmpty() ? alias.columns() : item.definedColumns());
        } else {
            List<List<String>> choices = routines.stream()
                    .map(r -> columns(r.result(), scalar))
                    .distinct()
                    .toList();
            boolean known = choices.size() == 1 && !choices.getFirst().isEmpty();
            names.addAll(known ? choices.getFirst() : List.of(scalar));
            complete &= known;
        }
    }

    private static boolean needsDefinitions(Routine routine) {
        return routine.result().typeOid() == Oids.RECORD
                && routine.result().columns().isEmpty();
    }

    /** Empty if they aren't known. */
    private List<String> columns(Routine.Result result, String scalar) {
        Schema schema = resolution.names().schema();
        DataType type = schema.type(result.typeOid());
        while (type != null && type.kind() == DataType.Kind.DOMAIN) {
            type = schema.type(type.baseOid());
        }
        if (type != null && type.kind() == DataType.Kind.COMPOSITE) {
            rows = true;
            Relation relation = schema.relation(type.relationOid());
            return (relation != null ? relation.columns() : type.fields())
                    .stream().map(Column::name).toList();
        }
        List<String> declared =
                result.columns().stream().map(Routine.Parameter::name).toList();
        if (result.typeOid() == Oids.RECORD) {
            return IntStream.range(0, declared.size())
                    .mapToObj(i -> declared.get(i).isEmpty() ? "column" + (i + 1) : declared.get(i))
                    .toList();
        }
        if (POLYMORPHIC.contains(result.typeOid()) || (type == null && !DataType.isFixedOid(result.typeOid()))) {
            return List.of();
        }
        return declared.isEmpty() || declared.getFirst().isEmpty() ? List.of(scalar) : declared;
    }

    private boolean holdsScalars(Expr array) {
        return switch (array) {
            case Expr.Cast cast -> {
                DataType type = resolution.names().type(cast.type().name());
                yield cast.type().array()
                        && (type == null || type.kind() == DataType.Kind.BASE || type.kind() == DataType.Kind.ENUM);
            }
            case Expr.Array list -> list.elements().stream().allMatch(Expr.Literal.class::isInstance);
            case Expr.Column column -> {
                if (resolution.binding(column) instanceof Binding.Field field
                        && field.range().relation() != null) {
                    Column stored = field.range().relation().columns().get(field.index());
                    yield DataType.isFixedOid(stored.typeOid())
                            && stored.typeSql().endsWith("[]");
                }
                yield false;
            }
            default -> false;
        };
    }
}
