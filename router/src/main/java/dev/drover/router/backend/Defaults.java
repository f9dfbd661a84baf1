package dev.drover.router.backend;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The settings that a role's new connection to the home shard starts with, by lower-case name.
 *
 * @param everywhere those that change answers, which every shard is told at login whatever its own configuration says
 * @param configured all that ALTER ROLE and ALTER DATABASE have set
 */
public record Defaults(Map<String, String> everywhere, Map<String, String> configured) {

    public @Nullable String get(String name) {
        String value = everywhere.get(name);
        return value != null ? value : configured.get(name);
    }
}
