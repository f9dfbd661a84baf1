package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** INSERT, UPDATE, DELETE and MERGE. */
final class DmlSyntax {
    private final Tokens in;
    private final int start;
    private final Part.@Nullable With with;

    private DmlSyntax(Tokens in) {
        this.in = in;
        start = in.start();
        with = QuerySyntax.with(in);
    }

    static Statement queryOrDml(Tokens in) {
        DmlSyntax syntax = new DmlSyntax(in);
        return switch (in.keyword()) {
            case "insert" -> syntax.insert();
            case "update" -> syntax.update();
            case "delete" -> syntax.delete();
            case "merge" -> syntax.merge();
            default -> QuerySyntax.afterWith(in, syntax.start, syntax.with);
        };
    }

    private Dml insert() {
        in.expect("insert", "into");
        FromItem.Table table = FromSyntax.plainRelation(in);
        table = in.at("as") ? aliased(table) : table;
        Clause<Part.ColumnTarget> columns = columnTargets(in);
        Dml.Overriding overriding = overriding();
        int sourceStart = in.start();
        boolean defaults = !columns.isPresent() && overriding == Dml.Overriding.NONE && in.accept("default", "values");
        Query source = defaults ? null : QuerySyntax.query(in);
        Span sourceSpan = in.since(sourceStart);
        Part.OnConflict onConflict = in.at("on") ? onConflict() : null;
        Dml.Returning returning = returning();
        return new Dml.Insert(
                in.since(start), with, table, columns, overriding, source, sourceSpan, onConflict, returning);
    }

    static Clause<Part.ColumnTarget> columnTargets(Tokens in) {
        return in.at("(") && !in.atQueryInParentheses()
                ? in.parenthesesClause(in.start(), DmlSyntax::columnTarget)
                : Clause.absent(in.end());
    }

    private static Part.ColumnTarget columnTarget(Tokens in) {
        int start = in.start();
        String name = in.columnName();
        Expr column = new Expr.Column(in.since(start), List.of(name));
        Expr path = OperandSyntax.indirection(in, start, column);
        List<Expr> subscripts = new ArrayList<>();
        Node step = path;
        while (step != column) {
            List<Node> below = step.children();
            below.subList(1, below.size()).reversed().forEach(bound -> subscripts.add((Expr) bound));
            step = below.getFirst();
        }
        return new Part.ColumnTarget(in.since(start), name, path != column, List.copyOf(subscripts.reversed()));
    }

    private Dml.Overriding overriding() {
        if (!in.accept("overriding")) {
            return Dml.Overriding.NONE;
        }
        boolean system = in.expectAny("system", "user").equals("system");
        in.expect("value");
        return system ? Dml.Overriding.SYSTEM_VALUE : Dml.Overriding.USER_VALUE;
    }

    private Part.OnConflict onConflict() {
        int clauseStart = in.start();
        in.expect("on", "conflict");
        List<Expr> keys = in.at("(") ? in.listInParentheses(DmlSyntax::indexKey) : List.of();
        Expr predicate = keys.isEmpty() ? null : ExprSyntax.after(in, "where");
        String constraint = keys.isEmpty() && in.accept("on", "constraint") ? in.columnName() : null;
        in.expect("do");
        List<Part.Assignment> assignments = in.expectAny("nothing", "update").equals("update") ? set() : List.of();
        Clause<Expr> where = assignments.isEmpty() ? Clause.absent(in.end()) : in.itemClause(ExprSyntax::expr, "where");
        return new Part.OnConflict(in.since(clauseStart), keys, predicate, constraint, assignments, where);
    }

    private static Expr indexKey(Tokens in) {
        Expr key = OperandSyntax.operand(in);
        if (in.accept("collate")) {
            in.qualifiedName();
        }
        if (Keywords.isColumnName(in.peek()) && !in.at("nulls")) {
            in.qualifiedName();
            if (in.at("(")) {
                in.listInParentheses(ExprSyntax::expr);
            }
        }
        in.acceptAny("asc", "desc");
        CallSyntax.nulls(in);
        return key;
    }

    private Dml update() {
        in.expect("update");
        FromItem.Table table = target();
        List<Part.Assignment> assignments = set();
        Clause<FromItem> from = in.listClause(FromSyntax::item, "from");
        Clause<Expr> where = in.itemClause(DmlSyntax::conditionOrCursor, "where");
        Dml.Returning returning = returning();
        return new Dml.Update(in.since(start), with, table, assignments, from, where, returning);
    }

    private Dml delete() {
        in.expect("delete", "from");
        FromItem.Table table = target();
        Clause<FromItem> using = in.listClause(FromSyntax::item, "using");
        Clause<Expr> where = in.itemClause(DmlSyntax::conditionOrCursor, "where");
        Dml.Returning returning = returning();
        return new Dml.Delete(in.since(start), with, table, using, where, returning);
    }

    private FromItem.Table target() {
        FromItem.Table table = FromSyntax.relation(in);
        return in.at("as") || (Keywords.isColumnName(in.peek()) && !in.at("set")) ? aliased(table) : table;
    }

    private FromItem.Table aliased(FromItem.Table table) {
        int aliasStart = in.start();
        in.accept("as");
        String name = in.columnName();
        FromItem.Alias alias = new FromItem.Alias(in.since(aliasStart), name, List.of());
        return new FromItem.Table(
                in.since(table.span().start()), table.span(), table.name(), table.only(), alias, null);
    }

    private List<Part.Assignment> set() {
        in.expect("set");
        return in.list(DmlSyntax::assignment);
    }

    private static Part.Assignment assignment(Tokens in) {
        int start = in.start();
        boolean multiple = in.at("(");
        List<Part.ColumnTarget> columns =
                multiple ? in.listInParentheses(DmlSyntax::columnTarget) : List.of(columnTarget(in));
        in.expect("=");
        Expr value = ExprSyntax.expr(in);
        return new Part.Assignment(in.since(start), columns, multiple, value);
    }

    private static Expr conditionOrCursor(Tokens in) {
        int start = in.start();
        if (!in.accept("current", "of")) {
            return ExprSyntax.expr(in);
        }
        String cursor = in.columnName();
        return new Expr.CurrentOf(in.since(start), cursor);
    }

    private Dml.Returning returning() {
        int clauseStart = in.start();
        Map<String, String> names = new HashMap<>();
        if (!in.accept("returning")) {
            return new Dml.Returning(Clause.absent(in.end()), "old", "new");
        }
        if (in.accept("with", "(")) {
            do {
                String row = in.expectAny("old", "new");
                in.expect("as");
                names.put(row, in.columnName());
            } while (in.accept(","));
            in.expect(")");
        }
        int content = in.start();
        Clause<Part.Target> targets = in.clause(clauseStart, content, in.list(SelectSyntax::target));
        return new Dml.Returning(targets, names.getOrDefault("old", "old"), names.getOrDefault("new", "new"));
    }

    private Dml merge() {
        in.expect("merge", "into");
        FromItem.Table table = target();
        in.expect("using");
        FromItem source = FromSyntax.item(in);
        in.expect("on");
        Expr on = ExprSyntax.expr(in);
        List<Part.MergeWhen> whens = new ArrayList<>();
        do {
            whens.add(mergeWhen());
        } while (in.at("when"));
        Dml.Returning returning = returning();
        return new Dml.Merge(in.since(start), with, table, source, on, List.copyOf(whens), returning);
    }

    private Part.MergeWhen mergeWhen() {
        int whenStart = in.start();
        Part.MergeWhen.Match match = match();
        Expr condition = ExprSyntax.after(in, "and");
        in.expect("then");
        String verb = match == Part.MergeWhen.Match.NOT_MATCHED_BY_TARGET
                ? in.expectAny("do", "insert")
                : in.expectAny("do", "update", "delete");
        verb = verb.equals("do") ? in.expectAny("nothing") : verb;
        Part.MergeWhen.Action action = Part.MergeWhen.Action.valueOf(verb.toUpperCase(Locale.ROOT));
        List<Part.Assignment> assignments = action == Part.MergeWhen.Action.UPDATE ? set() : List.of();
        Clause<Part.ColumnTarget> columns = Clause.absent(in.end());
        Dml.Overriding overriding = Dml.Overriding.NONE;
        Part.ValuesRow values = null;
        if (action == Part.MergeWhen.Action.INSERT && !in.accept("default", "values")) {
            columns = columnTargets(in);
            overriding = overriding();
            in.expect("values");
            values = QuerySyntax.valuesRow(in);
        }
        return new Part.MergeWhen(
                in.since(whenStart), match, condition, action, assignments, columns, overriding, values);
    }

    private Part.MergeWhen.Match match() {
        in.expect("when");
        if (in.accept("matched")) {
            return Part.MergeWhen.Match.MATCHED;
        }
        in.expect("not", "matched");
        return in.accept("by") && in.expectAny("source", "target").equals("source")
                ? Part.MergeWhen.Match.NOT_MATCHED_BY_SOURCE
                : Part.MergeWhen.Match.NOT_MATCHED_BY_TARGET;
    }
}
