package dev.drover.router.catalog;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import tools.jackson.core.type.TypeReference;

/** What {@code drover.object_version} says: by kind and OID, a number that changes whenever a definition does. */
record Versions(Map<String, Map<Integer, Long>> byKind) {
    static final Versions NONE = new Versions(Map.of());

    private static final Set<String> LISTED_KINDS = Set.of("relation", "type");

    Versions reread(JsonSource home, Changes changes) {
        if (changes.equals(Changes.NONE)) {
            return this;
        } else if (changes.equals(Changes.ANY)) {
            return read(home, "drover.describe_versions()");
        }
        Versions read = read(home, "drover.describe_versions(" + changes.sql() + ")");
        Map<String, Map<Integer, Long>> merged = new HashMap<>(byKind);
        LISTED_KINDS.forEach(kind -> merged.put(kind, changes.merge(of(kind), read.of(kind))));
        return new Versions(merged);
    }

    private static Versions read(JsonSource home, String expression) {
        return new Versions(home.read(expression, new TypeReference<>() {}));
    }

    Map<Integer, Long> of(String kind) {
        return byKind.getOrDefault(kind, Map.of());
    }

    /** The same as {@code drover.schema_version}, unless there has been DDL that these don't show. */
    long digest() {
        return byKind.values().stream()
                .flatMap(versions -> versions.values().stream())
                .reduce(0L, (a, b) -> a ^ b);
    }
}
