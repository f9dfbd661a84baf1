package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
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
    /** Whether no other runner has taken it up. Then none can, until the session's transaction ends. */
    boolean isStillClaimed(AdminSession home) {
        return home.isTrue("EXISTS (SELECT FROM drover.job WHERE id = ? AND claims = ? FOR SHARE)", id, claim);
    }

    void requireClaim(AdminSession home) {
        if (!isStillClaimed(home)) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "another runner has taken up job " + id);
        }
    }

    boolean isSet(String option) {
        return Boolean.parseBoolean(arguments.get(option));
    }

    public String argument(String name) {
        return Objects.requireNonNull(arguments.get(name), name);
    }
}
