package dev.drover.router.catalog;

import dev.drover.router.login.DatabaseUrl;

/** Publishes epochs for a process that is no router. */
public final class Publisher implements AutoCloseable {
    private final AdminPool pool;
    private final Epochs epochs;

    /** It logs in now, so that publishing won't have to. */
    public Publisher(DatabaseUrl home) {
        pool = new AdminPool(home);
        epochs = new Epochs(pool);
        pool.runAtHome(session -> {});
    }

    public Epochs epochs() {
        return epochs;
    }

    @Override
    public void close() {
        pool.close();
    }
}
