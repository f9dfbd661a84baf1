package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;

/** A command that does all of its work in one session with a router. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
abstract class RouterCommand implements Callable<Integer> {
    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    /** Throws a ParameterException for options that don't go together, before any router is asked. */
    void checkUsage() {}

    /** Returns the exit status. */
    abstract int run(AdminSession session) throws InterruptedException;

    @Override
    public final Integer call() throws InterruptedException {
        checkUsage();
        try (AdminSession session = router.connect()) {
            return run(session);
        }
    }
}
