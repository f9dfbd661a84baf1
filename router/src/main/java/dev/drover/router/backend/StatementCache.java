package dev.drover.router.backend;

import java.util.Arrays;
import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;

/** The statements prepared on one connection, under names of the router's own, for any client to use. */
final class StatementCache {
    static final int MAX_STATEMENTS = 512;

    private static final int MAX_CHARS = 2 << 20;

    /** {@code context} holds what else the meaning of the text depends on: schema version and settings. */
    record Key(String sql, int[] types, Object context) {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Key key
                    && sql.equals(key.sql)
                    && Arrays.equals(types, key.types)
                    && context.equals(key.context);
        }

        @Override
        public int hashCode() {
            return (sql.hashCode() * 31 + Arrays.hashCode(types)) * 31 + context.hashCode();
        }
    }

    private final LinkedHashMap<Key, String> names = new LinkedHashMap<>(16, 0.75f, true);
    private long nextNumber;
    private long chars;

    @Nullable
    String find(Key key) {
        return names.get(key);
    }

    String add(Key key) {
        String name = "drover_" + nextNumber++;
        names.put(key, name);
        chars += key.sql().length();
        return name;
    }

    @Nullable
    String remove(Key key) {
        String name = names.remove(key);
        if (name != null) {
            chars -= key.sql().length();
        }
        return name;
    }

    /** The name of the least recently used statement, now forgotten, if they are too many or too long. */
    @Nullable
    String evict() {
        boolean isFull = names.size() > MAX_STATEMENTS || (chars > MAX_CHARS && names.size() > 1);
        return isFull ? remove(names.firstEntry().getKey()) : null;
    }

    void clear() {
        names.clear();
        chars = 0;
    }
}
