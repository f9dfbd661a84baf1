package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.sql.Command;
import dev.drover.router.exec.Description;
import dev.drover.router.exec.ListedRows;
import dev.drover.router.exec.Outcome;
import dev.drover.router.failover.ReadSettings;
import dev.drover.router.query.FanoutSettings;
import dev.drover.router.shadow.Shadow;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Row;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Drover's own settings. A shard has no default for them, and takes any name and value that has a dot in it. */
final class OwnSettings {
    private static final Map<String, String> DEFAULTS = new TreeMap<>(
            Map.of("drover.key", "", "drover.keyspace", "", "drover.traceparent", "", Shadow.SETTING, "on"));

    static {
        DEFAULTS.putAll(FanoutSettings.DEFAULTS);
        DEFAULTS.putAll(ReadSettings.DEFAULTS);
        DEFAULTS.put(Introspections.SHOW_INTERNALS, "off");
    }

    private OwnSettings() {}

    /** A misspelt name would leave a key scope or a limit off without a word. Other prefixes pass. */
    static void validate(String name, String value) {
        if (name.startsWith("drover.") && !DEFAULTS.containsKey(name)) {
            throw SqlError.of(SqlState.UNDEFINED_OBJECT, "unrecognized configuration parameter \"" + name + "\"")
                    .with(SqlError.HINT, "Drover's settings are " + String.join(", ", DEFAULTS.keySet()) + ".");
        }
        FanoutSettings.validate(name, value);
        ReadSettings.validate(name, value);
        Introspections.showsInternals(asked -> asked.equals(name) ? value : null);
    }

    static boolean covers(Command.Show show) {
        return defaultOf(show) != null;
    }

    static Description describe(Run run, Command.Show show) {
        Column column = new Column(Objects.requireNonNull(show.name()), 0, 0, Oids.TEXT, -1, -1);
        return new Description(run.statement().parameterTypes, List.of(column));
    }

    static CompletableFuture<Outcome> show(Run run, Command.Show show, Portal portal, Delivery delivery) {
        run.session.driverScope().apply();
        String set = run.setting(Objects.requireNonNull(show.name()));
        String value = set == null || set.isEmpty() ? Objects.requireNonNull(defaultOf(show)) : set;
        delivery.announce(run.session.output(), describe(run, show).columns(), run.resultFormats());
        return run.session
                .dispatcher()
                .fetch(run, portal, new ListedRows(List.of(Row.ofText(run.charset(), value)), "SHOW"), delivery);
    }

    private static @Nullable String defaultOf(Command.Show show) {
        String name = show.name();
        return name == null ? null : DEFAULTS.get(name);
    }
}
