package dev.drover.planner.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Puts the query of a SQL function that reads distributed tables in place of its call. */
final class FunctionBodies {
    private static final int MAX_DEPTH = 8;
    private static final Set<String> TEXT_TYPES = Set.of("text", "character varying", "character");

    private final Planning planning;
    private final Names names;
    private final Call caller;

    /** Equal calls must stay equal, for one may be a grouping key. */
    private final Map<Call, Term> values = new HashMap<>();

    /** A call whose body is being bound, with its arguments in the parameters' types. */
    record Call(@Nullable Routine routine, List<Term> arguments, int depth) {
        static final Call NONE = new Call(null, List.of(), 0);

        /** The argument that {@code name} or {@code function.name} stands for, or its {@code name.field}. */
        @Nullable
        Term argument(List<String> name) {
            if (routine == null) {
                return null;
            }
            if (name.size() > 1 && !name.getFirst().equals(routine.name().name())) {
                Term row = name.size() == 2 ? argument(name.subList(0, 1)) : null;
                return row == null
                        ? null
                        : Form.joined(Kind.OTHER, "(", List.of(row), ")." + Quote.identifier(name.getLast()));
            }
            int index = routine.parameters().stream()
                    .map(Routine.Parameter::name)
                    .toList()
                    .indexOf(name.getLast());
            return index < 0 ? null : arguments.get(index);
        }

        /** Refuses an aggregate of the caller's columns alone, which PostgreSQL would take for the caller's own. */
        void checkAggregate(Set<Alias> aggregated) {
            if (routine != null
                    && Terms.free(Form.joined(Kind.OTHER, "", arguments, "")).containsAll(aggregated)) {
                throw refuse(routine, "it has an aggregate of nothing but its arguments");
            }
        }
    }

    FunctionBodies(Planning planning, Names names, Call caller) {
        this.planning = planning;
        this.names = names;
        this.caller = caller;
    }

    /** A call in an expression. */
    Term value(Expr.Call function, Function<Expr, Term> bind) {
        Routine routine = routine(function);
        Call call = call(routine, arguments(routine, function, bind));
        Term known = values.get(call);
        if (known == null) {
            Block body = oneColumn(routine, body(routine, call));
            known = routine.result().set() ? allValues(routine, call, body) : firstValue(routine, call, body);
            values.put(call, known);
        }
        return known;
    }

    private Block oneColumn(Routine routine, Block body) {
        if (isPseudo(routine.result().typeOid())) {
            throw refuse(routine, "it returns " + routine.result().typeSql() + " outside FROM");
        }
        List<Column> fields = fields(routine);
        if (fields == null || body.outputs().size() != fields.size()) {
            return body;
        }
        if (fields.size() == 1) {
            throw refuse(routine, "it returns a row of one column outside FROM");
        }
        From.Derived rows = planning.derived(body);
        Term row = Form.joined(Kind.OTHER, "ROW(", rows.alias().columns(), ")");
        return Select.of(List.of(Form.cast(row, routine.result().typeSql())), rows);
    }

    private Term firstValue(Routine routine, Call call, Block body) {
        Term first = Form.of(Kind.SCALAR_QUERY, "(?)", firstRow(body));
        Term value = collated(
                routine, call, Form.cast(first, unmodified(routine.result().typeSql())));
        for (Term condition : conditions(routine, call)) {
            value = Form.of("CASE WHEN ? THEN ? END", condition, value);
        }
        return value;
    }

    private Term allValues(Routine routine, Call call, Block body) {
        String type = routine.result().typeSql();
        if (type.endsWith("[]")) {
            throw refuse(routine, "it returns a set of arrays outside FROM");
        }
        From.Derived rows = planning.derived(body);
        Term value = collated(routine, call, Form.cast(rows.alias().column(0), unmodified(type)));
        return Form.of(
                        "pg_catalog.unnest(ARRAY(?))",
                        Select.of(List.of(value), rows).where(conditions(routine, call)))
                .with(Term.Trait.RETURNS_SET);
    }

    /** A call's collation is that of its arguments, whatever its query selects. */
    private static Term collated(Routine routine, Call call, Term value) {
        String type = routine.result().typeSql();
        if (!isText(type)) {
            return value;
        }
        Term result = Form.of("(SELECT ? COLLATE pg_catalog.\"default\")", value);
        for (int i = 0; i < call.arguments.size(); i++) {
            if (isText(routine.parameters().get(i).typeSql())) {
                Term unused = Form.cast(Form.cast(call.arguments.get(i), "pg_catalog.text"), unmodified(type));
                result = Form.of("CASE WHEN false THEN ? ELSE ? END", unused, result);
            }
        }
        return result;
    }

    private static boolean isText(String type) {
        return TEXT_TYPES.contains(type.replace("[]", ""));
    }

    /** A call in FROM. */
    Block rows(Expr.Call function, Function<Expr, Term> bind) {
        Routine routine = routine(function);
        Call call = call(routine, arguments(routine, function, bind));
        Block body = body(routine, call);
        List<String> types = columnTypes(routine);
        if (body.outputs().size() != types.size()) {
            body = takenApart(routine, body);
        }
        Alias alias = Alias.over(planning.newAliasName(), body.values());
        List<Term> columns = IntStream.range(0, types.size())
                .mapToObj(i -> converted(alias.column(i), types.get(i)))
                .toList();
        List<Term> conditions = conditions(routine, call);
        if (routine.result().set()) {
            return Select.of(columns, new From.Derived(alias, body)).where(conditions);
        }
        // A function that returns no set gives one row, of nulls if its query has none.
        From one = planning.derived(Select.of(List.of(), new From.Inner(List.of(), List.of())));
        From first = new From.Derived(alias, firstRow(body));
        return Select.of(columns, new From.Outer(false, From.Inner.of(one), From.Inner.of(first), conditions));
    }

    /** For a query that selects the function's rows as one column. */
    private Block takenApart(Routine routine, Block body) {
        List<Column> fields = fields(routine);
        if (fields == null) {
            throw refuse(routine, "its query doesn't list the columns of its result");
        }
        From.Derived rows = planning.derived(body);
        List<Term> row =
                List.of(Form.cast(rows.alias().column(0), routine.result().typeSql()));
        return Select.of(
                fields.stream()
                        .map(field -> Form.joined(Kind.OTHER, "(", row, ")." + Quote.identifier(field.name())))
                        .toList(),
                rows);
    }

    private Routine routine(Expr.Call function) {
        List<Routine> routines = names.routines(function);
        Routine routine = routines.getFirst();
        if (routines.size() > 1) {
            throw refuse(routine, "it is overloaded");
        }
        if (routine.parameters().stream().anyMatch(p -> isPseudo(p.typeOid()))) {
            throw refuse(routine, "its arguments are polymorphic");
        }
        return routine;
    }

    /** A value for each parameter: the argument in its place or of its name, or else its default. */
    private List<Term> arguments(Routine routine, Expr.Call function, Function<Expr, Term> bind) {
        List<String> names =
                routine.parameters().stream().map(Routine.Parameter::name).toList();
        List<Term> values = new ArrayList<>(Collections.nCopies(names.size(), Terms.TRUE));
        if (function.args().size() < names.size()) {
            List<Term> defaults = defaults(routine);
            for (int i = 0; i < defaults.size(); i++) {
                values.set(names.size() - defaults.size() + i, defaults.get(i));
            }
        }
        boolean listed = !names.isEmpty() && routine.parameters().getLast().variadic() && !function.variadic();
        int single = listed
                ? Math.min(names.size() - 1, function.args().size())
                : function.args().size();
        if (single < function.args().size()) {
            List<Term> rest = function.args().stream().skip(single).map(bind).toList();
            values.set(single, Form.joined(Kind.OTHER, "ARRAY[", rest, "]"));
        }
        for (int i = 0; i < single; i++) {
            if (function.args().get(i) instanceof Expr.NamedArg named) {
                if (!names.contains(named.name())) {
                    throw refuse(routine, "it has no parameter " + named.name());
                }
                values.set(names.indexOf(named.name()), bind.apply(named.value()));
            } else {
                values.set(i, bind.apply(function.args().get(i)));
            }
        }
        return values;
    }

    /** Those of the last parameters. */
    private List<Term> defaults(Routine routine) {
        String list = Objects.requireNonNull(routine.code()).parameterDefaults();
        Analysis analysis =
                new Analysis(Source.of("SELECT " + list), planning.analysis().context());
        return new QueryBinder(planning, analysis, analysis.resolution(), new Call(null, List.of(), caller.depth + 1))
                .root((Query) analysis.statement())
                .values();
    }

    private boolean isPseudo(int typeOid) {
        DataType type = names.schema().type(typeOid);
        return type != null && type.kind() == DataType.Kind.PSEUDO;
    }

    private Call call(Routine routine, List<Term> arguments) {
        if (caller.depth >= MAX_DEPTH) {
            throw refuse(routine, "its calls nest more than " + MAX_DEPTH + " deep");
        }
        List<Term> converted = new ArrayList<>();
        for (Term argument : arguments) {
            List<Term> movable = new ArrayList<>();
            Terms.collectOwn(
                    argument,
                    term -> Terms.isAggregate(term) || term.is(Kind.WINDOW_CALL) || term.has(Trait.RETURNS_SET),
                    movable);
            if (!movable.isEmpty() || Terms.isVolatile(argument)) {
                throw refuse(routine, "an argument is volatile, an aggregate, a window function or a set");
            }
            converted.add(converted(
                    argument, routine.parameters().get(converted.size()).typeSql()));
        }
        return new Call(routine, converted, caller.depth + 1);
    }

    /** A column that has the type already stays a column, and so may stay a shard key. */
    private static Term converted(Term value, String type) {
        Column stored = value instanceof Ref ref ? ref.attribute().stored() : null;
        return stored != null && stored.typeSql().equals(type) ? value : Form.cast(value, unmodified(type));
    }

    /** In a cast these two names alone would mean a length of one. */
    private static String unmodified(String type) {
        return switch (type) {
            case "character" -> "pg_catalog.bpchar";
            case "character[]" -> "pg_catalog.bpchar[]";
            case "bit[]" -> "pg_catalog.\"bit\"[]";
            case "bit" -> "pg_catalog.\"bit\"";
            default -> type;
        };
    }

    /** Null unless it returns a composite type. */
    private @Nullable List<Column> fields(Routine routine) {
        DataType type = names.schema().type(routine.result().typeOid());
        if (type == null || type.kind() != DataType.Kind.COMPOSITE) {
            return null;
        }
        Relation relation = names.schema().relation(type.relationOid());
        return relation != null ? relation.columns() : type.fields();
    }

    private List<String> columnTypes(Routine routine) {
        Routine.Result result = routine.result();
        List<Column> fields = fields(routine);
        if (fields != null) {
            return fields.stream().map(Column::typeSql).toList();
        }
        if (result.columns().size() > 1) {
            return result.columns().stream().map(Routine.Parameter::typeSql).toList();
        }
        if (isPseudo(result.typeOid())) {
            throw refuse(routine, "it returns " + result.typeSql());
        }
        return List.of(result.typeSql());
    }

    /** The body runs only for a role that may call the function and, if that is strict, without null arguments. */
    private static List<Term> conditions(Routine routine, Call call) {
        String nulls = routine.parameters().stream()
                .map(parameter -> (parameter.variadic() ? "VARIADIC " : "") + "(SELECT CAST(NULL AS "
                        + parameter.typeSql() + "))")
                .collect(Collectors.joining(", "));
        Term allowed = Terms.privilegeCheck("FROM " + routine.name().sql() + "(" + nulls + ") WHERE (SELECT false)");
        Routine.Code code = routine.code();
        return code == null || !code.strict() || call.arguments.isEmpty()
                ? List.of(allowed)
                : List.of(allowed, Form.joined(Kind.OTHER, "pg_catalog.num_nulls(", call.arguments, ") = 0"));
    }

    private Block firstRow(Block body) {
        if (body instanceof Select select && select.order().limit() == null) {
            boolean one = select.isAggregated() && select.grouping().keys().isEmpty() && !select.returnsSets();
            return one
                    ? select
                    : select.withOrder(new Order(
                            select.order().keys(),
                            Terms.ONE,
                            false,
                            select.order().offset()));
        }
        From.Derived rows = planning.derived(body);
        return firstRow(Select.of(rows.alias().columns(), rows));
    }

    private Block body(Routine routine, Call call) {
        Routine.Code code = routine.code();
        if (code == null || !code.language().equals("sql") || routine.kind() != Routine.Kind.FUNCTION) {
            throw refuse(routine, "it isn't a plain SQL function");
        }
        if (code.securityDefiner() || !code.settings().isEmpty()) {
            throw refuse(routine, "it has SECURITY DEFINER or a SET clause");
        }
        List<Source> statements = Lexer.split(statements(code), true);
        Analysis analysis = statements.size() == 1
                ? new Analysis(statements.getFirst(), planning.analysis().context())
                : null;
        if (analysis == null || !(analysis.statement() instanceof Query query)) {
            throw refuse(routine, "its body isn't one SELECT");
        }
        Block body = new QueryBinder(planning, analysis, analysis.resolution(), call).root(query);
        if (Terms.isVolatile(body) || body.outputs().stream().anyMatch(target -> target.name() == null)) {
            throw refuse(routine, "its body is volatile, or selects columns that only PostgreSQL knows");
        }
        return body;
    }

    /** PostgreSQL prints a standard body as {@code RETURN value} or {@code BEGIN ATOMIC statements END}. */
    private static String statements(Routine.Code code) {
        String body = code.body().strip();
        if (!code.standardBody()) {
            return body;
        }
        return body.startsWith("RETURN")
                ? "SELECT" + body.substring("RETURN".length())
                : body.substring("BEGIN ATOMIC".length(), body.length() - "END".length());
    }

    private static SqlError refuse(Routine routine, String reason) {
        return Refusals.function(routine.name().toString(), reason);
    }
}
