package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The items of FROM: tables, subqueries, functions and their joins. */
final class FromSyntax {
    private FromSyntax() {}

    static FromItem item(Tokens in) {
        in.descend(1);
        int start = in.start();
        FromItem left = primary(in);
        while (in.atAny("join", "inner", "left", "right", "full", "cross", "natural")) {
            left = join(in, start, left);
        }
        in.ascend(1);
        return left;
    }

    private static FromItem join(Tokens in, int start, FromItem left) {
        boolean natural = in.accept("natural");
        FromItem.Join.Kind kind = FromItem.Join.Kind.INNER;
        if (in.atAny("left", "right", "full")) {
            kind = FromItem.Join.Kind.valueOf(in.next().text().toUpperCase(Locale.ROOT));
            in.accept("outer");
        } else if (!in.accept("inner") && !natural && in.accept("cross")) {
            kind = FromItem.Join.Kind.CROSS;
        }
        in.expect("join");
        boolean qualified = !natural && kind != FromItem.Join.Kind.CROSS;
        // A join that still awaits its ON takes the joins before that ON as its right side.
        FromItem right = qualified ? item(in) : primary(in);
        Expr on = qualified ? ExprSyntax.after(in, "on") : null;
        List<String> using = List.of();
        String usingAlias = null;
        if (qualified && on == null) {
            in.expect("using");
            using = in.listInParentheses(Tokens::columnName);
            usingAlias = in.accept("as") ? in.columnName() : null;
        }
        return new FromItem.Join(in.since(start), kind, natural, left, right, on, using, usingAlias, null);
    }

    private static FromItem primary(Tokens in) {
        int start = in.start();
        boolean lateral = in.accept("lateral");
        if (in.atQueryInParentheses()) {
            Query query = QuerySyntax.inParentheses(in);
            FromItem.Alias alias = alias(in, false);
            return new FromItem.Subquery(in.since(start), lateral, query, alias);
        }
        if (!lateral && in.at("(")) {
            return joinInParentheses(in);
        }
        if (in.at("xmltable", "(") || in.at("json_table", "(")) {
            return tableFunction(in, start, lateral);
        }
        return lateral || !atRelation(in) ? functions(in, start, lateral) : table(in);
    }

    private static boolean atRelation(Tokens in) {
        int after = 1;
        while (in.peek(after).is(".")) {
            after += 2;
        }
        return in.at("only")
                || (Keywords.isColumnName(in.peek()) && !in.peek(after).is("(") && !in.at("rows", "from"));
    }

    private static FromItem joinInParentheses(Tokens in) {
        int start = in.next().start();
        if (!(item(in) instanceof FromItem.Join join) || join.alias() != null) {
            throw in.unexpected();
        }
        in.expect(")");
        FromItem.Alias alias = alias(in, false);
        return new FromItem.Join(
                alias == null ? join.span() : in.since(start),
                join.kind(),
                join.natural(),
                join.left(),
                join.right(),
                join.on(),
                join.using(),
                join.usingAlias(),
                alias);
    }

    private static FromItem table(Tokens in) {
        FromItem.Table table = relation(in);
        FromItem.Alias alias = alias(in, false);
        FromItem.Sample sample = in.at("tablesample") ? sample(in) : null;
        Span span = in.since(table.span().start());
        return new FromItem.Table(span, table.span(), table.name(), table.only(), alias, sample);
    }

    /** A table's name with its ONLY or star. */
    static FromItem.Table relation(Tokens in) {
        int start = in.start();
        boolean only = in.accept("only");
        Name name = only && in.at("(") ? in.inParentheses(Tokens::qualifiedName) : in.qualifiedName();
        if (!only) {
            in.accept("*");
        }
        return new FromItem.Table(in.since(start), in.since(start), name, only, null, null);
    }

    /** A table's name where neither ONLY nor a star is allowed. */
    static FromItem.Table plainRelation(Tokens in) {
        Name name = in.qualifiedName();
        return new FromItem.Table(name.span(), name.span(), name, false, null, null);
    }

    private static FromItem.Sample sample(Tokens in) {
        int start = in.next().start();
        Name method = in.dottedName();
        List<Expr> args = in.listInParentheses(ExprSyntax::expr);
        Expr seed = in.accept("repeatable") ? in.inParentheses(ExprSyntax::expr) : null;
        return new FromItem.Sample(in.since(start), method, args, seed);
    }

    private static FromItem.@Nullable Alias alias(Tokens in, boolean typesAllowed) {
        int start = in.start();
        // JSON_ARRAY(SELECT ... FROM t FORMAT JSON) gives t no alias.
        if (!in.accept("as") && (!Keywords.isColumnName(in.peek()) || in.at("format", "json"))) {
            return null;
        }
        String name = in.columnName();
        boolean typed =
                typesAllowed && in.at("(") && !in.peek(2).is(",") && !in.peek(2).is(")");
        List<String> columns = typed ? columnDefinitions(in) : in.optionalColumnNames();
        return new FromItem.Alias(in.since(start), name, columns);
    }

    private static FromItem functions(Tokens in, int start, boolean lateral) {
        List<Expr> calls = new ArrayList<>();
        List<String> defined = new ArrayList<>();
        if (in.accept("rows", "from", "(")) {
            do {
                calls.add(function(in));
                if (in.accept("as")) {
                    defined.addAll(columnDefinitions(in));
                }
            } while (in.accept(","));
            in.expect(")");
        } else {
            calls.add(function(in));
        }
        boolean ordinality = in.accept("with", "ordinality");
        FromItem.Alias alias = null;
        if (in.at("as", "(")) {
            in.next();
            defined.addAll(columnDefinitions(in));
        } else {
            alias = alias(in, true);
        }
        return new FromItem.Functions(
                in.since(start), lateral, List.copyOf(calls), ordinality, List.copyOf(defined), alias);
    }

    private static Expr function(Tokens in) {
        in.require(in.peek().isName());
        Expr call = OperandSyntax.operand(in);
        in.require(call instanceof Expr.Call
                || call instanceof Expr.Special
                || call instanceof Expr.ValueFunction
                || (call instanceof Expr.Cast cast && !cast.prefix()));
        return call;
    }

    private static List<String> columnDefinitions(Tokens in) {
        return in.listInParentheses(column -> {
            String name = column.columnName();
            TypeSyntax.type(column);
            if (column.accept("collate")) {
                column.qualifiedName();
            }
            return name;
        });
    }

    private static FromItem tableFunction(Tokens in, int start, boolean lateral) {
        String keyword = in.next().text();
        List<Expr> args = new ArrayList<>();
        List<String> columns = new ArrayList<>();
        in.expect("(");
        if (keyword.equals("xmltable")) {
            XmlSyntax.table(in, args, columns);
        } else {
            JsonSyntax.table(in, args, columns);
        }
        in.expect(")");
        FromItem.Alias alias = alias(in, false);
        return new FromItem.TableFunction(
                in.since(start), lateral, keyword, List.copyOf(args), List.copyOf(columns), alias);
    }
}
