package dev.drover.spring.counter;

import dev.drover.spring.store.Store;
import java.util.concurrent.ThreadLocalRandom;

/** Salted counters: writers rarely meet on a row, and a counter's load spreads over all shards. */
public final class Counters {
    private static final String ADD = """
            INSERT INTO drover_counters AS c (bucket, name, value) VALUES (?, ?, ?)
            ON CONFLICT (bucket) DO UPDATE SET value = c.value + excluded.value""";

    private final Store store;
    private final int salts;
    private final int firstSalt;

    public Counters(Store store, int salts) {
        this.store = store;
        this.salts = salts;
        this.firstSalt = ThreadLocalRandom.current().nextInt(salts);
    }

    /** Adds, in the caller's transaction or else in a new one. The amount may be negative. */
    public void add(String name, long amount) {
        Store.requireName("a counter's name", name);
        // A salt for each thread, not each call: two transactions that each took two salts could deadlock.
        String bucket = (firstSalt + Thread.currentThread().threadId()) % salts + ":" + name;
        store.inTransaction(() -> store.sql(ADD).params(bucket, name, amount).update());
    }

    /** The total, read from all shards; 0 for a name that nothing has added to. */
    public long sum(String name) {
        Store.requireName("a counter's name", name);
        return store.inTransaction(
                () -> store.sql("SELECT coalesce(sum(value), 0)::bigint FROM drover_counters WHERE name = ?")
                        .param(name)
                        .query(Long.class)
                        .single());
    }
}
