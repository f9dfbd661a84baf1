package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The functions that SQL spells with keywords: CAST, EXTRACT, TRIM, CURRENT_DATE and their like. */
final class KeywordCallSyntax {
    private static final Set<String> CLOCKS = Keywords.words("current_time current_timestamp localtime localtimestamp");
    private static final Set<String> VALUES =
            Keywords.words("current_date current_role current_user session_user system_user user current_catalog");

    private KeywordCallSyntax() {}

    /** Null, with nothing read, if no such function comes next. */
    static @Nullable Expr call(Tokens in) {
        int start = in.start();
        String keyword = in.keyword();
        boolean parenthesis = in.peek(1).is("(");
        boolean schema =
                keyword.equals("current_schema") && !parenthesis && in.peek(1).kind() != Token.Kind.STRING;
        if (schema || CLOCKS.contains(keyword) || VALUES.contains(keyword)) {
            in.next();
            if (parenthesis && CLOCKS.contains(keyword)) {
                in.inParentheses(Tokens::integer);
            }
            return new Expr.ValueFunction(in.since(start), keyword);
        }
        if (in.accept("collation", "for")) {
            return CallSyntax.builtin(in, start, "pg_collation_for", List.of(in.inParentheses(ExprSyntax::expr)));
        }
        if (!parenthesis) {
            return null;
        }
        return switch (keyword) {
            case "cast", "treat" -> cast(in);
            case "coalesce", "greatest", "least", "grouping" -> special(in, ExprSyntax::list);
            case "nullif" -> special(in, KeywordCallSyntax::pair);
            case "merge_action" -> special(in, empty -> List.of());
            case "extract" -> builtin(in, KeywordCallSyntax::extract);
            case "normalize" -> builtin(in, KeywordCallSyntax::normalize);
            case "position" -> builtin(in, KeywordCallSyntax::position);
            case "overlay", "substring" -> stringFunction(in);
            case "trim" -> trim(in);
            default -> keyword.startsWith("xml") ? XmlSyntax.call(in) : JsonSyntax.call(in);
        };
    }

    /** The current keyword, then the arguments in parentheses. */
    static Expr special(Tokens in, Function<Tokens, List<Expr>> arguments) {
        Token keyword = in.next();
        List<Expr> args = in.inParentheses(arguments);
        return new Expr.Special(in.since(keyword.start()), keyword.text(), List.copyOf(args));
    }

    static Expr builtin(Tokens in, Function<Tokens, List<Expr>> arguments) {
        Token keyword = in.next();
        return CallSyntax.builtin(in, keyword.start(), keyword.text(), in.inParentheses(arguments));
    }

    private static Expr cast(Tokens in) {
        Token keyword = in.next();
        in.expect("(");
        Expr value = ExprSyntax.expr(in);
        in.expect("as");
        TypeName type = TypeSyntax.type(in);
        in.expect(")");
        return keyword.is("cast")
                ? new Expr.Cast(in.since(keyword.start()), value, type, false)
                : CallSyntax.builtin(in, keyword.start(), type.name().name(), List.of(value));
    }

    private static List<Expr> pair(Tokens in) {
        Expr first = ExprSyntax.expr(in);
        in.expect(",");
        return List.of(first, ExprSyntax.expr(in));
    }

    private static List<Expr> extract(Tokens in) {
        int start = in.start();
        String field = in.wordOrString();
        Expr word = new Expr.Word(in.since(start), field);
        in.expect("from");
        return List.of(word, ExprSyntax.expr(in));
    }

    private static List<Expr> normalize(Tokens in) {
        Expr value = ExprSyntax.expr(in);
        if (!in.accept(",")) {
            return List.of(value);
        }
        Span span = in.peek().span();
        return List.of(value, new Expr.Word(span, in.expectAny("nfc", "nfd", "nfkc", "nfkd")));
    }

    private static List<Expr> position(Tokens in) {
        Expr sought = ExprSyntax.restrictedExpr(in);
        in.expect("in");
        return List.of(ExprSyntax.restrictedExpr(in), sought);
    }

    /** With commas, OVERLAY and SUBSTRING are ordinary calls that follow the search path. */
    private static Expr stringFunction(Tokens in) {
        Token keyword = in.next();
        in.expect("(");
        List<Expr> args = new ArrayList<>(in.at(")") ? List.of() : in.list(CallSyntax::argument));
        if (args.size() != 1 || in.at(")")) {
            in.expect(")");
            return plainCall(in, keyword, args);
        }
        if (keyword.is("overlay")) {
            args.add(required(in, "placing"));
            args.add(required(in, "from"));
            addAfter(in, args, "for");
        } else if (in.at("similar")) {
            args.add(required(in, "similar"));
            args.add(required(in, "escape"));
        } else if (in.at("from")) {
            args.add(required(in, "from"));
            addAfter(in, args, "for");
        } else {
            Expr length = required(in, "for");
            addAfter(in, args, "from");
            args.add(length);
        }
        in.expect(")");
        return CallSyntax.builtin(in, keyword.start(), keyword.text(), args);
    }

    static Expr plainCall(Tokens in, Token keyword, List<Expr> args) {
        Name name = new Name(keyword.span(), List.of(keyword.text()));
        return CallSyntax.scalar(in.since(keyword.start()), name, Expr.Call.Syntax.PLAIN, args);
    }

    private static Expr required(Tokens in, String keyword) {
        in.expect(keyword);
        return ExprSyntax.expr(in);
    }

    static void addAfter(Tokens in, List<Expr> args, String keyword) {
        if (in.accept(keyword)) {
            args.add(ExprSyntax.expr(in));
        }
    }

    private static Expr trim(Tokens in) {
        int start = in.start();
        in.expect("trim", "(");
        String function = in.at("leading") ? "ltrim" : in.at("trailing") ? "rtrim" : "btrim";
        in.acceptAny("leading", "trailing", "both");
        List<Expr> args = new ArrayList<>(in.at("from") ? List.of() : ExprSyntax.list(in));
        if (args.size() <= 1 && in.accept("from")) {
            args.addAll(0, ExprSyntax.list(in));
        }
        in.expect(")");
        return CallSyntax.builtin(in, start, function, args);
    }
}
