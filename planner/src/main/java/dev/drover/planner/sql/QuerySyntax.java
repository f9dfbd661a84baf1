package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A query's outer parts: WITH, set operations, ORDER BY, LIMIT and locking. */
final class QuerySyntax {
    private final Tokens in;
    private Clause<Expr> limit;
    private Clause<Expr> offset;
    private boolean withTies;

    /** Reads LIMIT, FETCH and OFFSET. */
    private QuerySyntax(Tokens in) {
        this.in = in;
        limit = Clause.absent(in.end());
        offset = limit;
    }

    static Query inParentheses(Tokens in) {
        in.expect("(");
        Query query = query(in);
        in.expect(")");
        return query;
    }

    static Query query(Tokens in) {
        int start = in.start();
        return afterWith(in, start, with(in));
    }

    static Query afterWith(Tokens in, int start, Part.@Nullable With with) {
        in.descend(Parser.QUERY_DEPTH);
        Query inner = setOperations(in, false);
        int innerEnd = in.end();
        Clause<Part.SortKey> orderBy =
                in.listClause(key -> CallSyntax.sortKey(key, SelectSyntax::keyOrOrdinal), "order", "by");
        Clause<Part.Locking> locking = locking(in);
        QuerySyntax limits = new QuerySyntax(in);
        limits.read();
        locking = locking.isPresent() ? locking : locking(in);
        in.ascend(Parser.QUERY_DEPTH);
        if (with == null && in.end() == innerEnd) {
            return inner;
        }
        if (with != null && inner.with() != null) {
            throw twice("WITH");
        }
        return new Query(
                in.since(start),
                with != null ? with : inner.with(),
                inner.body(),
                either(inner.orderBy(), orderBy, "ORDER BY"),
                either(inner.limit(), limits.limit, "LIMIT"),
                inner.withTies() || limits.withTies,
                either(inner.offset(), limits.offset, "OFFSET"),
                both(inner.locking(), locking));
    }

    private static <T extends Node> Clause<T> either(Clause<T> inner, Clause<T> outer, String keywords) {
        if (inner.isPresent() && outer.isPresent()) {
            throw twice(keywords);
        }
        return inner.isPresent() ? inner : outer;
    }

    private static SqlError twice(String keywords) {
        return SqlError.of(SqlState.SYNTAX_ERROR, "multiple " + keywords + " clauses not allowed");
    }

    private static Clause<Part.Locking> both(Clause<Part.Locking> inner, Clause<Part.Locking> outer) {
        if (!inner.isPresent() || !outer.isPresent()) {
            return inner.isPresent() ? inner : outer;
        }
        List<Part.Locking> items =
                Stream.concat(inner.items().stream(), outer.items().stream()).toList();
        return new Clause<>(outer.span(), outer.content(), items);
    }

    /** INTERSECT binds more tightly than UNION and EXCEPT. */
    private static Query setOperations(Tokens in, boolean intersections) {
        int start = in.start();
        Query left = intersections ? operand(in) : setOperations(in, true);
        while (intersections ? in.at("intersect") : in.atAny("union", "except")) {
            String keyword = in.keyword();
            boolean all = in.peek(1).is("all");
            List<Query> operands = new ArrayList<>(List.of(left));
            while (in.at(keyword) && in.peek(1).is("all") == all) {
                in.next();
                in.acceptAny("all", "distinct");
                operands.add(intersections ? operand(in) : setOperations(in, true));
            }
            Query.SetOperation.Kind kind = Query.SetOperation.Kind.valueOf(keyword.toUpperCase(Locale.ROOT));
            left = bare(new Query.SetOperation(in.since(start), kind, all, List.copyOf(operands)));
        }
        return left;
    }

    private static Query operand(Tokens in) {
        int start = in.start();
        if (in.at("(")) {
            return inParentheses(in);
        }
        if (in.accept("values")) {
            List<Part.ValuesRow> rows = in.list(QuerySyntax::valuesRow);
            return bare(new Query.Values(in.since(start), rows));
        }
        if (in.accept("table")) {
            FromItem.Table table = FromSyntax.relation(in);
            return bare(new Query.Table(in.since(start), table));
        }
        return bare(SelectSyntax.select(in));
    }

    static Part.ValuesRow valuesRow(Tokens in) {
        int start = in.start();
        List<Expr> values = in.listInParentheses(ExprSyntax::expr);
        return new Part.ValuesRow(in.since(start), values);
    }

    private static Query bare(Query.Body body) {
        int end = body.span().end();
        Clause<Expr> none = Clause.absent(end);
        return new Query(body.span(), null, body, Clause.absent(end), none, false, none, Clause.absent(end));
    }

    private void read() {
        offset = offset();
        limit = in.at("fetch") ? fetch() : in.itemClause(QuerySyntax::limitValue, "limit");
        offset = offset.isPresent() ? offset : offset();
    }

    private Clause<Expr> offset() {
        Clause<Expr> clause = in.itemClause(ExprSyntax::expr, "offset");
        return clause.isPresent() && in.acceptAny("row", "rows")
                ? new Clause<>(in.since(clause.span().start()), clause.content(), clause.items())
                : clause;
    }

    private static Expr limitValue(Tokens in) {
        return in.at("all") ? new Expr.Null(in.next().span()) : ExprSyntax.expr(in);
    }

    private Clause<Expr> fetch() {
        int start = in.next().start();
        in.expectAny("first", "next");
        int countStart = in.start();
        boolean single =
                in.atAny("row", "rows") && (in.peek(1).is("only") || in.peek(1).is("with"));
        List<Expr> count = single ? List.of() : List.of(fetchCount());
        Span content = in.since(Math.min(countStart, in.end()));
        in.expectAny("row", "rows");
        withTies = !in.accept("only");
        if (withTies) {
            in.expect("with", "ties");
        }
        return new Clause<>(in.since(start), content, count);
    }

    private Expr fetchCount() {
        if (!in.atAny("+", "-")) {
            return OperandSyntax.operand(in);
        }
        Token sign = in.next();
        in.require(in.peek().kind() == Token.Kind.NUMBER);
        Expr number = in.literal();
        return new Expr.Operator(in.since(sign.start()), null, sign.text(), null, number);
    }

    private static Clause<Part.Locking> locking(Tokens in) {
        int start = in.start();
        if (!in.at("for") || in.accept("for", "read", "only")) {
            return Clause.absent(in.end());
        }
        List<Part.Locking> items = new ArrayList<>();
        while (in.at("for")) {
            items.add(lockingItem(in));
        }
        return in.clause(start, start, List.copyOf(items));
    }

    private static Part.Locking lockingItem(Tokens in) {
        int start = in.next().start();
        Part.Locking.Strength strength;
        if (in.accept("no", "key", "update")) {
            strength = Part.Locking.Strength.NO_KEY_UPDATE;
        } else if (in.accept("key", "share")) {
            strength = Part.Locking.Strength.KEY_SHARE;
        } else {
            strength = Part.Locking.Strength.valueOf(
                    in.expectAny("update", "share").toUpperCase(Locale.ROOT));
        }
        List<Name> of = in.accept("of") ? in.list(Tokens::qualifiedName) : List.of();
        Part.Locking.Wait waiting = Part.Locking.Wait.BLOCK;
        if (in.accept("nowait")) {
            waiting = Part.Locking.Wait.NOWAIT;
        } else if (in.accept("skip", "locked")) {
            waiting = Part.Locking.Wait.SKIP_LOCKED;
        }
        return new Part.Locking(in.since(start), strength, of, waiting);
    }

    static Part.@Nullable With with(Tokens in) {
        int start = in.start();
        if (!in.accept("with")) {
            return null;
        }
        boolean recursive = !in.peek(1).is("as") && !in.peek(1).is("(") && in.accept("recursive");
        in.descend(Parser.QUERY_DEPTH);
        List<Part.Cte> ctes = in.list(QuerySyntax::cte);
        in.ascend(Parser.QUERY_DEPTH);
        return new Part.With(in.since(start), recursive, ctes);
    }

    private static Part.Cte cte(Tokens in) {
        int start = in.start();
        String name = in.columnName();
        List<String> columns = in.optionalColumnNames();
        in.expect("as");
        Boolean materialized = null;
        if (in.atAny("not", "materialized")) {
            materialized = !in.accept("not");
            in.expect("materialized");
        }
        Statement statement = in.inParentheses(DmlSyntax::queryOrDml);
        List<String> added = searchAndCycle(in);
        return new Part.Cte(in.since(start), name, columns, materialized, statement, added);
    }

    private static List<String> searchAndCycle(Tokens in) {
        List<String> added = new ArrayList<>();
        if (in.accept("search")) {
            in.expectAny("depth", "breadth");
            in.expect("first", "by");
            added.add(columnsAndSet(in));
        }
        if (in.accept("cycle")) {
            added.add(columnsAndSet(in));
            if (in.accept("to")) {
                cycleMark(in);
                in.expect("default");
                cycleMark(in);
            }
            in.expect("using");
            added.add(in.columnName());
        }
        return List.copyOf(added);
    }

    private static void cycleMark(Tokens in) {
        Expr mark = OperandSyntax.operand(in);
        in.require(mark instanceof Expr.Literal
                || mark instanceof Expr.Bool
                || mark instanceof Expr.Null
                || (mark instanceof Expr.Cast cast && cast.prefix()));
    }

    private static String columnsAndSet(Tokens in) {
        in.list(Tokens::columnName);
        in.expect("set");
        return in.columnName();
    }
}
