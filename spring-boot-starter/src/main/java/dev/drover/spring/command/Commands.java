package dev.drover.spring.command;

import dev.drover.spring.store.Store;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ParameterizedTypeReference;
import org.springframework.util.Assert;
import tools.jackson.databind.JavaType;

/** Runs work once for each key and command id, and gives every retry the first result. */
public final class Commands {
    public static final String TABLE = "drover_commands";

    private static final Pattern PLAIN_NAME = Pattern.compile("[a-z_][a-z0-9_]{0,46}");

    private record Stored(byte[] digest, @Nullable String result) {}

    private final Store store;
    private final ObservationRegistry observations;
    private final String table;

    public Commands(Store store, ObservationRegistry observations) {
        this(store, observations, TABLE);
    }

    private Commands(Store store, ObservationRegistry observations, String table) {
        this.store = store;
        this.observations = observations;
        this.table = table;
    }

    /** The name of the table that holds the commands of a further keyspace. */
    public static String tableFor(String distributedTable) {
        Assert.isTrue(
                PLAIN_NAME.matcher(distributedTable).matches(),
                () -> "name the keyspace by a table of up to 47 lower-case letters, digits and _, without its schema: "
                        + distributedTable);
        return TABLE + "_" + distributedTable;
    }

    /** The commands of a further keyspace, whose table {@code DroverTables.createCommands} made. */
    public Commands in(String distributedTable) {
        return new Commands(store, observations, tableFor(distributedTable));
    }

    /**
     * Runs the work and stores its result, in the caller's transaction or else in a new one. If the key already has a
     * command of this id, returns its result instead, waiting for it if it is still running. Work that fails stores
     * nothing, so a retry runs it again.
     *
     * @param payload what was asked for; only its digest is kept
     * @throws CommandConflictException if the id was used with another payload
     */
    public <T extends @Nullable Object> T execute(
            Object key, String id, @Nullable Object payload, Class<T> resultType, Supplier<T> work) {
        return execute(key, id, payload, store.json().mapper().constructType(resultType), work);
    }

    /** The same for a generic result, such as a list. */
    public <T> T execute(
            Object key,
            String id,
            @Nullable Object payload,
            ParameterizedTypeReference<T> resultType,
            Supplier<T> work) {
        return execute(key, id, payload, store.json().mapper().constructType(resultType.getType()), work);
    }

    private <T extends @Nullable Object> T execute(
            Object key, String id, @Nullable Object payload, JavaType resultType, Supplier<T> work) {
        Store.requireKey(key);
        Store.requireName("a command id", id);
        byte[] digest = store.json().digest(payload);
        Observation observation = Observation.createNotStarted("drover.command", observations)
                .lowCardinalityKeyValue("outcome", "executed");
        // The first caller also gets what was stored: a result that can't be read back fails now, not at a retry.
        Supplier<T> once =
                () -> store.json().mapper().readValue(result(key, id, digest, work, observation), resultType);
        return observation.observe(() -> store.inTransaction(once));
    }

    private String result(
            Object key, String id, byte[] digest, Supplier<? extends @Nullable Object> work, Observation observation) {
        // It goes round again only if the stored result expires between the two statements.
        while (!claim(key, id, digest)) {
            Optional<Stored> stored = store.sql(
                            "SELECT digest, result FROM " + table + " WHERE shard_key = ? AND id = ?")
                    .params(key, id)
                    .query((row, number) -> new Stored(row.getBytes(1), row.getString(2)))
                    .optional();
            if (stored.isPresent()) {
                if (!Arrays.equals(stored.get().digest(), digest)) {
                    observation.lowCardinalityKeyValue("outcome", "rejected");
                    throw new CommandConflictException("command id", id);
                }
                observation.lowCardinalityKeyValue("outcome", "replayed");
                String result = stored.get().result();
                if (result == null) {
                    throw new IllegalStateException("command \"" + id + "\" is already running in this transaction");
                }
                return result;
            }
        }
        String result = store.json().write(work.get());
        store.sql("UPDATE " + table + " SET result = ?::json WHERE shard_key = ? AND id = ?")
                .params(result, key, id)
                .update();
        return result;
    }

    /** The primary key makes a concurrent retry wait here until the first attempt has ended. */
    private boolean claim(Object key, String id, byte[] digest) {
        return store.sql("INSERT INTO " + table + " (shard_key, id, digest) VALUES (?, ?, ?) ON CONFLICT DO NOTHING")
                        .params(key, id, digest)
                        .update()
                == 1;
    }
}
