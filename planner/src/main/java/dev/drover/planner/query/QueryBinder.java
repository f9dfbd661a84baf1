package dev.drover.planner.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Block.SortKey;
import dev.drover.planner.query.Block.Target;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Loose;
import dev.drover.planner.query.Term.Output;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Token;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the queries of one resolved statement, view or function body into {@link Block}s. */
final class QueryBinder {
    private final Planning planning;
    private final Resolution resolution;
    private final Analysis analysis;
    private final Scope scope;
    private final ExprBinder exprs;
    private final CteBinder ctes;

    /**
     * Makes a binder for one statement, view or function body.
     *
     * @param analysis of the client's statement or of a function's body
     * @param resolution that of the analysis, or of a view in it
     */
    QueryBinder(Planning planning, Analysis analysis, Resolution resolution, FunctionBodies.Call call) {
        this.planning = planning;
        this.resolution = resolution;
        this.analysis = analysis;
        scope = new Scope(resolution);
        exprs = new ExprBinder(planning, analysis, resolution, scope, this::query, call);
        ctes = new CteBinder(planning, resolution, exprs);
    }

    /** A query that may be part of a write, and use that write's CTEs. */
    Block root(Query query) {
        return resolution.statement() instanceof Dml dml
                ? ctes.with(dml.with(), ctes.usedBy(query), () -> query(query))
                : query(query);
    }

    private Block query(Query query) {
        Predicate<Part.Cte> any = cte -> true;
        return ctes.with(query.with(), any, () -> switch (query.body()) {
            case Query.Select select -> select(query, select);
            case Query.Table table -> table(query, table);
            case Query.Values values ->
                new Block.Values(values.rows().stream().map(exprs::term).toList(), order(query));
            case Query.SetOperation operation -> {
                List<Block> operands = new ArrayList<>();
                for (Query operand : operation.operands()) {
                    operands.add(query(operand));
                }
                yield new Block.SetOperation(operation.kind(), operation.all(), operands, order(query));
            }
        });
    }

    private Block table(Query query, Query.Table table) {
        scope.enter();
        Select select = Select.of(List.of(), item(table.table()))
                .withOutputs(scope.expand(table.table()))
                .withOrder(order(query))
                .withLocks(locks(query));
        scope.leave();
        return select;
    }

    private Block select(Query query, Query.Select select) {
        scope.enter();
        List<From> items = new ArrayList<>();
        for (FromItem item : select.from().items()) {
            items.add(item(item));
        }
        From.Inner from = From.Inner.of(items, conjuncts(select.where().item()));
        boolean keyed = select.groupBy().isPresent() || select.distinct().isPresent();
        Select bound = exprs.matchingSubqueries(keyed, () -> clauses(query, select, from));
        scope.leave();
        return GroupKeys.normalize(planning, bound);
    }

    private Select clauses(Query query, Query.Select select, From.Inner from) {
        List<Target> targets = new ArrayList<>();
        for (Part.Target target : select.targets().items()) {
            targets.addAll(targets(target, select));
        }
        return new Select(
                new Block.Distinct(select.distinct().isPresent(), keys(query, select.distinct())),
                targets,
                from,
                new Block.Grouping(
                        keys(query, select.groupBy()),
                        select.groupByDistinct(),
                        conjuncts(select.having().item())),
                select.windows().items().stream().map(exprs::term).toList(),
                order(query),
                locks(query));
    }

    private List<Target> targets(Part.Target target, Query.Select select) {
        return switch (target.value()) {
            case Expr.Star star -> scope.expand(star, select.from().items());
            case Expr.Field field when field.name() == null -> List.of(new Target(exprs.term(field), null));
            default -> List.of(new Target(exprs.term(target.value()), target.name()));
        };
    }

    private List<Term> conjuncts(@Nullable Expr condition) {
        List<Term> terms = new ArrayList<>();
        for (Expr conjunct : condition == null ? List.<Expr>of() : condition.conjuncts()) {
            terms.add(exprs.term(conjunct));
        }
        return terms;
    }

    private List<Term> keys(Query query, Clause<Expr> clause) {
        boolean grouping = query.body() instanceof Query.Select select
                && select.groupBy().span().equals(clause.span());
        return clause.items().stream().map(key -> key(query, key, grouping)).toList();
    }

    private Term key(Query query, Expr key, boolean grouping) {
        if (key instanceof Expr.Ordinal ordinal) {
            Outputs outputs = resolution.outputs(query);
            if (ordinal.position() < 1
                    || (outputs.complete()
                            && ordinal.position() > outputs.columns().size())) {
                throw SqlError.of(
                        SqlState.INVALID_COLUMN_REFERENCE, "position " + ordinal.position() + " is not in select list");
            }
            return new Output(ordinal.position() - 1);
        }
        if (key instanceof Expr.Column column && resolution.binding(column) instanceof Binding.OutputColumn output) {
            return resolution.outputs(query).complete()
                    ? new Output(output.index())
                    : new Loose(Quote.identifier(column.name()), List.of());
        }
        if (grouping && (key instanceof Expr.GroupingSet || (key instanceof Expr.Row row && !row.explicit()))) {
            List<Term> parts = exprs.splice(key.span(), key.children(), child -> key(query, (Expr) child, true));
            return new Form(Kind.GROUPING_SET, Set.of(), parts);
        }
        return exprs.term(key);
    }

    private Order order(Query query) {
        List<SortKey> keys = new ArrayList<>();
        for (Part.SortKey key : query.orderBy().items()) {
            keys.add(new SortKey(key(query, key.value(), false), direction(key)));
        }
        Expr count = query.limit().item();
        Expr offset = query.offset().item();
        Term limit = count == null ? Terms.ONE : exprs.term(count);
        if (count instanceof Expr.Null && !query.withTies()) {
            limit = null;
        }
        return new Order(
                keys,
                query.limit().isPresent() ? limit : null,
                query.withTies(),
                offset == null ? null : exprs.term(offset));
    }

    /** The key's text after its value and any parentheses around that. */
    private String direction(Part.SortKey key) {
        String rest = resolution
                .source()
                .text(new Span(key.value().span().end(), key.span().end()));
        return Lexer.tokens(rest, true).stream()
                .filter(token -> token.kind() == Token.Kind.WORD)
                .findFirst()
                .map(word -> " " + rest.substring(word.start()))
                .orElse("");
    }

    private List<Block.Lock> locks(Query query) {
        return query.locking().items().stream()
                .map(lock -> new Block.Lock(
                        lock.strength(),
                        lock.of().stream().map(name -> scope.named(name.name())).toList(),
                        lock.waiting()))
                .toList();
    }

    private From item(FromItem item) {
        if (item instanceof FromItem.Join join) {
            return join(join);
        }
        Range range = resolution.range(item);
        From.Leaf leaf = switch (item) {
            case FromItem.Table table -> named(table, range);
            case FromItem.Subquery subquery -> derived(range, query(subquery.query()));
            default -> functions(item, range);
        };
        scope.add(range, leaf.alias());
        return leaf;
    }

    private From.Leaf derived(Range range, Block query) {
        return new From.Derived(alias(range, query.outputs()), query);
    }

    private From.Leaf functions(FromItem item, Range range) {
        Block body = item instanceof FromItem.Functions functions ? exprs.rowsOf(functions) : null;
        return body != null ? derived(range, body) : new From.Functions(alias(range, List.of()), exprs.text(item));
    }

    private From.Leaf named(FromItem.Table table, Range range) {
        if (range.origin() instanceof Range.Cte use) {
            Alias name = ctes.name(use.definition());
            Block query = ctes.query(use.definition());
            if (name == null) {
                return derived(range, Objects.requireNonNull(query));
            }
            Alias alias = alias(range, query == null ? List.of() : query.outputs());
            List<String> listed = alias.attributes().stream()
                    .limit(range.columns().size()
                            - use.definition().addedColumns().size())
                    .map(Alias.Attribute::name)
                    .toList();
            return new From.CteUse(alias, name, alias.isOpen() ? alias.columnList() : Alias.columnList(listed));
        }
        if (range.origin() instanceof Range.View view) {
            Block definition = new QueryBinder(planning, analysis, view.definition(), FunctionBodies.Call.NONE)
                    .query((Query) view.definition().statement());
            return new From.View(alias(range, definition.outputs()), view.relation(), definition);
        }
        Relation relation = range.relation();
        String name = relation == null
                ? table.name().toString()
                : Quote.qualified(relation.name().schema(), relation.name().name());
        return new From.Table(
                relation == null ? alias(range, List.of()) : Alias.ofTable(planning.newAliasName(), relation),
                relation,
                table.only() ? "ONLY " + name : name,
                table.sample() == null
                        ? List.of()
                        : List.of(exprs.text(table.sample().span(), table.children())),
                relation != null && relation.isDistributed() ? footprint(range, relation) : null);
    }

    /** A function's body is pruned by literals and parameters that aren't the client's, which is of no use here. */
    private Footprint footprint(Range range, Relation table) {
        return analysis.equals(planning.analysis())
                ? analysis.pruning().footprint(range)
                : Footprint.all(table.keyspace());
    }

    /** A range whose columns aren't all known keeps its name, as references to it stay as they were written. */
    private Alias alias(Range range, List<Target> values) {
        List<Alias.Attribute> attributes = new ArrayList<>();
        Set<String> taken = new HashSet<>();
        for (String column : range.columns()) {
            int index = attributes.size();
            String name = taken.add(column) || !range.isComplete() ? column : "_c" + (index + 1);
            boolean known = range.isComplete() && index < values.size();
            attributes.add(
                    known ? Terms.attribute(name, values.get(index).value()) : new Alias.Attribute(name, null, false));
        }
        if (range.isComplete()) {
            return new Alias(planning.newAliasName(), attributes, null);
        }
        FromItem.Alias written = range.item().alias();
        List<String> columns = new ArrayList<>(written == null ? List.of() : written.columns());
        if (range.origin() instanceof Range.Cte cte) {
            cte.definition().columns().stream().skip(columns.size()).forEach(columns::add);
        }
        String name = range.name().isEmpty() ? planning.newAliasName() : Quote.identifier(range.name());
        return new Alias(name, attributes, Alias.columnList(columns));
    }

    private From join(FromItem.Join join) {
        From.Inner left = From.Inner.of(item(join.left()));
        From.Inner right = From.Inner.of(item(join.right()));
        boolean open = Stream.of(left, right)
                .flatMap(side -> Terms.aliases(side).stream())
                .anyMatch(Alias::isOpen);
        if (open && (join.natural() || join.alias() != null)) {
            throw Refusals.unknownColumns(join.natural() ? "NATURAL" : "the alias of a join");
        }
        List<Term> conditions = new ArrayList<>(conjuncts(join.on()));
        for (Binding.Merged merged : resolution.mergedColumns(join)) {
            conditions.add(scope.merge(join, merged));
        }
        return switch (join.kind()) {
            case INNER, CROSS -> From.Inner.of(List.of(left, right), conditions);
            case LEFT -> new From.Outer(false, left, right, conditions);
            case RIGHT -> new From.Outer(false, right, left, conditions);
            case FULL -> new From.Outer(true, left, right, conditions);
        };
    }
}
