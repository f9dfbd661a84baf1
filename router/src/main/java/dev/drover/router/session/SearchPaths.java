package dev.drover.router.session;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Which schemas a search_path really gives a role. That depends on grants, so PostgreSQL is asked, once for each. */
final class SearchPaths {
    private static final int MAX_ENTRIES = 50_000;

    record Key(long epoch, long schemaVersion, String role, String setting) {}

    private final Map<Key, List<String>> known = new HashMap<>();
    private long newestEpoch;

    @Nullable
    List<String> find(Key key) {
        return known.get(key);
    }

    void add(Key key, List<String> schemas) {
        if (key.epoch > newestEpoch || known.size() >= MAX_ENTRIES) {
            newestEpoch = key.epoch;
            known.clear();
        }
        known.put(key, schemas);
    }
}
