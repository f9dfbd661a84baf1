package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Calls of functions and aggregates, with their sort keys and windows. */
final class CallSyntax {
    /** The levels of {@link Parser#MAX_DEPTH} that a call or a list takes besides those of its items. */
    static final int DEPTH = 2;

    private CallSyntax() {}

    /** What is between a call's parentheses. */
    record Arguments(List<Expr> values, boolean star, boolean distinct, boolean variadic, List<Part.SortKey> orderBy) {}

    static Expr.Call call(Tokens in, Name name) {
        in.expect("(");
        Arguments arguments = arguments(in);
        in.expect(")");
        return finish(in, name, Expr.Call.Syntax.PLAIN, arguments);
    }

    private static Arguments arguments(Tokens in) {
        boolean star = in.accept("*");
        if (star || in.at(")")) {
            return new Arguments(List.of(), star, false, false, List.of());
        }
        boolean distinct = in.at("distinct");
        boolean quantified = in.acceptAny("distinct", "all");
        boolean variadic;
        List<Expr> values = new ArrayList<>();
        do {
            variadic = !quantified && in.accept("variadic");
            values.add(argument(in));
        } while (!variadic && in.accept(","));
        return new Arguments(
                List.copyOf(values), false, distinct, variadic, orderBy(in).items());
    }

    static Expr argument(Tokens in) {
        int start = in.start();
        if (!Keywords.isFunctionName(in.peek())
                || !(in.peek(1).is("=>") || in.peek(1).is(":="))) {
            return ExprSyntax.expr(in);
        }
        String name = in.next().text();
        in.next();
        Expr value = ExprSyntax.expr(in);
        return new Expr.NamedArg(in.since(start), name, value);
    }

    /** Reads WITHIN GROUP, FILTER and OVER after the closing parenthesis. */
    static Expr.Call finish(Tokens in, Name name, Expr.Call.Syntax syntax, Arguments arguments) {
        in.descend(DEPTH);
        List<Part.SortKey> orderBy = arguments.orderBy();
        boolean withinGroup = orderBy.isEmpty() && in.accept("within", "group", "(");
        if (withinGroup) {
            in.require(in.at("order"));
            orderBy = orderBy(in).items();
            in.expect(")");
        }
        Expr filter = ExprSyntax.after(in, "filter", "(", "where");
        if (filter != null) {
            in.expect(")");
        }
        Part.Window over = over(in);
        in.ascend(DEPTH);
        return new Expr.Call(
                in.since(name.span().start()),
                name,
                syntax,
                arguments.values(),
                arguments.star(),
                arguments.distinct(),
                arguments.variadic(),
                orderBy,
                withinGroup,
                filter,
                over);
    }

    /** A call of a function in pg_catalog that was written with keywords, and has just been read. */
    static Expr.Call builtin(Tokens in, int start, String function, List<Expr> args) {
        return scalar(in.since(start), catalogName(Span.at(start), function), Expr.Call.Syntax.KEYWORDS, args);
    }

    static Expr.Call scalar(Span span, Name name, Expr.Call.Syntax syntax, List<Expr> args) {
        return new Expr.Call(span, name, syntax, List.copyOf(args), false, false, false, List.of(), false, null, null);
    }

    static Name catalogName(Span span, String name) {
        return new Name(span, List.of("pg_catalog", name));
    }

    static Clause<Part.SortKey> orderBy(Tokens in) {
        return in.listClause(key -> sortKey(key, ExprSyntax::expr), "order", "by");
    }

    static Part.SortKey sortKey(Tokens in, Function<Tokens, Expr> reader) {
        int start = in.start();
        Expr value = reader.apply(in);
        boolean descending = in.at("desc");
        String using = !in.acceptAny("asc", "desc") && in.accept("using")
                ? ExprSyntax.operatorName(in).name()
                : null;
        Part.SortKey.Nulls nulls = nulls(in);
        return new Part.SortKey(in.since(start), value, descending, using, nulls);
    }

    static Part.SortKey.Nulls nulls(Tokens in) {
        if (in.accept("nulls", "first")) {
            return Part.SortKey.Nulls.FIRST;
        }
        return in.accept("nulls", "last") ? Part.SortKey.Nulls.LAST : Part.SortKey.Nulls.DEFAULT;
    }

    private static Part.@Nullable Window over(Tokens in) {
        if (!in.at("over") || !(in.peek(1).is("(") || Keywords.isColumnName(in.peek(1)))) {
            return null;
        }
        in.next();
        if (in.at("(")) {
            return window(in, in.start(), null);
        }
        Token base = in.next();
        return new Part.Window(base.span(), null, base.text(), List.of(), List.of(), null, List.of());
    }

    static Part.Window namedWindow(Tokens in) {
        int start = in.start();
        String name = in.columnName();
        in.expect("as");
        return window(in, start, name);
    }

    private static Part.Window window(Tokens in, int start, @Nullable String name) {
        in.expect("(");
        boolean refers = Keywords.isColumnName(in.peek()) && !in.atAny("partition", "range", "rows", "groups");
        String base = refers ? in.columnName() : null;
        List<Expr> partitionBy =
                in.listClause(ExprSyntax::expr, "partition", "by").items();
        List<Part.SortKey> orderBy = orderBy(in).items();
        List<Expr> offsets = new ArrayList<>();
        Span frame = frame(in, offsets);
        in.expect(")");
        return new Part.Window(in.since(start), name, base, partitionBy, orderBy, frame, List.copyOf(offsets));
    }

    private static @Nullable Span frame(Tokens in, List<Expr> offsets) {
        int start = in.start();
        if (!in.acceptAny("range", "rows", "groups")) {
            return null;
        }
        if (in.accept("between")) {
            frameBound(in, offsets);
            in.expect("and");
        }
        frameBound(in, offsets);
        if (in.accept("exclude")) {
            in.require(in.acceptAny("group", "ties") || in.accept("current", "row") || in.accept("no", "others"));
        }
        return in.since(start);
    }

    private static void frameBound(Tokens in, List<Expr> offsets) {
        if (!in.accept("current", "row")
                && !in.accept("unbounded", "preceding")
                && !in.accept("unbounded", "following")) {
            offsets.add(ExprSyntax.expr(in));
            in.expectAny("preceding", "following");
        }
    }
}
