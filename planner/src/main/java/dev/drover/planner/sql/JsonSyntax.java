package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The SQL/JSON functions and JSON_TABLE. */
final class JsonSyntax {
    private JsonSyntax() {}

    /** Null, with nothing read, if the word before the parenthesis is none of them. */
    static @Nullable Expr call(Tokens in) {
        String keyword = in.keyword();
        return switch (keyword) {
            case "json" -> KeywordCallSyntax.special(in, JsonSyntax::parse);
            case "json_scalar" -> KeywordCallSyntax.special(in, scalar -> List.of(ExprSyntax.expr(scalar)));
            case "json_serialize" -> KeywordCallSyntax.special(in, JsonSyntax::serialize);
            case "json_query", "json_exists", "json_value" ->
                KeywordCallSyntax.special(in, arguments -> pathFunction(arguments, keyword));
            case "json_object" -> object(in);
            case "json_array" -> array(in);
            case "json_objectagg", "json_arrayagg" -> aggregate(in);
            default -> null;
        };
    }

    private static List<Expr> parse(Tokens in) {
        Expr value = value(in);
        uniqueKeys(in);
        return List.of(value);
    }

    private static List<Expr> serialize(Tokens in) {
        Expr value = value(in);
        returning(in);
        return List.of(value);
    }

    private static List<Expr> pathFunction(Tokens in, String keyword) {
        List<Expr> args = new ArrayList<>(List.of(value(in)));
        in.expect(",");
        args.add(ExprSyntax.expr(in));
        passing(in, args);
        if (!keyword.equals("json_exists")) {
            returning(in);
        }
        if (keyword.equals("json_query")) {
            wrapperAndQuotes(in);
        }
        behaviours(in, args);
        return args;
    }

    private static Expr object(Tokens in) {
        Token keyword = in.next();
        in.expect("(");
        List<Expr> args = new ArrayList<>();
        if (!in.atAny(")", "returning")) {
            args.addAll(in.list(CallSyntax::argument));
            if (in.accept(")")) {
                return CallSyntax.builtin(in, keyword.start(), "json_object", args);
            }
            in.require(args.size() == 1);
            args.add(memberValue(in));
            while (in.accept(",")) {
                args.add(ExprSyntax.expr(in));
                args.add(memberValue(in));
            }
            onNull(in);
            uniqueKeys(in);
        }
        return constructed(in, keyword, args);
    }

    private static Expr memberValue(Tokens in) {
        in.expectAny(":", "value");
        return value(in);
    }

    private static Expr array(Tokens in) {
        Token keyword = in.next();
        boolean ofQuery = in.atQueryInParentheses() && !in.atQueryInTwoParentheses();
        in.expect("(");
        List<Expr> args = List.of();
        if (ofQuery) {
            Query query = QuerySyntax.query(in);
            format(in);
            args = List.of(new Expr.Subquery(query.span(), Expr.Subquery.Kind.ARRAY, query));
        } else if (!in.atAny(")", "returning")) {
            args = in.list(JsonSyntax::value);
            onNull(in);
        }
        return constructed(in, keyword, args);
    }

    private static Expr constructed(Tokens in, Token keyword, List<Expr> args) {
        returning(in);
        in.expect(")");
        return new Expr.Special(in.since(keyword.start()), keyword.text(), List.copyOf(args));
    }

    private static Expr aggregate(Tokens in) {
        Token keyword = in.next();
        boolean object = keyword.is("json_objectagg");
        in.expect("(");
        List<Expr> args = object ? List.of(ExprSyntax.expr(in), memberValue(in)) : List.of(value(in));
        List<Part.SortKey> orderBy = object ? List.of() : CallSyntax.orderBy(in).items();
        onNull(in);
        if (object) {
            uniqueKeys(in);
        }
        returning(in);
        in.expect(")");
        return CallSyntax.finish(
                in,
                CallSyntax.catalogName(keyword.span(), object ? "json_object_agg" : "json_agg"),
                Expr.Call.Syntax.JSON_AGGREGATE,
                new CallSyntax.Arguments(args, false, false, false, orderBy));
    }

    private static Expr value(Tokens in) {
        in.descend(CallSyntax.DEPTH);
        Expr value = ExprSyntax.expr(in);
        in.ascend(CallSyntax.DEPTH);
        format(in);
        return value;
    }

    private static void format(Tokens in) {
        if (in.accept("format", "json") && in.accept("encoding")) {
            in.columnName();
        }
    }

    private static void returning(Tokens in) {
        if (in.accept("returning")) {
            TypeSyntax.type(in);
            format(in);
        }
    }

    private static void onNull(Tokens in) {
        if (in.acceptAny("null", "absent")) {
            in.expect("on", "null");
        }
    }

    static void uniqueKeys(Tokens in) {
        if (in.accept("with", "unique") || in.accept("without", "unique")) {
            in.accept("keys");
        }
    }

    private static void passing(Tokens in, List<Expr> args) {
        if (in.accept("passing")) {
            do {
                args.add(value(in));
                in.expect("as");
                in.label();
            } while (in.accept(","));
        }
    }

    private static void wrapperAndQuotes(Tokens in) {
        boolean with = in.at("with");
        if (in.acceptAny("with", "without")) {
            if (with) {
                in.acceptAny("conditional", "unconditional");
            }
            in.accept("array");
            in.expect("wrapper");
        }
        if (in.acceptAny("keep", "omit")) {
            in.expect("quotes");
            in.accept("on", "scalar", "string");
        }
    }

    /** ON EMPTY, ON ERROR, or both in that order. */
    private static void behaviours(Tokens in, List<Expr> args) {
        if (behaviour(in, args) && in.expectAny("empty", "error").equals("empty") && behaviour(in, args)) {
            in.expect("error");
        }
    }

    private static boolean behaviour(Tokens in, List<Expr> args) {
        if (in.accept("default")) {
            args.add(ExprSyntax.expr(in));
        } else if (in.accept("empty")) {
            in.acceptAny("array", "object");
        } else if (!in.acceptAny("error", "null", "true", "false", "unknown")) {
            return false;
        }
        in.expect("on");
        return true;
    }

    /** Reads what is between JSON_TABLE's parentheses, adding its expressions and its columns to the lists. */
    static void table(Tokens in, List<Expr> args, List<String> columns) {
        args.add(value(in));
        in.expect(",");
        args.add(ExprSyntax.expr(in));
        pathName(in);
        passing(in, args);
        tableColumns(in, args, columns);
        behaviours(in, args);
    }

    private static void pathName(Tokens in) {
        if (in.accept("as")) {
            in.columnName();
        }
    }

    /** PostgreSQL puts each level's own columns before those of its nested paths. */
    private static void tableColumns(Tokens in, List<Expr> args, List<String> columns) {
        in.descend(CallSyntax.DEPTH);
        in.expect("columns", "(");
        List<String> nested = new ArrayList<>();
        do {
            if (in.at("nested", "path") || (in.at("nested") && in.peek(1).kind() == Token.Kind.STRING)) {
                in.next();
                in.accept("path");
                in.string();
                pathName(in);
                tableColumns(in, args, nested);
            } else {
                columns.add(in.columnName());
                columnDefinition(in, args);
            }
        } while (in.accept(","));
        in.expect(")");
        columns.addAll(nested);
        in.ascend(CallSyntax.DEPTH);
    }

    private static void columnDefinition(Tokens in, List<Expr> args) {
        if (in.accept("for", "ordinality")) {
            return;
        }
        TypeSyntax.type(in);
        if (!in.accept("exists")) {
            format(in);
        }
        if (in.accept("path")) {
            in.string();
        }
        wrapperAndQuotes(in);
        behaviours(in, args);
    }
}
