package dev.drover.router.backend;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The settings that a role's new connection to the home shard starts with, by lower-case name.
 *
 * @param everywhere those that change answers, which every shard is told at login whatever its own configuration says
 * @param configured all that ALTER ROLE and ALTER DATABASE have set
 * @param identity what a connection keeps of its role from login on, when the name may have passed to another role
 */
public record Defaults(Map<String, String> everywhere, Map<String, String> configured, String identity) {

    public @Nullable String get(String name) {
        String value = everywhere.get(name);
        return value != null ? value : configured.get(name);
    }
}
