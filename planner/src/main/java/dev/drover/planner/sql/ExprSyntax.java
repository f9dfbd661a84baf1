package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Operators, bound by PostgreSQL's precedence. */
final class ExprSyntax {
    private static final int NONE = 0;
    private static final int OR = 1;
    private static final int AND = 2;
    private static final int NOT = 3;
    private static final int IS = 4;
    private static final int COMPARISON = 5;
    private static final int LIKE = 6;
    private static final int OTHER = 7;
    private static final int SUM = 8;
    private static final int PRODUCT = 9;
    private static final int POWER = 10;
    private static final int AT = 11;
    private static final int COLLATE = 12;
    private static final int SIGN = 13;
    private static final int CAST = 14;

    private static final Set<String> NEGATABLE = Keywords.words("between in like ilike similar");
    private static final Set<String> QUANTIFIERS = Keywords.words("any some all");

    private final Tokens in;

    /** Set where a word could end the expression, as AND does in BETWEEN: only symbols and a few IS tests bind. */
    private final boolean restricted;

    private int openOperands;

    private ExprSyntax(Tokens in, boolean restricted) {
        this.in = in;
        this.restricted = restricted;
    }

    static Expr expr(Tokens in) {
        return new ExprSyntax(in, false).above(NONE);
    }

    static Expr restrictedExpr(Tokens in) {
        return new ExprSyntax(in, true).above(NONE);
    }

    static List<Expr> list(Tokens in) {
        return in.list(ExprSyntax::expr);
    }

    /** The expression after these keywords, if they come next. */
    static @Nullable Expr after(Tokens in, String... keywords) {
        return in.accept(keywords) ? expr(in) : null;
    }

    /** An operand and every operator after it that binds more tightly than {@code floor}. */
    private Expr above(int floor) {
        in.descend(1);
        openOperands++;
        int start = in.start();
        Expr left = prefixed();
        for (int level = level(); level > floor; level = level()) {
            left = infix(start, left, level);
        }
        openOperands--;
        in.ascend(1);
        return left;
    }

    /** Parentheses nest deepest, so their way takes little stack. */
    private Expr prefixed() {
        int start = in.start();
        Expr prefixed = withPrefix(start);
        if (prefixed != null) {
            return prefixed;
        }
        Expr operand = OperandSyntax.operand(in);
        return operand instanceof Expr.Row row && !restricted && in.accept("overlaps") ? overlaps(start, row) : operand;
    }

    private @Nullable Expr withPrefix(int start) {
        if (!restricted && in.accept("not")) {
            Expr value = above(NOT);
            return new Expr.Not(in.since(start), value);
        }
        if (!restricted && in.accept("default")) {
            return new Expr.Default(in.since(start));
        }
        if (in.peek().kind() == Token.Kind.OPERATOR || in.at("operator", "(")) {
            int level = level();
            in.require(level == SUM || level == OTHER);
            Name name = operatorName(in);
            Expr value = above(level == SUM ? SIGN : OTHER);
            return new Expr.Operator(in.since(start), name.schema(), name.name(), null, value);
        }
        return null;
    }

    private Expr overlaps(int start, Expr.Row left) {
        if (!(OperandSyntax.operand(in) instanceof Expr.Row right)) {
            throw in.unexpected();
        }
        List<Expr> args = new ArrayList<>(left.fields());
        args.addAll(right.fields());
        return CallSyntax.builtin(in, start, "overlaps", args);
    }

    /** How tightly the next token binds as an infix or postfix operator. */
    private int level() {
        return switch (in.keyword()) {
            case "::" -> CAST;
            case "^" -> POWER;
            case "*", "/", "%" -> PRODUCT;
            case "+", "-" -> SUM;
            case "<", ">", "=", "<=", ">=", "<>" -> COMPARISON;
            case "operator" -> in.peek(1).is("(") || openOperands > 1 ? OTHER : NONE;
            case "is" -> unlessLabel(IS);
            default -> in.peek().kind() == Token.Kind.OPERATOR ? OTHER : restricted ? NONE : wordLevel();
        };
    }

    private int wordLevel() {
        return switch (in.keyword()) {
            case "or" -> unlessLabel(OR);
            case "and" -> unlessLabel(AND);
            case "isnull", "notnull" -> IS;
            case "between", "in", "like", "ilike" -> unlessLabel(LIKE);
            case "similar" -> in.peek(1).is("to") ? LIKE : NONE;
            case "not" -> Keywords.isIn(NEGATABLE, in.peek(1)) ? LIKE : NONE;
            case "at" -> in.peek(1).is("time") || in.peek(1).is("local") ? AT : NONE;
            case "collate" -> unlessLabel(COLLATE);
            default -> NONE;
        };
    }

    /** {@code SELECT 1 and FROM t} names a column "and". */
    private int unlessLabel(int level) {
        return openOperands == 1 && SelectSyntax.endsTarget(in.peek(1)) ? NONE : level;
    }

    private Expr infix(int start, Expr left, int level) {
        return switch (level) {
            case OR, AND -> chain(start, left, level);
            case IS -> is(start, left);
            case LIKE -> predicate(start, left);
            case AT -> atTimeZone(start, left);
            case COLLATE -> {
                in.next();
                Name collation = in.qualifiedName();
                yield new Expr.Collate(in.since(start), left, collation);
            }
            case CAST -> {
                in.next();
                TypeName type = TypeSyntax.type(in);
                yield new Expr.Cast(in.since(start), left, type, false);
            }
            default -> binary(start, left, level);
        };
    }

    private Expr chain(int start, Expr first, int level) {
        List<Expr> operands = new ArrayList<>();
        operands.add(first);
        while (level() == level) {
            in.next();
            operands.add(above(level));
        }
        return level == AND
                ? new Expr.And(in.since(start), List.copyOf(operands))
                : new Expr.Or(in.since(start), List.copyOf(operands));
    }

    private Expr binary(int start, Expr left, int level) {
        Name name = operatorName(in);
        if (!restricted && Keywords.isIn(QUANTIFIERS, in.peek())) {
            return quantified(start, left, name.schema(), name.name());
        }
        Expr right = level == COMPARISON ? lastOperand(level) : above(level);
        return new Expr.Operator(in.since(start), name.schema(), name.name(), left, right);
    }

    /** The right side of an operator that doesn't associate: {@code a < b < c} is an error. */
    private Expr lastOperand(int level) {
        Expr operand = above(level);
        in.require(level() != level);
        return operand;
    }

    static Name operatorName(Tokens in) {
        int start = in.start();
        boolean spelledOut = in.accept("operator", "(");
        List<String> parts = new ArrayList<>();
        while (spelledOut && in.peek().isName()) {
            parts.add(in.columnName());
            in.expect(".");
        }
        in.require(in.peek().kind() == Token.Kind.OPERATOR);
        parts.add(in.next().text());
        if (spelledOut) {
            in.expect(")");
        }
        return new Name(in.since(start), parts);
    }

    private Expr quantified(int start, Expr left, @Nullable String schema, String operator) {
        boolean all = in.next().is("all");
        if (in.atQueryInParentheses()) {
            Query query = QuerySyntax.inParentheses(in);
            return new Expr.AnyQuery(in.since(start), left, schema, operator, all, query);
        }
        in.descend(CallSyntax.DEPTH);
        Expr array = in.inParentheses(ExprSyntax::expr);
        in.ascend(CallSyntax.DEPTH);
        return new Expr.AnyArray(in.since(start), left, schema, operator, all, array);
    }

    private Expr is(int start, Expr value) {
        Token word = in.next();
        if (!word.is("is")) {
            return new Expr.Is(in.since(start), value, word.is("notnull"), Expr.Is.Test.NULL);
        }
        boolean negated = in.accept("not");
        if (in.accept("distinct")) {
            in.expect("from");
            Expr right = lastOperand(IS);
            return new Expr.DistinctFrom(in.since(start), value, negated, right);
        }
        in.require(!restricted || in.at("document"));
        if (in.acceptAny("nfc", "nfd", "nfkc", "nfkd")) {
            in.require(in.at("normalized"));
        }
        String test = in.expectAny("null", "true", "false", "unknown", "document", "normalized", "json");
        if (test.equals("json")) {
            in.acceptAny("value", "array", "object", "scalar");
            JsonSyntax.uniqueKeys(in);
        }
        return new Expr.Is(in.since(start), value, negated, Expr.Is.Test.valueOf(test.toUpperCase(Locale.ROOT)));
    }

    private Expr predicate(int start, Expr value) {
        boolean negated = in.accept("not");
        if (in.accept("between")) {
            boolean symmetric = in.at("symmetric");
            in.acceptAny("symmetric", "asymmetric");
            Expr low = restrictedExpr(in);
            in.expect("and");
            Expr high = lastOperand(LIKE);
            return new Expr.Between(in.since(start), value, negated, symmetric, low, high);
        }
        return in.accept("in") ? membership(start, value, negated) : like(start, value, negated);
    }

    private Expr membership(int start, Expr value, boolean negated) {
        if (in.atQueryInParentheses()) {
            Query query = QuerySyntax.inParentheses(in);
            return new Expr.InQuery(in.since(start), value, negated, query);
        }
        in.descend(CallSyntax.DEPTH);
        List<Expr> items = in.listInParentheses(ExprSyntax::expr);
        in.ascend(CallSyntax.DEPTH);
        return new Expr.InList(in.since(start), value, negated, items);
    }

    private Expr like(int start, Expr value, boolean negated) {
        Expr.Like.Kind kind = Expr.Like.Kind.valueOf(in.next().text().toUpperCase(Locale.ROOT));
        if (kind == Expr.Like.Kind.SIMILAR) {
            in.expect("to");
        } else if (Keywords.isIn(QUANTIFIERS, in.peek())) {
            return quantified(start, value, null, (negated ? "!~~" : "~~") + (kind == Expr.Like.Kind.ILIKE ? "*" : ""));
        }
        Expr pattern = lastOperand(LIKE);
        Expr escape = in.accept("escape") ? lastOperand(LIKE) : null;
        return new Expr.Like(in.since(start), value, negated, kind, pattern, escape);
    }

    private Expr atTimeZone(int start, Expr value) {
        if (in.accept("at", "local")) {
            return CallSyntax.builtin(in, start, "timezone", List.of(value));
        }
        in.expect("at", "time", "zone");
        return CallSyntax.builtin(in, start, "timezone", List.of(above(AT), value));
    }
}
