package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** One SELECT, from its select list to its WINDOW clause. */
final class SelectSyntax {
    private static final Set<String> AFTER_TARGETS = Keywords.words(
            "from into where group having window order limit offset fetch for union intersect except on returning with");

    private SelectSyntax() {}

    static Query.Select select(Tokens in) {
        int start = in.start();
        in.expect("select");
        Clause<Expr> distinct = distinct(in);
        Clause<Part.Target> targets = !distinct.isPresent() && endsTarget(in.peek())
                ? Clause.absent(in.end())
                : in.listClause(SelectSyntax::target);
        Query.Into into = in.at("into") ? into(in) : null;
        Clause<FromItem> from = in.listClause(FromSyntax::item, "from");
        Clause<Expr> where = in.itemClause(ExprSyntax::expr, "where");
        boolean groupByDistinct = in.at("group", "by", "distinct");
        Clause<Expr> groupBy = groupByDistinct || in.at("group", "by", "all")
                ? in.listClause(
                        SelectSyntax::groupKey, "group", "by", in.peek(2).text())
                : in.listClause(SelectSyntax::groupKey, "group", "by");
        Clause<Expr> having = in.itemClause(ExprSyntax::expr, "having");
        Clause<Part.Window> windows = in.listClause(CallSyntax::namedWindow, "window");
        return new Query.Select(
                in.since(start), distinct, targets, into, from, where, groupBy, groupByDistinct, having, windows);
    }

    private static Clause<Expr> distinct(Tokens in) {
        int start = in.start();
        if (in.accept("all") || !in.accept("distinct")) {
            return Clause.absent(in.end());
        }
        return in.accept("on")
                ? in.parenthesesClause(start, SelectSyntax::keyOrOrdinal)
                : in.clause(start, in.end(), List.of());
    }

    static boolean endsTarget(Token token) {
        return token.kind() == Token.Kind.END || token.is(",") || token.is(")") || Keywords.isIn(AFTER_TARGETS, token);
    }

    static Part.Target target(Tokens in) {
        int start = in.start();
        if (in.accept("*")) {
            return new Part.Target(in.since(start), new Expr.Star(in.since(start), List.of()), null);
        }
        Expr value = ExprSyntax.expr(in);
        String alias = in.accept("as") || Keywords.isBareLabel(in.peek()) ? in.label() : null;
        return new Part.Target(in.since(start), value, alias);
    }

    private static Query.Into into(Tokens in) {
        int start = in.next().start();
        boolean prefixed = in.peek(1).is("table") || Keywords.isColumnName(in.peek(1));
        boolean temporary = prefixed && DdlSyntax.persistence(in);
        in.accept("table");
        Name table = in.qualifiedName();
        return new Query.Into(in.since(start), table, temporary || DdlSyntax.isTemporary(table));
    }

    static Expr keyOrOrdinal(Tokens in) {
        return ordinal(in.source(), ExprSyntax.expr(in));
    }

    private static Expr ordinal(Source source, Expr key) {
        Expr number = key;
        int sign = 1;
        // PostgreSQL folds minus signs into the constant before it looks for a position.
        while (number instanceof Expr.Operator minus
                && minus.left() == null
                && source.text().charAt(minus.span().start()) == '-'
                && minus.name().equals("-")) {
            number = minus.right();
            sign = -sign;
        }
        return number instanceof Expr.Literal literal && literal.kind() == LiteralKind.INT4
                ? new Expr.Ordinal(key.span(), sign * (int) source.literalLong(literal.index()))
                : key;
    }

    private static Expr groupKey(Tokens in) {
        int start = in.start();
        if (in.accept("(", ")")) {
            return new Expr.GroupingSet(in.since(start), Expr.GroupingSet.Kind.EMPTY, List.of());
        }
        if (in.accept("grouping", "sets")) {
            in.descend(CallSyntax.DEPTH);
            List<Expr> items = in.listInParentheses(SelectSyntax::groupKey);
            in.ascend(CallSyntax.DEPTH);
            return new Expr.GroupingSet(in.since(start), Expr.GroupingSet.Kind.SETS, items);
        }
        if (in.at("rollup", "(") || in.at("cube", "(")) {
            Expr.GroupingSet.Kind kind =
                    in.next().is("cube") ? Expr.GroupingSet.Kind.CUBE : Expr.GroupingSet.Kind.ROLLUP;
            List<Expr> items = in.listInParentheses(key -> groupOrdinals(key.source(), ExprSyntax.expr(key)));
            return new Expr.GroupingSet(in.since(start), kind, items);
        }
        return groupOrdinals(in.source(), ExprSyntax.expr(in));
    }

    /** {@code GROUP BY (1, 2)} is a list of keys, so its numbers are positions too. */
    private static Expr groupOrdinals(Source source, Expr key) {
        if (!(key instanceof Expr.Row row) || row.explicit()) {
            return ordinal(source, key);
        }
        List<Expr> fields = new ArrayList<>();
        for (Expr field : row.fields()) {
            fields.add(groupOrdinals(source, field));
        }
        return new Expr.Row(row.span(), List.copyOf(fields), false);
    }
}
