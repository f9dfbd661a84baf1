package dev.drover.jdbc;

import java.math.BigInteger;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * One key's rows. While a thread is in the scope, each statement that it sends through Drover is filtered to those rows
 * and runs on their shard. No other thread inherits it: {@link #wrap(Runnable)} carries it over. Only {@link Shards}
 * makes one, having seen a source of connections that follow it.
 */
public final class KeyScope {
    private static final int MAX_CHARS = 8192;

    @SuppressWarnings("ThreadLocalUsage") // Static, because a connection made from a URL alone knows no instance.
    private static final ThreadLocal<@Nullable KeyScope> CURRENT = new ThreadLocal<>();

    private final @Nullable String keyspace;
    private final String key;

    /** Work with a result, which may throw what it likes. */
    @FunctionalInterface
    public interface Work<T extends @Nullable Object, E extends Throwable> {
        T call() throws E;
    }

    /** Work without a result. */
    @FunctionalInterface
    public interface Task<E extends Throwable> {
        void run() throws E;
    }

    KeyScope(@Nullable String keyspace, @Nullable Object key) {
        this.key = textOf(key);
        this.keyspace = keyspace == null ? null : settable("keyspace", keyspace);
    }

    /** A table of the key's keyspace, as SQL would name it; null if the database has only one keyspace. */
    public @Nullable String keyspace() {
        return keyspace;
    }

    /** The key, as PostgreSQL writes it. */
    public String key() {
        return key;
    }

    /**
     * A key as PostgreSQL writes it.
     *
     * @throws IllegalArgumentException unless it is a Long, Integer, Short, BigInteger, UUID or String that can be a key
     */
    public static String textOf(@Nullable Object key) {
        if (key instanceof Long
                || key instanceof Integer
                || key instanceof Short
                || key instanceof BigInteger
                || key instanceof UUID
                || key instanceof CharSequence) {
            return settable("key", key.toString());
        }
        throw new IllegalArgumentException("A shard key is a Long, Integer, Short, BigInteger, UUID or String, not "
                + (key == null ? "null" : "a " + key.getClass().getName()));
    }

    private static String settable(String what, String text) {
        if (text.isEmpty()
                || text.length() > MAX_CHARS
                || text.codePoints().anyMatch(c -> c == 0 || Character.getType(c) == Character.SURROGATE)) {
            throw new IllegalArgumentException("A scope's " + what + " has 1 to " + MAX_CHARS
                    + " characters, and none of them is NUL or half a surrogate pair");
        }
        return text;
    }

    /** The scope that this thread is in. */
    public static Optional<KeyScope> current() {
        return Optional.ofNullable(CURRENT.get());
    }

    static @Nullable KeyScope currentOrNull() {
        return CURRENT.get();
    }

    /**
     * Does the work in this scope, and leaves it however the work ends.
     *
     * @throws IllegalStateException if the thread is in another key's scope
     */
    public <T extends @Nullable Object, E extends Throwable> T call(Work<T, E> work) throws E {
        KeyScope outer = CURRENT.get();
        if (outer != null && !agreesWith(outer)) {
            throw new IllegalStateException("Can't enter the scope of " + this + " inside the scope of " + outer
                    + ". Finish the work for one key first, or use no scope for work on several keys.");
        }
        CURRENT.set(outer == null || outer.keyspace == null ? this : outer);
        try {
            return work.call();
        } finally {
            CURRENT.set(outer);
        }
    }

    /** As {@link #call}, without a result. */
    public <E extends Throwable> void run(Task<E> task) throws E {
        this.<@Nullable Object, E>call(() -> {
            task.run();
            return null;
        });
    }

    /** A task that runs in this scope on whichever thread runs it. */
    public Runnable wrap(Runnable task) {
        return () -> run(task::run);
    }

    /** A task that runs in this scope on whichever thread calls it. */
    @SuppressWarnings("FunctionalInterfaceClash") // As in ExecutorService.submit.
    public <T extends @Nullable Object> Callable<T> wrap(Callable<T> task) {
        return () -> call(task::call);
    }

    private boolean agreesWith(KeyScope outer) {
        return key.equals(outer.key)
                && (keyspace == null || outer.keyspace == null || Objects.equals(keyspace, outer.keyspace));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof KeyScope scope && key.equals(scope.key) && Objects.equals(keyspace, scope.keyspace);
    }

    @Override
    public int hashCode() {
        return Objects.hash(keyspace, key);
    }

    @Override
    public String toString() {
        return "key " + key + (keyspace == null ? "" : " of " + keyspace);
    }
}
