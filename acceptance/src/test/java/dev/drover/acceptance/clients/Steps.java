package dev.drover.acceptance.clients;

import static org.assertj.core.api.Assertions.catchThrowable;

import io.r2dbc.spi.R2dbcException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** What each step of a client saw. A step that fails doesn't stop the others, so one run shows every difference. */
final class Steps {
    private final List<String> lines = new ArrayList<>();

    Steps add(String name, Callable<?> step) {
        try {
            lines.add(name + ": " + step.call());
        } catch (Exception e) {
            lines.add(name + ": FAILED " + e + ", caused by " + e.getCause());
        }
        return this;
    }

    /** The SQLSTATE with which the work fails, however the client wraps it. */
    static String stateOf(ThrowingCallable work) {
        Throwable thrown = catchThrowable(work);
        for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
            if (cause instanceof SQLException failure) {
                return failure.getSQLState();
            }
            if (cause instanceof R2dbcException failure) {
                return failure.getSqlState();
            }
        }
        throw new IllegalStateException("no statement failed", thrown);
    }

    List<String> lines() {
        return lines;
    }
}
