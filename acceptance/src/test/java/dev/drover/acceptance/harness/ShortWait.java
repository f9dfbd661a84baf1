package dev.drover.acceptance.harness;

import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import java.time.Duration;

/** A pool's wait includes making a connection, so only a statement that is meant to run out of it may have a short one. */
public final class ShortWait {
    private ShortWait() {}

    public static void during(Router router, Runnable refused) {
        RouterConfig patient = router.config();
        router.reconfigure(patient.withPool(patient.poolSize(), Duration.ofMillis(300)));
        try {
            refused.run();
        } finally {
            router.reconfigure(patient);
        }
    }
}
