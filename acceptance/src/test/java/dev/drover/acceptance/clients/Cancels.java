package dev.drover.acceptance.clients;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import java.util.concurrent.FutureTask;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Cancels a statement once it is seen to run, since a request that comes before its statement does nothing. */
final class Cancels {
    // The programs in Python and JavaScript get these two as environment variables.
    static final String SLOW = "SELECT count(*) FROM items WHERE pg_sleep(600) IS NULL";
    static final String ASLEEP = "SELECT EXISTS (SELECT FROM pg_stat_activity"
            + " WHERE usename = current_user AND datname = current_database() AND wait_event = 'PgSleep')";

    interface Request {
        void send() throws Exception;
    }

    private Cancels() {}

    /** The SQLSTATE with which work that calls pg_sleep ends. */
    static String stateOf(Endpoint database, ThrowingCallable work, Request cancel) throws Exception {
        FutureTask<String> state = new FutureTask<>(() -> Steps.stateOf(work));
        Thread.startVirtualThread(state);
        Await.until(() -> state.isDone() || "t".equals(database.value(ASLEEP)), true);
        cancel.send();
        return state.get();
    }
}
