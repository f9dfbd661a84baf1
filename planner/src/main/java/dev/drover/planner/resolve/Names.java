package dev.drover.planner.resolve;

import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Operator;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Name;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds objects by name, as a session with one search_path would. */
public final class Names {
    private static final String TEMP = "pg_temp";

    private final Schema schema;
    private final List<String> path;
    private final Set<String> temporaryRelations;

    /**
     * A session's way of finding names.
     *
     * @param searchPath the schemas that the role may use; pg_temp and pg_catalog come first unless they are listed
     */
    public Names(Schema schema, List<String> searchPath, Set<String> temporaryRelations) {
        this.schema = schema;
        this.temporaryRelations = temporaryRelations;
        Stream<String> implicit = Stream.of(TEMP, Schema.PG_CATALOG).filter(name -> !searchPath.contains(name));
        path = Stream.concat(implicit, searchPath.stream()).toList();
    }

    /** For SQL that PostgreSQL printed under an empty search_path. */
    public static Names qualified(Schema schema) {
        return new Names(schema, List.of(), Set.of());
    }

    public Names withSearchPath(List<String> searchPath) {
        return new Names(schema, searchPath, temporaryRelations);
    }

    public Schema schema() {
        return schema;
    }

    /** Null if there is none, or if it is temporary. */
    public @Nullable Relation relation(Name name) {
        for (String candidate : schemasFor(name)) {
            if (isTemp(candidate) && temporaryRelations.contains(name.name())) {
                return null;
            }
            Relation relation = schema.relation(new QualifiedName(candidate, name.name()));
            if (relation != null) {
                return relation;
            }
        }
        return null;
    }

    /** Whether the name is one of the session's temporary relations. */
    public boolean isTemporary(Name name) {
        return temporaryRelations.contains(name.name())
                && schemasFor(name).stream().anyMatch(Names::isTemp)
                && relation(name) == null;
    }

    /** Whether the name is qualified by the session's temporary schema. */
    public static boolean isInTemporarySchema(Name name) {
        return name.schema() != null && isTemp(name.schema());
    }

    /** Every overload that the call could mean. Choosing among them takes types, which the planner doesn't know. */
    public List<Routine> routines(Expr.Call call) {
        return routines(call, call.args().size());
    }

    /** Whether the call is of an aggregate, and no window call. */
    public boolean isAggregate(Expr.Call call) {
        return call.over() == null
                && routines(call).stream().anyMatch(routine -> routine.kind() == Routine.Kind.AGGREGATE);
    }

    /** Every overload that the call could mean, if only so many of its arguments count. */
    public List<Routine> routines(Expr.Call call, int arguments) {
        List<Routine> named = call.syntax() == Expr.Call.Syntax.PLAIN
                ? routines(call.name())
                : schema.routines(
                        new QualifiedName(Schema.PG_CATALOG, call.name().name()));
        int count = arguments + (call.withinGroup() ? call.orderBy().size() : 0);
        List<Routine> fitting = named.stream().filter(r -> r.accepts(count)).toList();
        return fitting.isEmpty() ? named : fitting;
    }

    /** Every overload of the name that no earlier schema's overload hides. */
    public List<Routine> routines(Name name) {
        List<List<Routine>> bySchema = new ArrayList<>(1);
        for (String candidate : schemasFor(name)) {
            List<Routine> overloads = schema.routines(new QualifiedName(candidate, name.name()));
            if (!overloads.isEmpty()) {
                bySchema.add(overloads);
            }
        }
        if (bySchema.size() == 1) {
            return bySchema.getFirst();
        }
        Map<List<Integer>, Routine> visible = new LinkedHashMap<>();
        for (List<Routine> overloads : bySchema) {
            for (Routine routine : overloads) {
                visible.putIfAbsent(
                        routine.parameters().stream()
                                .map(Routine.Parameter::typeOid)
                                .toList(),
                        routine);
            }
        }
        return List.copyOf(visible.values());
    }

    /** The operators with that symbol that aren't built in and that an expression could mean. */
    public List<Operator> operators(@Nullable String qualifier, String symbol) {
        List<String> schemas = qualifier == null ? path : List.of(qualifier);
        return schema.operators(symbol).stream()
                .filter(operator -> schemas.contains(operator.name().schema()))
                .toList();
    }

    public @Nullable DataType type(Name name) {
        for (String candidate : schemasFor(name)) {
            DataType type = schema.type(new QualifiedName(candidate, name.name()));
            if (type != null) {
                return type;
            }
        }
        return null;
    }

    /** Whether a name that pg_catalog has as a type means that type here. */
    public boolean meansBuiltInType(Name name) {
        DataType type = type(name);
        return type != null
                ? type.name().schema().equals(Schema.PG_CATALOG)
                : schemasFor(name).contains(Schema.PG_CATALOG);
    }

    private List<String> schemasFor(Name name) {
        return name.schema() == null ? path : List.of(name.schema());
    }

    private static boolean isTemp(String schemaName) {
        return schemaName.startsWith(TEMP);
    }
}
