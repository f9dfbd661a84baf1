package dev.drover.planner.sql;

import org.jspecify.annotations.Nullable;

/** PostgreSQL's rules for naming an output column that has no alias. */
final class ColumnNames {
    private static final String NAMELESS = "?column?";

    private ColumnNames() {}

    static String of(Expr expr) {
        String name = strong(expr);
        return name != null ? name : weak(expr);
    }

    /** A name that survives a cast or a CASE around the expression. */
    private static @Nullable String strong(Expr expr) {
        return switch (expr) {
            case Expr.Column column -> column.name();
            case Expr.Star star ->
                star.qualifier().isEmpty() ? null : star.qualifier().getLast();
            case Expr.Field field -> field.name() != null ? field.name() : strong(field.value());
            case Expr.Subscript subscript -> strong(subscript.value());
            case Expr.Cast cast -> strong(cast.value());
            case Expr.Collate collate -> strong(collate.value());
            case Expr.Case choice -> choice.otherwise() == null ? null : strong(choice.otherwise());
            case Expr.Call call
            when call.syntax() == Expr.Call.Syntax.JSON_AGGREGATE ->
                call.args().size() == 1 ? "json_arrayagg" : "json_objectagg";
            case Expr.Call call -> call.name().name();
            case Expr.Special special -> special.keyword();
            case Expr.ValueFunction function -> function.keyword();
            case Expr.Is is when is.test() == Expr.Is.Test.NORMALIZED && !is.negated() -> "is_normalized";
            case Expr.Array array -> "array";
            case Expr.Row row -> "row";
            case Expr.Subquery subquery ->
                switch (subquery.kind()) {
                    case EXISTS -> "exists";
                    case ARRAY -> "array";
                    case SCALAR -> firstColumn(subquery.query());
                };
            default -> null;
        };
    }

    private static String weak(Expr expr) {
        return switch (expr) {
            case Expr.Cast cast -> cast.type().name().name();
            case Expr.Case choice -> "case";
            case Expr.Collate collate -> weak(collate.value());
            case Expr.Subscript subscript -> weak(subscript.value());
            case Expr.Field field -> weak(field.value());
            default -> NAMELESS;
        };
    }

    /** Only the schema can tell the name behind a star. */
    private static String firstColumn(Query query) {
        return switch (query.body()) {
            case Query.Select select -> {
                Part.Target first = select.targets().item();
                yield first == null || first.value() instanceof Expr.Star ? NAMELESS : first.name();
            }
            case Query.SetOperation operation ->
                firstColumn(operation.operands().getFirst());
            case Query.Values values -> "column1";
            case Query.Table table -> NAMELESS;
        };
    }
}
