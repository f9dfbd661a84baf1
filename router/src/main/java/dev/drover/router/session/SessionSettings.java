package dev.drover.router.session;

import dev.drover.planner.sql.Command.Isolation;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Defaults;
import dev.drover.router.backend.Settings;
import dev.drover.router.wire.ClientEncoding;
import java.nio.charset.Charset;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A client's run-time parameters, with their transactional behaviour. Shards are brought up to date from here. */
final class SessionSettings {
    static final String CLIENT_ENCODING = "client_encoding";

    private static final String IS_SUPERUSER = "is_superuser";
    private static final Pattern TIME = Pattern.compile("\\s*(\\d+(?:\\.\\d*)?)\\s*([a-z]*)\\s*");
    private static final Map<String, Double> MILLIS_IN =
            Map.of("us", 0.001, "s", 1e3, "min", 60e3, "h", 3600e3, "d", 86_400e3);

    /** What holds now, and what will hold after COMMIT. They differ by SET LOCAL. */
    record Scope(Settings effective, Settings lasting) {}

    private final String loginRole;
    private final Settings startup;
    private final Defaults defaults;
    private final Map<String, String> reportedAtLogin;
    private final Map<String, String> superusers = new HashMap<>(0);
    private Map<String, String> reported;
    private Settings lastReported;
    private Settings committed;
    private Scope scope;
    private Charset charset;

    SessionSettings(String loginRole, Settings startup, Defaults defaults, Map<String, String> reportedAtLogin) {
        this.loginRole = loginRole;
        this.startup = startup;
        this.defaults = defaults;
        this.reportedAtLogin = reportedAtLogin;
        reported = reportedAtLogin;
        lastReported = startup;
        committed = startup;
        scope = new Scope(startup, startup);
        charset = ClientEncoding.charset(reportedAtLogin.getOrDefault(CLIENT_ENCODING, "UTF8"));
    }

    /** As they were when the transaction began. */
    Settings committed() {
        return committed;
    }

    Settings effective() {
        return scope.effective;
    }

    @Nullable
    String get(String name) {
        String value = scope.effective.get(name);
        return value != null ? value : defaults.get(name);
    }

    Charset charset() {
        return charset;
    }

    boolean standardConformingStrings() {
        return !"off".equals(get("standard_conforming_strings"));
    }

    private @Nullable String atBegin(String name) {
        String value = committed.get(name);
        return value != null ? value : defaults.get(name);
    }

    boolean isReadOnlyByDefault() {
        String value = atBegin("default_transaction_read_only");
        return value != null && Set.of("on", "true", "yes", "1").contains(value.toLowerCase(Locale.ROOT));
    }

    Isolation defaultIsolation() {
        String value = atBegin("default_transaction_isolation");
        return value == null || value.equals("read committed")
                ? Isolation.READ_COMMITTED
                : TransactionCommands.isolation(value);
    }

    @Nullable
    String scopeKey() {
        String key = get("drover.key");
        return key == null || key.isEmpty() ? null : key;
    }

    /** The value of a timeout; 0 for none. */
    long millis(String name) {
        String value = get(name);
        if (value == null || value.equals("0")) {
            return 0;
        }
        Matcher time = TIME.matcher(value);
        return time.matches()
                ? Math.round(Double.parseDouble(time.group(1)) * MILLIS_IN.getOrDefault(time.group(2), 1.0))
                : 0;
    }

    /** Whether a value that a shard shows is the one known here. An unset parameter of one's own shows as empty. */
    boolean shows(String name, String value) {
        String known = get(name);
        if (known != null) {
            return known.equals(value);
        }
        return switch (name) {
            case Settings.ROLE -> value.equals("none");
            case Settings.SESSION_AUTHORIZATION -> value.equals(loginRole);
            default -> value.isEmpty() && name.contains(".");
        };
    }

    String currentRole() {
        String role = get(Settings.ROLE);
        return role == null || role.equals("none")
                ? Objects.requireNonNullElse(get(Settings.SESSION_AUTHORIZATION), loginRole)
                : role;
    }

    /** Sets a parameter to a value as SHOW gives it, or back to its value at login if that is null. */
    void set(String name, @Nullable String value, boolean local) {
        String stored = value == null ? startup.get(name) : value;
        Settings effective = with(scope.effective, name, stored);
        restore(new Scope(effective, local ? scope.lasting : with(scope.lasting, name, stored)));
    }

    private Settings with(Settings settings, String name, @Nullable String value) {
        if (name.equals(Settings.SESSION_AUTHORIZATION)) {
            return settings.with(Settings.ROLE, null).with(name, loginRole.equals(value) ? null : value);
        }
        boolean isDefault = name.equals(Settings.ROLE) && "none".equals(value) && defaults.get(name) == null;
        return settings.with(name, isDefault ? null : value);
    }

    /** RESET ALL, which leaves the role alone. */
    void resetAll() {
        restore(new Scope(keepingRole(scope.effective), keepingRole(scope.lasting)));
    }

    private Settings keepingRole(Settings from) {
        return startup.with(Settings.ROLE, from.get(Settings.ROLE))
                .with(Settings.SESSION_AUTHORIZATION, from.get(Settings.SESSION_AUTHORIZATION));
    }

    void discardAll() {
        committed = startup;
        rollback();
    }

    /** Learns, from a shard that has the current settings, the one reported parameter that follows from others. */
    void learnFrom(Backend backend) {
        superusers.put(currentRole(), backend.reported().getOrDefault(IS_SUPERUSER, "off"));
    }

    Scope mark() {
        return scope;
    }

    void restore(Scope marked) {
        String encoding = marked.effective.get(CLIENT_ENCODING);
        if (!Objects.equals(encoding, scope.effective.get(CLIENT_ENCODING))) {
            charset = ClientEncoding.charset(encoding == null ? "UTF8" : encoding);
        }
        scope = marked;
    }

    void commit() {
        committed = scope.lasting;
        rollback();
    }

    void rollback() {
        if (scope.effective != committed || scope.lasting != committed) {
            restore(new Scope(committed, committed));
        }
    }

    /** Tells of each parameter that PostgreSQL reports by itself and that has changed since the last call. */
    void reportChanges(BiConsumer<String, String> parameterStatus) {
        if (scope.effective == lastReported) {
            return;
        }
        lastReported = scope.effective;
        Map<String, String> now = new HashMap<>(reportedAtLogin);
        now.replaceAll((shown, atLogin) -> {
            String name = shown.toLowerCase(Locale.ROOT);
            String value = name.equals(IS_SUPERUSER) ? superusers.get(currentRole()) : lastReported.get(name);
            return value == null || value.equals(startup.get(name)) ? atLogin : value;
        });
        now.forEach((name, value) -> {
            if (!value.equals(reported.get(name))) {
                parameterStatus.accept(name, value);
            }
        });
        reported = now.equals(reportedAtLogin) ? reportedAtLogin : now;
    }
}
