package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.wire.ScopeMessage;
import org.jspecify.annotations.Nullable;

/** The key scope that a driver has sent. It acts as SET LOCAL in each transaction, which must keep to its first. */
final class DriverScope {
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
