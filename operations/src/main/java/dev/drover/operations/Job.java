package dev.drover.operations;

import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A claimed row of {@code drover.job}.
 *
 * @param step what an earlier runner was doing when it stopped, or null for a job that hasn't started
 * @param claim counts the claims on this job, so a later runner has a higher number
 */
public record Job(
        long id,
        String kind,
        Map<String, String> arguments,
        @Nullable String step,
        long claim) {
    public String argument(String name) {
        return Objects.requireNonNull(arguments.get(name), name);
    }
}
