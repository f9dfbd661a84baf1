package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;

/** EXPLAIN, TRUNCATE, LOCK, CALL, DO, and the statements that store a query's result. */
final class UtilitySyntax {
    private static final List<String> LOCK_MODES = List.of(
            "access share",
            "access exclusive",
            "row share",
            "row exclusive",
            "share update exclusive",
            "share row exclusive",
            "share",
            "exclusive");

    private UtilitySyntax() {}

    static Utility statement(Tokens in) {
        Span span = new Span(in.start(), in.source().body().end());
        return switch (in.next().text()) {
            case "explain" -> new Utility.Explain(span, explainOptions(in), explained(in));
            case "truncate" -> truncate(in, span);
            case "lock" -> new Utility.Lock(span, tables(in), lockMode(in), in.accept("nowait"));
            case "call" -> {
                in.require(Keywords.isNonReserved(in.peek()));
                yield new Utility.Call(span, CallSyntax.call(in, in.dottedName()));
            }
            case "do" -> block(in, span);
            default -> {
                in.expect("materialized", "view");
                boolean concurrently = in.accept("concurrently");
                yield new Utility.Refresh(span, in.qualifiedName(), concurrently, withNoData(in));
            }
        };
    }

    private static List<Utility.Option> explainOptions(Tokens in) {
        if (in.at("(") && !in.atQueryInParentheses()) {
            return in.listInParentheses(UtilitySyntax::option);
        }
        List<Utility.Option> options = new ArrayList<>();
        if (in.atAny("analyze", "analyse")) {
            options.add(new Utility.Option(in.next().span(), "analyze", List.of()));
        }
        if (in.at("verbose")) {
            options.add(new Utility.Option(in.next().span(), "verbose", List.of()));
        }
        return List.copyOf(options);
    }

    /** An option of EXPLAIN, REINDEX, CLUSTER or a subscription. */
    static Utility.Option option(Tokens in) {
        int start = in.start();
        String name = in.acceptAny("analyze", "analyse") ? "analyze" : in.label();
        in.accept("=");
        List<String> values = in.atAny(",", ")") ? List.of() : List.of(in.optionValue());
        return new Utility.Option(in.since(start), name, values);
    }

    private static Statement explained(Tokens in) {
        return switch (in.keyword()) {
            case "declare", "execute" -> CommandSyntax.statement(in);
            case "refresh" -> statement(in);
            case "create" -> createAs(in);
            default -> DmlSyntax.queryOrDml(in);
        };
    }

    private static List<FromItem.Table> tables(Tokens in) {
        in.accept("table");
        return in.list(FromSyntax::relation);
    }

    private static Utility truncate(Tokens in, Span span) {
        List<FromItem.Table> tables = tables(in);
        boolean restart = in.at("restart");
        if (in.acceptAny("restart", "continue")) {
            in.expect("identity");
        }
        boolean cascade = in.at("cascade");
        in.acceptAny("cascade", "restrict");
        return new Utility.Truncate(span, tables, restart, cascade);
    }

    private static String lockMode(Tokens in) {
        if (!in.accept("in")) {
            return "access exclusive";
        }
        for (String mode : LOCK_MODES) {
            if (in.accept(mode.split(" ", -1))) {
                in.expect("mode");
                return mode;
            }
        }
        throw in.unexpected();
    }

    private static Utility block(Tokens in, Span span) {
        String language = in.accept("language") ? in.wordOrString() : null;
        String body = in.string();
        if (language == null) {
            language = in.accept("language") ? in.wordOrString() : "plpgsql";
        }
        return new Utility.Do(span, language, body);
    }

    /** No other CREATE TABLE has an AS outside parentheses. */
    static boolean atCreateAs(Tokens in) {
        if (!in.at("create")) {
            return false;
        }
        int ahead = 1;
        while (Keywords.isIn(DdlSyntax.PERSISTENCE, in.peek(ahead))) {
            ahead++;
        }
        if (!in.peek(ahead).is("table")) {
            return in.peek(ahead).is("materialized");
        }
        int depth = 0;
        for (Token token = in.peek(ahead); token.kind() != Token.Kind.END; token = in.peek(++ahead)) {
            depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            if (depth == 0 && token.is("as") && !in.peek(ahead - 1).is(".")) {
                return true;
            }
        }
        return false;
    }

    static Utility createAs(Tokens in) {
        int start = in.next().start();
        boolean temporary = DdlSyntax.persistence(in);
        boolean view = in.accept("materialized");
        in.expect(view ? "view" : "table");
        boolean ifNotExists = in.accept("if", "not", "exists");
        Name target = in.qualifiedName();
        List<String> columns = in.optionalColumnNames();
        while (!in.accept("as")) {
            in.next();
        }
        Statement query = !view && in.at("execute") ? CommandSyntax.statement(in) : QuerySyntax.query(in);
        boolean withNoData = withNoData(in);
        temporary |= DdlSyntax.isTemporary(target);
        return new Utility.CreateAs(in.since(start), view, target, columns, temporary, ifNotExists, query, withNoData);
    }

    private static boolean withNoData(Tokens in) {
        if (!in.accept("with")) {
            return false;
        }
        boolean no = in.accept("no");
        in.expect("data");
        return no;
    }
}
