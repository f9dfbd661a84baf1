package dev.drover.jdbc;

import dev.drover.jdbc.KeyScope.Task;
import dev.drover.jdbc.KeyScope.Work;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Runs work in a {@link KeyScope}. The scope applies to every connection used inside it that came from a {@code
 * jdbc:drover:} URL, a {@link DroverDataSource} or {@link ProxyDriver}. Instances hold no resources, and can be shared.
 */
@SuppressWarnings("FunctionalInterfaceClash") // As in ExecutorService.submit.
public final class Shards {
    private final @Nullable String keyspace;

    Shards(@Nullable String keyspace) {
        this.keyspace = keyspace;
    }

    /**
     * For work on this source's connections. If the database has several keyspaces, name one with {@link #keyspace}.
     *
     * @throws SQLException if the source would ignore scopes, as plain pgjdbc does
     */
    public static Shards on(DataSource source) throws SQLException {
        if (!(source instanceof DroverDataSource)) {
            try (Connection sample = source.getConnection()) {
                if (!ScopedSocket.isMadeByDrover(sample)) {
                    throw new SQLException(
                            "This DataSource would ignore key scopes, and show every key's rows. Give it a"
                                    + " jdbc:drover:// URL, or a router's URL and the driver class "
                                    + ProxyDriver.class.getName() + ".",
                            "0A000");
                }
            }
        }
        return new Shards(null);
    }

    /** For the keyspace that holds this table. */
    public Shards keyspace(String table) {
        return new Shards(table);
    }

    /** A scope to enter later, or to carry to another thread. */
    public KeyScope scope(Object key) {
        return new KeyScope(keyspace, key);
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
