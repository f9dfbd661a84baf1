package dev.drover.acceptance.routing;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Random statements over relations with the columns k and v, dense in the predicates that might confine them. */
final class KeyedStatements {
    private final Random random;
    private int aliases;
    private String favorite = "1";

    KeyedStatements(long seed) {
        random = new Random(seed);
    }

    String next() {
        aliases = 0;
        favorite = pick("1", "2", "42");
        return switch (random.nextInt(12)) {
            case 0 ->
                "DELETE FROM b t USING " + relation(1, List.of()) + " u WHERE " + condition(List.of("t", "u"), 1)
                        + " AND " + condition(List.of("t", "u"), 0) + " RETURNING t.k, t.v";
            case 1 ->
                "UPDATE b t SET v = -1 WHERE " + condition(List.of("t"), 2) + " AND " + condition(List.of("t"), 1)
                        + " RETURNING t.k";
            case 2 ->
                "WITH c AS (" + select(1, List.of()) + ") SELECT x.k, y.v FROM c x " + joinKind() + " c y ON "
                        + condition(List.of("x", "y"), 0) + " WHERE " + condition(List.of("x", "y"), 0);
            case 3 ->
                "MERGE INTO b t USING (SELECT DISTINCT k, 7 AS v FROM (" + select(0, List.of()) + ") s) u ON t.k = u.k "
                        + pick("", "AND t.k = " + key()) + " WHEN MATCHED THEN UPDATE SET v = -1";
            default -> select(2, List.of());
        };
    }

    private String select(int depth, List<String> outer) {
        List<String> own = new ArrayList<>();
        String from = from(depth, own, outer, random.nextInt(3));
        List<String> visible = new ArrayList<>(own);
        visible.addAll(outer);
        String rest = " FROM " + from + " WHERE " + condition(visible, depth)
                + (random.nextBoolean() ? " AND " + condition(visible, 0) : "");
        String k = column(own);
        String v = column(own);
        return switch (random.nextInt(14)) {
            case 0 ->
                "SELECT " + k + " AS k, count(*) AS v" + rest + " GROUP BY " + pick(k, "ROLLUP (" + k + ")")
                        + pick("", " HAVING " + k + " = " + key());
            case 1 ->
                "SELECT " + k + " AS k, count(*) OVER (" + pick("", "PARTITION BY " + k, "PARTITION BY " + v) + ") AS v"
                        + rest;
            case 2 -> "SELECT " + k + " AS k, " + v + " AS v" + rest + " ORDER BY 1, 2 LIMIT 2";
            case 3 -> "SELECT DISTINCT ON (1) " + k + " AS k, " + v + " AS v" + rest + " ORDER BY 1, 2";
            case 4 -> "SELECT DISTINCT ON (2) " + k + " AS k, " + v + " AS v" + rest + " ORDER BY 2, 1";
            case 5 ->
                "SELECT " + k + " AS k, " + v + " AS v" + rest + pick(" UNION ", " EXCEPT ALL ", " INTERSECT ") + "("
                        + select(0, outer) + ")";
            case 6 -> "SELECT " + k + " AS k, (SELECT count(*) FROM (" + select(0, visible) + ") s) AS v" + rest;
            case 7 -> "SELECT " + (outer.isEmpty() ? key() : column(outer)) + " AS k, count(*) AS v" + rest;
            default -> "SELECT " + k + " AS k, " + v + " AS v" + rest;
        };
    }

    private String from(int depth, List<String> own, List<String> outer, int joins) {
        if (joins == 0) {
            String alias = "t" + aliases++;
            own.add(alias);
            return relation(depth, outer) + " " + alias;
        }
        List<String> inside = new ArrayList<>();
        int onLeft = random.nextInt(joins);
        String left = from(depth, inside, outer, onLeft);
        String leftKey = column(inside);
        List<String> rightSide = new ArrayList<>();
        String kind = joinKind();
        boolean lateral = depth > 0 && onLeft == joins - 1 && kind.matches("(LEFT )?JOIN") && random.nextInt(4) == 0;
        String right = lateral
                ? "LATERAL (" + select(0, inside) + ") " + named(rightSide)
                : from(depth, rightSide, outer, joins - 1 - onLeft);
        inside.addAll(rightSide);
        own.addAll(inside);
        if (joins == 1 && random.nextInt(4) == 0) {
            String merged = "j" + aliases++;
            own.add(merged);
            return "(" + left + " " + kind + " " + right + " USING (k, v) AS " + merged + ")";
        }
        String on =
                leftKey + " = " + column(rightSide) + (random.nextInt(3) == 0 ? " AND " + condition(inside, 0) : "");
        return "(" + left + " " + kind + " " + right + " ON " + on + ")";
    }

    private String named(List<String> names) {
        names.add("t" + aliases++);
        return names.getLast();
    }

    private String relation(int depth, List<String> outer) {
        return depth > 0 && random.nextInt(3) == 0
                ? "(" + select(depth - 1, outer) + ")"
                : pick("a", "b", "a", "b", "r", "r", "joined", "swapped", "counted");
    }

    private String condition(List<String> visible, int depth) {
        String column = column(visible);
        return switch (random.nextInt(depth > 0 ? 16 : 11)) {
            case 0, 1, 2 -> column + " = " + column(visible);
            case 3 -> column + " IN (" + key() + ", " + pick("NULL", key()) + ")";
            case 4 -> "(" + condition(visible, 0) + " OR " + condition(visible, 0) + ")";
            case 5 -> pick(column + " IS NULL", "NOT " + column + " = " + key(), column + " BETWEEN 1 AND " + key());
            case 11, 12 -> pick("", "", "NOT ") + "EXISTS (" + select(depth - 1, visible) + ")";
            case 13, 14 ->
                column + pick(" IN", " IN", " NOT IN") + " (SELECT k FROM (" + select(depth - 1, visible) + ") s)";
            case 15 -> column + " = (SELECT k FROM (" + select(depth - 1, visible) + ") s ORDER BY 1 LIMIT 1)";
            default -> column + " = " + key();
        };
    }

    private String column(List<String> visible) {
        return visible.get(random.nextInt(visible.size())) + pick(".k", ".k", ".k", ".k", ".v");
    }

    private String joinKind() {
        return pick("JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN");
    }

    private String key() {
        return pick(favorite, favorite, favorite, favorite, favorite, "2");
    }

    private String pick(String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
