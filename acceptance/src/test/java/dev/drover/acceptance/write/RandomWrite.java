package dev.drover.acceptance.write;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** A random write whose outcome doesn't depend on the order of rows. Every table has the columns k and x. */
final class RandomWrite {
    /** Two co-located tables and a view of one, a table of another keyspace, a reference table and a plain one. */
    private static final List<String> SOURCES = List.of("near", "near", "kin", "kin", "kin_view", "far", "ref", "home");

    private final Random random;
    private int aliases;

    RandomWrite(long seed) {
        random = new Random(seed);
    }

    String statement() {
        String target = pick("near", "near", "near", "kin", "ref", "home");
        List<String> names = new ArrayList<>(List.of("t"));
        return switch (random.nextInt(8)) {
            case 0 -> "UPDATE " + target + " t SET x = " + scalar(names, 1) + " WHERE " + condition(names, 1);
            case 1 -> "UPDATE " + target + " t SET x = t.x + 1 FROM " + from(names, 1) + " WHERE " + link(names);
            case 2 -> "DELETE FROM " + target + " t USING " + from(names, 1) + " WHERE " + link(names);
            case 3 -> "DELETE FROM " + target + " t WHERE " + condition(names, 2);
            case 4 ->
                "UPDATE " + target + " t SET k = coalesce(" + scalar(names, 1) + ", t.k) WHERE " + condition(names, 1);
            case 5 -> "INSERT INTO " + target + " " + query(2);
            case 6 ->
                "MERGE INTO " + target + " t USING (SELECT k, min(x) AS x FROM (" + query(1)
                        + ") q WHERE k IS NOT NULL GROUP BY k) s ON t.k = s.k WHEN MATCHED AND t.x > s.x THEN DELETE"
                        + " WHEN MATCHED THEN UPDATE SET x = s.x WHEN NOT MATCHED THEN INSERT VALUES (s.k, s.x)";
            default ->
                "WITH gone AS (DELETE FROM " + target + " t WHERE " + condition(names, 1) + " RETURNING *)"
                        + " INSERT INTO far SELECT t.k, " + scalar(names, 1) + " FROM gone t";
        };
    }

    /** Adds its aliases to the names. */
    private String from(List<String> names, int depth) {
        List<String> own = new ArrayList<>();
        StringBuilder from = new StringBuilder(item(own, depth));
        for (int joins = random.nextInt(5) / 2; joins > 0; joins--) {
            String left = own.get(random.nextInt(own.size()));
            String right = item(own, depth);
            from.append(pick(" JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "))
                    .append(right + " ON " + column(left) + " = " + column(own.getLast()));
        }
        names.addAll(own);
        return from.toString();
    }

    private String item(List<String> names, int depth) {
        String item = depth > 0 && random.nextInt(3) == 0
                ? "(" + query(depth - 1) + ")"
                : SOURCES.get(random.nextInt(SOURCES.size()));
        names.add("a" + aliases++);
        return item + " " + names.getLast() + "(k, x)";
    }

    private String query(int depth) {
        List<String> names = new ArrayList<>();
        String from = " FROM " + from(names, depth);
        String key = any(names);
        String rest = from + " WHERE " + key + " IS NOT NULL AND " + condition(names, depth - 1);
        return switch (random.nextInt(7)) {
            case 0 -> "SELECT " + key + " AS k, count(*)::int AS x" + rest + " GROUP BY " + key;
            case 1 -> "SELECT " + key + " AS k, " + any(names) + " AS x" + rest + " ORDER BY 1, 2 LIMIT 7";
            case 2 -> "SELECT " + key + " AS k, (rank() OVER (ORDER BY " + key + "))::int AS x" + rest;
            case 3 -> "SELECT DISTINCT " + key + " AS k, 1 AS x" + rest;
            default -> "SELECT " + key + " AS k, " + any(names) + " AS x" + rest;
        };
    }

    /** Compares the last of the names with an earlier one. */
    private String link(List<String> names) {
        String earlier = names.get(random.nextInt(3) == 0 ? random.nextInt(names.size() - 1) : 0);
        return column(earlier) + " = " + column(names.getLast()) + pick(" AND ", " AND ", " OR ") + condition(names, 0);
    }

    private String condition(List<String> names, int depth) {
        if (depth <= 0) {
            return pick("true", any(names) + " % 3 <> 0", any(names) + " < 9");
        }
        List<String> inner = new ArrayList<>(names);
        return switch (random.nextInt(4)) {
            case 0 ->
                pick("", "NOT ") + "EXISTS (SELECT FROM " + from(inner, depth - 1) + " WHERE " + link(inner) + ")";
            case 1 -> "(" + any(names) + ", " + any(names) + ")" + pick(" IN (", " NOT IN (") + query(depth - 1) + ")";
            case 2 -> any(names) + " IN (SELECT k FROM (" + query(depth - 1) + ") q)";
            default -> any(names) + " > " + scalar(names, depth);
        };
    }

    private String scalar(List<String> names, int depth) {
        List<String> inner = new ArrayList<>(names);
        String from = from(inner, depth - 1);
        return "(SELECT " + pick("count(*)", "max(" + column(inner.getLast()) + ")") + " FROM " + from
                + pick("", " WHERE " + link(inner), " WHERE " + link(inner)) + ")";
    }

    private String any(List<String> names) {
        return column(names.get(random.nextInt(names.size())));
    }

    private String column(String name) {
        return name + pick(".k", ".k", ".k", ".x");
    }

    private String pick(String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
