package dev.drover.planner.write;

import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import java.util.List;
import java.util.stream.Collectors;

/** Conditions in SQL on what the client's role may do. They fail for no role, whatever its rights. */
public final class Rights {
    private Rights() {}

    public static String onWhole(Relation relation, String privilege) {
        return call(relation, privilege, "NULL");
    }

    static String onAnyColumn(Relation relation, String privilege) {
        return onColumns(relation, privilege, List.of());
    }

    static String onColumns(Relation relation, String privilege, List<String> columns) {
        return call(
                relation,
                privilege,
                columns.stream().map(Quote::literal).collect(Collectors.joining(", ", "ARRAY[", "]")));
    }

    private static String call(Relation relation, String privilege, String columns) {
        return "drover.role_may('" + privilege + "', "
                + Quote.literal(relation.name().schema()) + ", "
                + Quote.literal(relation.name().name()) + ", " + columns + "::pg_catalog.text[])";
    }
}
