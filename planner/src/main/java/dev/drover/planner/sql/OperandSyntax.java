package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What operators apply to: constants, columns, calls, CASE, arrays, rows and whatever is in parentheses. */
final class OperandSyntax {
    private OperandSyntax() {}

    static Expr operand(Tokens in) {
        int start = in.start();
        return switch (in.peek().kind()) {
            case STRING, BITS, NUMBER -> in.literal();
            case PARAMETER -> {
                Token token = in.next();
                yield indirection(in, start, new Expr.Param(token.span(), Integer.parseInt(token.text())));
            }
            case PUNCTUATION -> parenthesized(in);
            case WORD, QUOTED_NAME -> {
                in.descend(CallSyntax.DEPTH);
                Expr expr = keywordForm(in);
                expr = expr != null ? expr : named(in);
                in.ascend(CallSyntax.DEPTH);
                yield expr;
            }
            case OPERATOR, END -> throw in.unexpected();
        };
    }

    private static Expr parenthesized(Tokens in) {
        int start = in.start();
        if (in.atQueryInParentheses()) {
            return indirection(in, start, subquery(in, start, Expr.Subquery.Kind.SCALAR));
        }
        in.expect("(");
        Expr first = ExprSyntax.expr(in);
        return in.accept(")") ? indirection(in, start, first) : restOfRow(in, start, first);
    }

    private static Expr restOfRow(Tokens in, int start, Expr first) {
        in.expect(",");
        List<Expr> fields = new ArrayList<>(List.of(first));
        in.descend(CallSyntax.DEPTH);
        fields.addAll(ExprSyntax.list(in));
        in.ascend(CallSyntax.DEPTH);
        in.expect(")");
        return new Expr.Row(in.since(start), List.copyOf(fields), false);
    }

    private static Expr subquery(Tokens in, int start, Expr.Subquery.Kind kind) {
        Query query = QuerySyntax.inParentheses(in);
        return new Expr.Subquery(in.since(start), kind, query);
    }

    private static @Nullable Expr keywordForm(Tokens in) {
        int start = in.start();
        if (in.accept("null")) {
            return new Expr.Null(in.since(start));
        }
        if (in.atAny("true", "false")) {
            Token word = in.next();
            return new Expr.Bool(word.span(), word.is("true"));
        }
        if (in.accept("case")) {
            return choice(in, start);
        }
        if (in.accept("array")) {
            return in.at("[") ? array(in, start) : subquery(in, start, Expr.Subquery.Kind.ARRAY);
        }
        if (in.at("exists", "(")) {
            in.next();
            return subquery(in, start, Expr.Subquery.Kind.EXISTS);
        }
        if (in.accept("row", "(")) {
            List<Expr> fields = in.at(")") ? List.of() : ExprSyntax.list(in);
            in.expect(")");
            return new Expr.Row(in.since(start), fields, true);
        }
        return TypeSyntax.atKeywordConstant(in) ? TypeSyntax.keywordConstant(in) : KeywordCallSyntax.call(in);
    }

    private static Expr choice(Tokens in, int start) {
        Expr operand = in.at("when") ? null : ExprSyntax.expr(in);
        List<Part.When> whens = new ArrayList<>();
        do {
            int whenStart = in.start();
            in.expect("when");
            Expr condition = ExprSyntax.expr(in);
            in.expect("then");
            Expr result = ExprSyntax.expr(in);
            whens.add(new Part.When(in.since(whenStart), condition, result));
        } while (in.at("when"));
        Expr otherwise = ExprSyntax.after(in, "else");
        in.expect("end");
        return new Expr.Case(in.since(start), operand, List.copyOf(whens), otherwise);
    }

    private static Expr array(Tokens in, int start) {
        in.descend(CallSyntax.DEPTH);
        in.expect("[");
        List<Expr> elements = List.of();
        if (in.at("[")) {
            elements = in.list(inner -> array(inner, inner.start()));
        } else if (!in.at("]")) {
            elements = ExprSyntax.list(in);
        }
        in.expect("]");
        in.ascend(CallSyntax.DEPTH);
        return new Expr.Array(in.since(start), elements);
    }

    /** A column, a call, or a constant after the name of its type. */
    private static Expr named(Tokens in) {
        int start = in.start();
        boolean column = Keywords.isColumnName(in.peek());
        boolean function = in.peek(1).is(".") ? column : Keywords.isFunctionName(in.peek());
        in.require(column || function);
        Name name = in.dottedName();
        if (function && in.atString()) {
            return typedConstant(in, new TypeName(name.span(), name, false, false));
        }
        if (function && in.at("(")) {
            Expr.Call call = CallSyntax.call(in, name);
            return in.atString() && !call.args().isEmpty()
                    ? typedConstant(in, new TypeName(call.span(), name, true, false))
                    : call;
        }
        in.require(column);
        if (in.accept(".", "*")) {
            return new Expr.Star(in.since(start), name.parts());
        }
        return indirection(in, start, new Expr.Column(name.span(), name.parts()));
    }

    static Expr typedConstant(Tokens in, TypeName type) {
        in.require(in.atString());
        Expr value = in.literal();
        return new Expr.Cast(in.since(type.span().start()), value, type, true);
    }

    /** Any fields and subscripts after a value. */
    static Expr indirection(Tokens in, int start, Expr value) {
        Expr result = value;
        while (in.atAny(".", "[")) {
            if (in.accept(".", "*")) {
                return new Expr.Field(in.since(start), result, null);
            }
            if (in.accept(".")) {
                String name = in.label();
                result = new Expr.Field(in.since(start), result, name);
            } else {
                result = subscript(in, start, result);
            }
        }
        return result;
    }

    private static Expr subscript(Tokens in, int start, Expr value) {
        in.descend(CallSyntax.DEPTH);
        in.expect("[");
        Expr first = in.at(":") ? null : ExprSyntax.expr(in);
        boolean slice = in.accept(":");
        Expr second = slice && !in.at("]") ? ExprSyntax.expr(in) : null;
        in.expect("]");
        in.ascend(CallSyntax.DEPTH);
        return new Expr.Subscript(in.since(start), value, slice, slice ? first : null, slice ? second : first);
    }
}
