package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Oids;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Reply;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.ScopeMessage;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The key scope that a driver has sent. It acts as SET LOCAL in each transaction, which must keep to its first. */
final class DriverScope {
    private static final String SET_BOTH =
            "SELECT pg_catalog.set_config('drover.key', $1, true), pg_catalog.set_config('drover.keyspace', $2, true)";
    private static final int[] TWO_TEXTS = {Oids.TEXT, Oids.TEXT};

    private final Session session;
    private ScopeMessage wanted = ScopeMessage.NONE;
    private @Nullable Transaction lastTransaction;
    private ScopeMessage ofLastTransaction = ScopeMessage.NONE;

    DriverScope(Session session) {
        this.session = session;
    }

    void change(ScopeMessage scope) {
        wanted = scope;
    }

    boolean isSet() {
        return !wanted.key().isEmpty();
    }

    /** Called before each statement is planned. Ending a transaction plans nothing, so any scope may do that. */
    void apply() {
        Transaction transaction = isSet() ? session.transaction() : session.transactionOrNull();
        if (transaction == null) {
            return;
        }
        if (transaction != lastTransaction) {
            lastTransaction = transaction;
            ofLastTransaction = wanted;
        } else if (!wanted.equals(ofLastTransaction)) {
            throw SqlError.of(SqlState.ACTIVE_SQL_TRANSACTION, "the key scope cannot change inside a transaction")
                    .with(
                            SqlError.DETAIL,
                            "The transaction began " + describe(ofLastTransaction) + ", and this statement is "
                                    + describe(wanted) + ".")
                    .with(
                            SqlError.HINT,
                            "Enter the scope before the transaction begins, and commit before leaving it.");
        }
        if (isSet()) {
            set("drover.key", wanted.key());
            if (!wanted.keyspace().isEmpty()) {
                set("drover.keyspace", wanted.keyspace());
            }
        }
    }

    /**
     * For a query or write that is a transaction by itself, and so gets no BEGIN and no SET LOCAL. The scope goes in the
     * same batch, and ends with it.
     */
    void sendAhead(Backend backend) {
        if (!isSet()) {
            return;
        }
        SessionSettings settings = session.settings();
        byte[][] values = {
            wanted.key().getBytes(settings.charset()),
            Objects.requireNonNullElse(settings.get("drover.keyspace"), "").getBytes(settings.charset())
        };
        backend.prefaceNext(() -> {
            String statement = backend.prepare(SET_BOTH, TWO_TEXTS, SET_BOTH, Reply.SWALLOW);
            backend.bind("", statement, new Parameters(TWO_TEXTS, Formats.TEXT, values), Formats.TEXT, Reply.SWALLOW);
            backend.execute("", 0, Reply.SWALLOW);
        });
    }

    private void set(String name, String value) {
        if (!value.equals(session.settings().get(name))) {
            session.settings().set(name, value, true);
        }
    }

    private static String describe(ScopeMessage scope) {
        return scope.key().isEmpty()
                ? "outside any scope"
                : "in the scope of key " + scope.key() + (scope.keyspace().isEmpty() ? "" : " of " + scope.keyspace());
    }
}
