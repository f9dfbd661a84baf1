package dev.drover.router.load;

import dev.drover.planner.route.SoleKey;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The limits that an operator has set on keys, each cut to this router's share. */
public final class KeyLimits {
    private record Name(int keyspaceId, String key) {}

    private record Share(
            int keyspaceId,
            String key,
            @Nullable Integer concurrency,
            @Nullable Double perSecond) {}

    private volatile Map<Name, KeyGate> gates = Map.of();

    public @Nullable KeyGate gate(SoleKey key) {
        Map<Name, KeyGate> current = gates;
        return current.isEmpty() ? null : current.get(new Name(key.keyspace().id(), key.key()));
    }

    void reload(AdminSession home, UUID router) {
        Map<Name, KeyGate> old = new HashMap<>(gates);
        Map<Name, KeyGate> loaded = new HashMap<>();
        for (String json : home.column("SELECT * FROM drover.limit_shares(?)", router)) {
            Share share = JsonSource.MAPPER.readValue(json, Share.class);
            Name name = new Name(share.keyspaceId(), share.key());
            KeyGate gate = Objects.requireNonNullElseGet(old.remove(name), () -> new KeyGate(KeyGate.UNLIMITED));
            gate.limit(
                    Objects.requireNonNullElse(share.concurrency(), KeyGate.UNLIMITED),
                    Objects.requireNonNullElse(share.perSecond(), 0.0));
            loaded.put(name, gate);
        }
        gates = loaded;
        old.values().forEach(lifted -> lifted.limit(KeyGate.UNLIMITED, 0));
    }
}
