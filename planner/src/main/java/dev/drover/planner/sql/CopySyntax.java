package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;

/** COPY, with options in parentheses or in the older syntax without them. */
final class CopySyntax {
    private CopySyntax() {}

    static Utility copy(Tokens in) {
        in.expect("copy");
        List<Utility.Option> options = new ArrayList<>();
        Statement query = in.at("(") ? in.inParentheses(DmlSyntax::queryOrDml) : null;
        if (query == null && in.at("binary")) {
            options.add(oldOption(in));
        }
        FromItem.Table table = query == null ? FromSyntax.plainRelation(in) : null;
        Clause<Part.ColumnTarget> columns = query == null ? DmlSyntax.columnTargets(in) : Clause.absent(in.end());
        boolean from = query == null && in.at("from");
        in.expect(from ? "from" : "to");
        int endpointStart = in.start();
        Utility.Copy.Endpoint endpoint = endpoint(in);
        Span endpointSpan = in.since(endpointStart);
        int delimiterStart = in.start();
        if (query == null && (in.accept("using", "delimiters") || in.accept("delimiters"))) {
            List<String> delimiter = List.of(in.string());
            options.add(new Utility.Option(in.since(delimiterStart), "delimiter", delimiter));
        }
        in.accept("with");
        if (in.at("(")) {
            options.addAll(in.listInParentheses(CopySyntax::option));
        } else {
            while (!in.atEnd() && !in.at("where")) {
                options.add(oldOption(in));
            }
        }
        Clause<Expr> where = from ? in.itemClause(ExprSyntax::expr, "where") : Clause.absent(in.end());
        return new Utility.Copy(
                in.source().body(), table, columns, query, from, endpoint, endpointSpan, List.copyOf(options), where);
    }

    private static Utility.Copy.Endpoint endpoint(Tokens in) {
        if (in.acceptAny("stdin", "stdout")) {
            return Utility.Copy.Endpoint.CLIENT;
        }
        boolean program = in.accept("program");
        in.string();
        return program ? Utility.Copy.Endpoint.PROGRAM : Utility.Copy.Endpoint.FILE;
    }

    private static Utility.Option option(Tokens in) {
        int start = in.start();
        String name = in.label();
        List<String> values = List.of();
        if (in.at("(")) {
            values = in.listInParentheses(Tokens::optionValue);
        } else if (!in.atAny(",", ")")) {
            values = List.of(in.atAny("*", "default") ? in.next().text() : in.optionValue());
        }
        return new Utility.Option(in.since(start), name, values);
    }

    private static Utility.Option oldOption(Tokens in) {
        int start = in.start();
        String name = in.expectAny(
                "binary", "csv", "freeze", "header", "delimiter", "null", "quote", "escape", "encoding", "force");
        List<String> values = List.of();
        switch (name) {
            case "binary", "csv" -> {
                values = List.of(name);
                name = "format";
            }
            case "force" -> {
                name = in.accept("not", "null") ? "force_not_null" : "force_" + in.expectAny("quote", "null");
                values = in.accept("*") ? List.of("*") : in.list(Tokens::columnName);
            }
            case "freeze", "header" -> {}
            default -> {
                if (!name.equals("encoding")) {
                    in.accept("as");
                }
                values = List.of(in.string());
            }
        }
        return new Utility.Option(in.since(start), name, values);
    }
}
