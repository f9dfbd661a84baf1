package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Lists what lies directly below each kind of node. */
final class Children {
    private Children() {}

    static List<Node> of(Node node) {
        return switch (node) {
            case Expr expr -> ofExpr(expr);
            case Part part -> ofPart(part);
            case FromItem item -> ofFromItem(item);
            case Query.Select n ->
                all(n.distinct(), n.targets(), n.from(), n.where(), n.groupBy(), n.having(), n.windows());
            case Query.Values n -> all(n.rows());
            case Query.Table n -> all(n.table());
            case Query.SetOperation n -> all(n.operands());
            case Query n -> all(n.with(), n.body(), n.orderBy(), n.limit(), n.offset(), n.locking());
            case Dml dml -> ofDml(dml);
            case Utility utility -> ofUtility(utility);
            case Command.Prepare n -> all(n.statement());
            case Command.Execute n -> all(n.args());
            case Command.Declare n -> all(n.query());
            case Command n -> List.of();
            case Ddl n -> List.of();
        };
    }

    private static List<Node> ofExpr(Expr expr) {
        return switch (expr) {
            case Expr.Literal n -> List.of();
            case Expr.Null n -> List.of();
            case Expr.Bool n -> List.of();
            case Expr.Param n -> List.of();
            case Expr.Ordinal n -> List.of();
            case Expr.Word n -> List.of();
            case Expr.Column n -> List.of();
            case Expr.Star n -> List.of();
            case Expr.ValueFunction n -> List.of();
            case Expr.Default n -> List.of();
            case Expr.CurrentOf n -> List.of();
            case Expr.Field n -> all(n.value());
            case Expr.Subscript n -> all(n.value(), n.lower(), n.upper());
            case Expr.Operator n -> all(n.left(), n.right());
            case Expr.And n -> all(n.operands());
            case Expr.Or n -> all(n.operands());
            case Expr.Not n -> all(n.value());
            case Expr.Is n -> all(n.value());
            case Expr.DistinctFrom n -> all(n.left(), n.right());
            case Expr.Between n -> all(n.value(), n.low(), n.high());
            case Expr.Like n -> all(n.value(), n.pattern(), n.escape());
            case Expr.InList n -> all(n.value(), n.items());
            case Expr.InQuery n -> all(n.value(), n.query());
            case Expr.AnyArray n -> all(n.left(), n.array());
            case Expr.AnyQuery n -> all(n.left(), n.query());
            case Expr.Subquery n -> all(n.query());
            case Expr.Cast n -> all(n.value());
            case Expr.Collate n -> all(n.value());
            case Expr.Call n -> all(n.args(), n.orderBy(), n.filter(), n.over());
            case Expr.NamedArg n -> all(n.value());
            case Expr.Special n -> all(n.args());
            case Expr.Case n -> all(n.operand(), n.whens(), n.otherwise());
            case Expr.Array n -> all(n.elements());
            case Expr.Row n -> all(n.fields());
            case Expr.GroupingSet n -> all(n.items());
        };
    }

    private static List<Node> ofPart(Part part) {
        return switch (part) {
            case Part.Target n -> all(n.value());
            case Part.SortKey n -> all(n.value());
            case Part.Window n -> all(n.partitionBy(), n.orderBy(), n.frameOffsets());
            case Part.When n -> all(n.condition(), n.result());
            case Part.With n -> all(n.ctes());
            case Part.Cte n -> all(n.statement());
            case Part.Locking n -> List.of();
            case Part.ValuesRow n -> all(n.values());
            case Part.ColumnTarget n -> all(n.subscripts());
            case Part.Assignment n -> all(n.columns(), n.value());
            case Part.OnConflict n -> all(n.keys(), n.indexPredicate(), n.assignments(), n.where());
            case Part.MergeWhen n -> all(n.condition(), n.assignments(), n.columns(), n.values());
        };
    }

    private static List<Node> ofFromItem(FromItem item) {
        return switch (item) {
            case FromItem.Table n ->
                n.sample() == null
                        ? List.of()
                        : all(n.sample().args(), n.sample().seed());
            case FromItem.Subquery n -> all(n.query());
            case FromItem.Functions n -> all(n.calls());
            case FromItem.TableFunction n -> all(n.args());
            case FromItem.Join n -> all(n.left(), n.right(), n.on());
        };
    }

    private static List<Node> ofDml(Dml dml) {
        List<Node> middle = switch (dml) {
            case Dml.Insert n -> all(n.columns(), n.source(), n.onConflict());
            case Dml.Update n -> all(n.assignments(), n.from(), n.where());
            case Dml.Delete n -> all(n.using(), n.where());
            case Dml.Merge n -> all(n.source(), n.on(), n.whens());
        };
        return all(dml.with(), dml.table(), middle, dml.returning().targets());
    }

    private static List<Node> ofUtility(Utility utility) {
        return switch (utility) {
            case Utility.Explain n -> all(n.statement());
            case Utility.Copy n -> all(n.table(), n.columns(), n.query(), n.where());
            case Utility.Truncate n -> all(n.tables());
            case Utility.Lock n -> all(n.tables());
            case Utility.Call n -> all(n.call());
            case Utility.CreateAs n -> all(n.query());
            case Utility.Do n -> List.of();
            case Utility.Refresh n -> List.of();
        };
    }

    /** Each part is a node, a list of nodes, a clause or null. */
    private static List<Node> all(@Nullable Object... parts) {
        List<Node> nodes = new ArrayList<>();
        for (Object part : parts) {
            if (part instanceof Clause<?> clause) {
                nodes.addAll(clause.items());
            } else if (part instanceof List<?> list) {
                list.forEach(item -> nodes.add((Node) item));
            } else if (part != null) {
                nodes.add((Node) part);
            }
        }
        return nodes;
    }
}
