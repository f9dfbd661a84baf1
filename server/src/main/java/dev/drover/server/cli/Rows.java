package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.type.TypeReference;

/** Reads a query's rows through JSON. */
final class Rows {
    private Rows() {}

    /** Each row's columns by name, in their order. */
    static List<Map<String, @Nullable Object>> read(AdminSession session, String query, @Nullable Object... arguments) {
        return JsonSource.MAPPER.readValue(json(session, query, arguments), new TypeReference<>() {});
    }

    static <T> List<T> as(Class<T[]> type, AdminSession session, String query, @Nullable Object... arguments) {
        return List.of(JsonSource.MAPPER.readValue(json(session, query, arguments), type));
    }

    static List<Map<String, @Nullable Object>> without(String column, List<Map<String, @Nullable Object>> rows) {
        List<Map<String, @Nullable Object>> copies = new ArrayList<>();
        for (Map<String, @Nullable Object> row : rows) {
            copies.add(new LinkedHashMap<>(row));
            copies.getLast().remove(column);
        }
        return copies;
    }

    static List<Map<String, @Nullable Object>> withoutEmptyColumns(List<Map<String, @Nullable Object>> rows) {
        List<Map<String, @Nullable Object>> rest = rows;
        for (String column : rows.isEmpty() ? Set.<String>of() : rows.getFirst().keySet()) {
            if (rows.stream().allMatch(row -> row.get(column) == null)) {
                rest = without(column, rest);
            }
        }
        return rest;
    }

    private static String json(AdminSession session, String query, @Nullable Object... arguments) {
        return session.value("SELECT coalesce(pg_catalog.json_agg(s), '[]') FROM (" + query + ") s", arguments);
    }
}
