package dev.drover.planner.route;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a statement may do to the session besides reading and writing rows.
 *
 * @param settings its own calls of set_config, and those of its views
 * @param customSettings the names with a dot that users' code was seen to set
 */
public record Effects(Set<Kind> kinds, List<SettingChange> settings, Set<String> customSettings) {
    public static final Effects NONE = new Effects(Set.of(), List.of(), Set.of());

    public enum Kind {
        /** Takes or releases an advisory lock that outlives the transaction. */
        SESSION_ADVISORY_LOCK,
        TRANSACTION_ADVISORY_LOCK,
        /** Creates or uses temporary objects. */
        TEMPORARY_OBJECTS,
        NOTIFY,
        /** Calls nextval or setval, or may do so for a column's default, which currval and lastval then remember. */
        ADVANCES_SEQUENCE,
        /** Calls currval or lastval. */
        READS_SEQUENCE_STATE,
        SETS_SEED,
        /** Runs code that has COMMIT or ROLLBACK in it. */
        ENDS_TRANSACTION,
        /** Runs users' code that may change any state of the session: settings, cursors, LISTEN, all of the above. */
        OPAQUE
    }

    /** One call of set_config. */
    public record SettingChange(Operand name, Operand local) {
        /** The setting's name in lower case, or null if only PostgreSQL can tell. */
        public @Nullable String nameIn(Arguments arguments) {
            String text = name.text(arguments);
            return text == null ? null : text.toLowerCase(Locale.ROOT);
        }

        /** Whether the change is certain to end with the transaction. */
        public boolean isLocalIn(Arguments arguments) {
            String text = local.text(arguments);
            return text != null && Set.of("true", "t", "on", "1", "\1").contains(text.toLowerCase(Locale.ROOT));
        }
    }

    public boolean has(Kind kind) {
        return kinds.contains(kind);
    }

    public boolean isEmpty() {
        return kinds.isEmpty() && settings.isEmpty();
    }
}
