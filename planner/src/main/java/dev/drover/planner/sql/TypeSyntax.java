package dev.drover.planner.sql;

import java.util.List;
import java.util.Set;

/** Type names, and the constants that begin with one of SQL's own. */
final class TypeSyntax {
    private static final Set<String> KEYWORDS = Keywords.words("""
            bigint bit boolean char character dec decimal float int integer interval json national nchar numeric real
            smallint time timestamp varchar""");
    private static final List<String> DAY_FIELDS = List.of("day", "hour", "minute", "second");
    private static final int FLOAT4_BITS = 24;

    private final Tokens in;
    private final int start;
    private boolean modified;

    private TypeSyntax(Tokens in) {
        this.in = in;
        start = in.start();
    }

    static TypeName type(Tokens in) {
        return new TypeSyntax(in).fullType();
    }

    private TypeName fullType() {
        in.accept("setof");
        Name name;
        if (Keywords.isIn(KEYWORDS, in.peek()) || in.at("double", "precision")) {
            String builtin = builtin();
            if (builtin.equals("interval") && !modified) {
                modified = intervalFields(in);
            }
            modified |= builtin.equals("bpchar") || builtin.equals("bit");
            name = CallSyntax.catalogName(in.since(start), builtin);
        } else {
            in.require(Keywords.isFunctionName(in.peek()));
            name = in.dottedName();
            modifiers();
        }
        boolean array = arrayBounds();
        return new TypeName(in.since(start), name, modified, array);
    }

    /** Whether a keyword that could also be a column begins a constant here, as in {@code time '12:00'}. */
    static boolean atKeywordConstant(Tokens in) {
        if (in.at("double", "precision") || atNationalString(in)) {
            return true;
        }
        if (!Keywords.isIn(KEYWORDS, in.peek())) {
            return false;
        }
        Token second = in.peek(1);
        return second.kind() == Token.Kind.STRING
                || (second.is("(") && !in.at("json"))
                || second.is("varying")
                || (in.at("national") && (second.is("character") || second.is("char")))
                || ((second.is("with") || second.is("without")) && in.peek(2).is("time"));
    }

    private static boolean atNationalString(Tokens in) {
        return in.at("n") && in.source().text().startsWith("'", in.peek().end());
    }

    static Expr keywordConstant(Tokens in) {
        TypeSyntax syntax = new TypeSyntax(in);
        String builtin = in.accept("n") ? "bpchar" : syntax.builtin();
        Span span = in.since(syntax.start);
        in.require(in.atString());
        Expr value = in.literal();
        boolean modified = syntax.modified || (builtin.equals("interval") && intervalFields(in));
        TypeName type = new TypeName(span, CallSyntax.catalogName(span, builtin), modified, false);
        return new Expr.Cast(in.since(syntax.start), value, type, true);
    }

    private String builtin() {
        String keyword = in.next().text();
        return switch (keyword) {
            case "smallint" -> "int2";
            case "int", "integer" -> "int4";
            case "bigint" -> "int8";
            case "real" -> "float4";
            case "boolean" -> "bool";
            case "json" -> "json";
            case "float" -> in.at("(") && in.inParentheses(Tokens::integer) <= FLOAT4_BITS ? "float4" : "float8";
            case "double" -> {
                in.expect("precision");
                yield "float8";
            }
            case "dec", "decimal", "numeric" -> {
                modifiers();
                yield "numeric";
            }
            case "bit" -> {
                boolean varying = in.accept("varying");
                modifiers();
                yield varying ? "varbit" : "bit";
            }
            case "time", "timestamp" -> {
                length();
                yield in.accept("without", "time", "zone") || !in.accept("with", "time", "zone")
                        ? keyword
                        : keyword + "tz";
            }
            case "interval" -> {
                length();
                yield "interval";
            }
            default -> character(keyword);
        };
    }

    private String character(String keyword) {
        if (keyword.equals("national")) {
            in.expectAny("character", "char");
        }
        boolean varying = keyword.equals("varchar") || in.accept("varying");
        length();
        return varying ? "varchar" : "bpchar";
    }

    private void length() {
        if (in.at("(")) {
            in.inParentheses(Tokens::integer);
            modified = true;
        }
    }

    private void modifiers() {
        if (in.at("(")) {
            in.descend(2 * CallSyntax.DEPTH);
            in.listInParentheses(ExprSyntax::expr);
            in.ascend(2 * CallSyntax.DEPTH);
            modified = true;
        }
    }

    private static boolean intervalFields(Tokens in) {
        if (in.accept("year", "to", "month") || in.acceptAny("year", "month")) {
            return true;
        }
        int first = DAY_FIELDS.indexOf(in.keyword());
        if (first < 0) {
            return false;
        }
        Token last = in.next();
        if (in.accept("to")) {
            in.require(DAY_FIELDS.indexOf(in.keyword()) > first);
            last = in.next();
        }
        if (last.is("second") && in.at("(")) {
            in.inParentheses(Tokens::integer);
        }
        return true;
    }

    private boolean arrayBounds() {
        if (in.accept("array")) {
            if (in.accept("[")) {
                in.integer();
                in.expect("]");
            }
            return true;
        }
        boolean array = in.at("[");
        while (in.accept("[")) {
            if (!in.at("]")) {
                in.integer();
            }
            in.expect("]");
        }
        return array;
    }
}
