package dev.drover.jdbc;

import dev.drover.jdbc.KeyScope.Task;
import dev.drover.jdbc.KeyScope.Work;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Runs work in a {@link KeyScope}. The scope applies to every connection used inside it that came from a {@code
 * jdbc:drover:} URL, a {@link DroverDataSource} or {@link #scoped}. Instances hold no resources, and can be shared.
 */
@SuppressWarnings("FunctionalInterfaceClash") // As in ExecutorService.submit.
public final class Shards {
    private final @Nullable String keyspace;

    /** For a database with one keyspace. */
    public Shards() {
        keyspace = null;
    }

    /** For the keyspace that holds this table. */
    public Shards(String table) {
        keyspace = table;
    }

    /**
     * Makes the connections of a pool or other source follow key scopes. Only a source with a {@code jdbc:postgresql:}
     * URL needs it; on others it does no harm. A connection that leads to no router is refused.
     */
    public static DataSource scoped(DataSource source) {
        return source instanceof ScopedDataSource ? source : new ScopedDataSource(source);
    }

    /** The same for the keyspace that holds this table. */
    public Shards keyspace(String table) {
        return new Shards(table);
    }

    /** A scope to enter later, or to carry to another thread. */
    public KeyScope scope(Object key) {
        return KeyScope.of(keyspace, key);
    }

    /**
     * Does the work on this key's rows alone.
     *
     * @throws IllegalStateException if the thread is in another key's scope
     */
    public <T extends @Nullable Object, E extends Throwable> T forKey(Object key, Work<T, E> work) throws E {
        return scope(key).call(work);
    }

    /** The same for work without a result. */
    public <E extends Throwable> void forKey(Object key, Task<E> task) throws E {
        scope(key).run(task);
    }
}
