package dev.drover.planner.sql;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Statements about the session: its transaction, settings, prepared statements, cursors and notifications. */
public sealed interface Command extends Statement {
    enum Isolation {
        READ_UNCOMMITTED,
        READ_COMMITTED,
        REPEATABLE_READ,
        SERIALIZABLE;

        /** As {@code transaction_isolation} spells it. */
        public String setting() {
            return name().toLowerCase(Locale.ROOT).replace('_', ' ');
        }
    }

    /** A mode that the statement doesn't name is null. */
    record Modes(
            @Nullable Isolation isolation,
            @Nullable Boolean readOnly,
            @Nullable Boolean deferrable) {}

    /** BEGIN or, if {@code start}, START TRANSACTION, which has another command tag. */
    record Begin(Span span, boolean start, Modes modes) implements Command {}

    /** COMMIT or END. */
    record Commit(Span span, boolean chain) implements Command {}

    /** ROLLBACK or ABORT. */
    record Rollback(Span span, boolean chain) implements Command {}

    record Savepoint(Span span, String name) implements Command {}

    record Release(Span span, String name) implements Command {}

    record RollbackTo(Span span, String name) implements Command {}

    record PrepareTransaction(Span span, String id) implements Command {}

    /** COMMIT PREPARED or ROLLBACK PREPARED. */
    record FinishPrepared(Span span, boolean commit, String id) implements Command {}

    /**
     * One parameter that SET changes.
     *
     * @param name in lower case, as pg_settings would find it: timezone, role, session_authorization, drover.key
     * @param values decoded, one for each item of a list; empty for DEFAULT and FROM CURRENT. A time zone given as
     *     an interval is its SQL text
     */
    record Setting(String name, List<String> values) {}

    /** SET in any form but the three below. Only SET SESSION CHARACTERISTICS has several settings. */
    record Set(Span span, boolean local, List<Setting> settings, boolean fromCurrent) implements Command {}

    record SetTransaction(Span span, Modes modes) implements Command {}

    record SetSnapshot(Span span, String id) implements Command {}

    /** {@code constraints} is empty for ALL. */
    record SetConstraints(Span span, List<Name> constraints, boolean deferred) implements Command {}

    /** The name is normalised like a {@link Setting}'s, and null for ALL. */
    record Reset(Span span, @Nullable String name) implements Command {}

    /** The name is normalised like a {@link Setting}'s, and null for ALL. */
    record Show(Span span, @Nullable String name) implements Command {}

    record Discard(Span span, What what) implements Command {
        public enum What {
            ALL,
            PLANS,
            SEQUENCES,
            TEMP
        }
    }

    /** {@code source.slice(statement.span())} is the prepared statement on its own. */
    record Prepare(Span span, String name, List<TypeName> types, Statement statement) implements Command {}

    record Execute(Span span, String name, List<Expr> args) implements Command {}

    /** The name is null for ALL. */
    record Deallocate(Span span, @Nullable String name) implements Command {}

    /** {@code scroll} is null if the statement says neither SCROLL nor NO SCROLL. */
    record Declare(
            Span span,
            String name,
            boolean binary,
            @Nullable Boolean scroll,
            boolean hold,
            Query query) implements Command {}

    /** FETCH or MOVE. NEXT is FORWARD 1, LAST is ABSOLUTE -1, and ALL is a count of {@link #ALL}. */
    record Fetch(Span span, boolean move, Direction direction, long count, String cursor) implements Command {
        public static final long ALL = Long.MAX_VALUE;

        public enum Direction {
            FORWARD,
            BACKWARD,
            ABSOLUTE,
            RELATIVE
        }
    }

    /** The cursor is null for ALL. */
    record Close(Span span, @Nullable String cursor) implements Command {}

    record Listen(Span span, String channel) implements Command {}

    /** The channel is null for {@code *}. */
    record Unlisten(Span span, @Nullable String channel) implements Command {}

    record Notify(Span span, String channel, @Nullable String payload) implements Command {}
}
