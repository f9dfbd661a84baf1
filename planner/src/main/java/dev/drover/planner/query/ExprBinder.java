package dev.drover.planner.query;

import dev.drover.planner.query.Block.Target;
import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Text;
import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.RowPlaces;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.LiteralKind;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns expressions into {@link Term}s that keep the client's own text between their operands. */
final class ExprBinder {
    private static final Set<String> ARITHMETIC = Set.of("+", "-", "*");

    private final Planning planning;
    private final Resolution resolution;
    private final Scope scope;
    private final Function<Query, Block> queries;
    private final FunctionBodies.Call call;
    private final FunctionBodies bodies;
    private final Traits traits;
    private @Nullable Map<String, Bound> subqueries;

    private record Bound(Node node, Term term) {}

    /**
     * Makes a binder for one resolved statement's expressions.
     *
     * @param call the call whose function's body this is
     */
    ExprBinder(
            Planning planning,
            Analysis analysis,
            Resolution resolution,
            Scope scope,
            Function<Query, Block> queries,
            FunctionBodies.Call call) {
        this.planning = planning;
        this.resolution = resolution;
        this.scope = scope;
        this.queries = queries;
        this.call = call;
        traits = new Traits(analysis, resolution.names());
        bodies = new FunctionBodies(planning, resolution.names(), call);
    }

    Term term(Node node) {
        return switch (node) {
            case Query query -> once(query, () -> queries.apply(query));
            case Expr.Literal literal -> literal(literal);
            case Expr.Param param
            when call.routine() != null -> call.arguments().get(param.number() - 1);
            case Expr.Column column -> column(column);
            case Expr.Star star -> scope.wholeRow(star);
            case Expr.Call function -> call(function);
            case Expr.Row row -> form(Kind.ROW, row, this::rowField);
            case Part.ValuesRow row -> form(Kind.OTHER, row, this::rowField);
            case Part.Window window -> window(window);
            case Expr.Subscript subscript -> form(Kind.OTHER, subscript, this::enclosed);
            case Expr.Field field -> form(Kind.OTHER, field, this::enclosed);
            default -> form(kind(node), node, this::term);
        };
    }

    /**
     * Binds the clauses of a query with GROUP BY or DISTINCT. PostgreSQL takes a subquery that they repeat for one key
     * only if its tables have the same aliases each time.
     */
    <T> T matchingSubqueries(boolean wanted, Supplier<T> clauses) {
        Map<String, Bound> outer = subqueries;
        subqueries = wanted ? new HashMap<>() : null;
        T bound = clauses.get();
        subqueries = outer;
        return bound;
    }

    private Term once(Node node, Supplier<Term> bind) {
        Map<String, Bound> seen = subqueries;
        if (seen == null) {
            return bind.get();
        }
        String text = resolution.source().text(node.span());
        Bound first = seen.get(text);
        if (first == null) {
            first = new Bound(node, node instanceof Query ? matchingSubqueries(false, bind) : bind.get());
            seen.put(text, first);
        } else if (resolution.source().equals(planning.analysis().source())) {
            Stream.of(first.node(), node)
                    .flatMap(each -> each.findAll(Expr.Literal.class).stream())
                    .forEach(literal -> planning.analysis().pin(literal.index()));
        }
        return first.term();
    }

    /** A node's text with its operands bound, whatever it is. */
    Term text(Node node) {
        return text(node.span(), node.children());
    }

    Term text(Span span, List<Node> operands) {
        return new Form(Kind.OTHER, Set.of(), splice(span, operands, this::term));
    }

    List<Term> splice(Span span, List<Node> operands, Function<Node, Term> bind) {
        List<Node> ordered = new ArrayList<>(operands);
        ordered.sort(Comparator.comparingInt(operand -> operand.span().start()));
        List<Term> parts = new ArrayList<>();
        int from = span.start();
        for (Node operand : ordered) {
            parts.add(new Text(
                    resolution.source().text(new Span(from, operand.span().start()))));
            parts.add(bind.apply(operand));
            from = operand.span().end();
        }
        parts.add(new Text(resolution.source().text(new Span(from, span.end()))));
        return parts;
    }

    private Form form(Kind kind, Node node, Function<Node, Term> bind) {
        return new Form(kind, traits.of(node), splice(node.span(), node.children(), bind));
    }

    private static Kind kind(Node node) {
        return switch (node) {
            case Expr.Null unused -> Kind.UNTYPED;
            case Expr.Bool unused -> Kind.CONSTANT;
            case Expr.Param unused -> Kind.CONSTANT;
            case Expr.Operator operator
            when operator.left() != null && isEquals(operator.schema(), operator.name()) -> Kind.EQUALS;
            case Expr.Operator operator when ARITHMETIC.contains(operator.name()) -> Kind.ARITHMETIC;
            case Expr.Collate unused -> Kind.COLLATE;
            case Expr.Or unused -> Kind.OR;
            case Expr.InList in when !in.negated() -> Kind.IN_LIST;
            case Expr.AnyArray any when !any.all() && isEquals(any.schema(), any.operator()) -> Kind.IN_LIST;
            case Expr.InQuery in -> in.negated() ? Kind.NOT_IN_QUERY : Kind.IN_QUERY;
            case Expr.AnyQuery any when !any.all() && isEquals(any.schema(), any.operator()) -> Kind.IN_QUERY;
            case Expr.Subquery subquery when subquery.kind() == Expr.Subquery.Kind.EXISTS -> Kind.EXISTS;
            case Expr.Subquery subquery when subquery.kind() == Expr.Subquery.Kind.SCALAR -> Kind.SCALAR_QUERY;
            case Expr.Special special when special.keyword().equals("grouping") -> Kind.GROUPING;
            default -> Kind.OTHER;
        };
    }

    private static boolean isEquals(@Nullable String schema, String operator) {
        return operator.equals("=") && (schema == null || schema.equals(Schema.PG_CATALOG));
    }

    /** Only the client's literals vary; those of views and functions are part of the plan. */
    private Term literal(Expr.Literal literal) {
        Source source = resolution.source();
        boolean string = literal.kind() == LiteralKind.STRING;
        Term value;
        if (source.equals(planning.analysis().source())) {
            value = new Term.Literal(literal.index());
        } else {
            value = new Text(string ? Quote.literal(source.literal(literal.index())) : source.text(literal.span()));
        }
        return new Form(string ? Kind.UNTYPED : Kind.CONSTANT, Set.of(), List.of(value));
    }

    private Term column(Expr.Column column) {
        Term argument = resolution.binding(column) instanceof Binding.NotFound ? call.argument(column.names()) : null;
        return argument != null ? argument : scope.column(column);
    }

    /** A name may stand for an expression, which takes a subscript or a field only in parentheses. */
    private Term enclosed(Node operand) {
        Term term = term(operand);
        boolean name = operand instanceof Expr.Column || operand instanceof Expr.Param;
        return name ? Terms.parenthesized(term) : term;
    }

    /** In a row a star stands for its columns, and anywhere else for the whole row. */
    private Term rowField(Node field) {
        if (!(field instanceof Expr.Star star)) {
            return term(field);
        }
        List<Term> columns =
                scope.expand(star, List.of()).stream().map(Target::value).toList();
        return Form.joined(Kind.OTHER, "", columns, "");
    }

    private Term window(Part.Window window) {
        return form(
                window.base() == null ? Kind.WINDOW : Kind.OTHER,
                window,
                operand -> window.partitionBy().contains(operand)
                        ? Form.of(Kind.PARTITION_KEY, "?", term(operand))
                        : term(operand));
    }

    private Term call(Expr.Call function) {
        if (traits.readsDistributed(function)) {
            return once(function, () -> bodies.value(function, this::term));
        }
        if (RowPlaces.needsOwnShard(function)) {
            return form(Kind.OTHER, function, this::onOwnShard);
        }
        if (function.over() != null) {
            return form(Kind.WINDOW_CALL, function, this::term);
        }
        if (!resolution.names().isAggregate(function)) {
            return form(Kind.OTHER, function, this::term);
        }
        Form text = form(Kind.AGGREGATE, function, this::term);
        Set<Alias> free = Terms.free(text);
        if (!free.isEmpty() && free.stream().noneMatch(scope::isOwn)) {
            call.checkAggregate(free);
            return new Form(Kind.OUTER_AGGREGATE, text.traits(), text.parts()).with(Trait.HOME_ONLY);
        }
        boolean plain = function.syntax() == Expr.Call.Syntax.PLAIN
                && function.orderBy().isEmpty()
                && !function.variadic()
                && resolution.names().routines(function).stream().allMatch(routine -> routine.code() == null);
        if (!plain) {
            return text;
        }
        List<Term> operands = text.operands();
        int count = function.args().size();
        return new Aggregate(
                function.name().name(),
                function.distinct(),
                operands.subList(0, count),
                operands.subList(count, operands.size()));
    }

    /** As {@link #term}, but tableoid is that of the row's shard, not the home shard's. */
    private Term onOwnShard(Node node) {
        Term term = term(node);
        return Terms.findAll(term, Term.Ref.class).stream()
                .filter(Term.Ref::isTableName)
                .findFirst()
                .<Term>map(name -> Form.of("?::pg_catalog.regclass", name))
                .orElse(term);
    }

    /** The query behind a function in FROM that reads distributed tables; null for any other. */
    @Nullable
    Block rowsOf(FromItem.Functions item) {
        for (Expr expr : item.calls()) {
            if (expr instanceof Expr.Call function && traits.readsDistributed(function)) {
                if (item.calls().size() > 1) {
                    throw Refusals.function(function.name().toString(), "it is in ROWS FROM with another");
                }
                Block rows = bodies.rows(function, this::term);
                return item.ordinality() ? numbered(rows) : rows;
            }
        }
        return null;
    }

    private Block numbered(Block rows) {
        From.Derived derived = planning.derived(rows);
        List<Term> values = new ArrayList<>(derived.alias().columns());
        values.add(Form.of(Kind.WINDOW_CALL, "pg_catalog.row_number() OVER ?", Form.of(Kind.WINDOW, "()")));
        return Block.Select.of(values, derived);
    }
}
