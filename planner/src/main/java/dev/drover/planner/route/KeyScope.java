package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Template;
import dev.drover.planner.sql.Utility;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A key scope: the tables of one keyspace hold one key's rows only. The filters read the key from the shard's own
 * drover.key, so one text, and one prepared statement, serves every key.
 */
final class KeyScope {
    static final String SETTING = "drover.key";

    private final KeyedRows rows;
    private final Keyspace keyspace;

    /** Keys that must all be the scope's, and the refusal for when that can't be told. */
    record Requirement(KeyFilter keys, KeyType type, SqlError ifUnsure) implements Footprint.Requirement {
        @Override
        public void check(Footprint whole, ShardMap map, Arguments arguments) {
            List<String> scope = KeyValues.keys(KeyFilter.scopeKey(type), arguments);
            if (keys.isWithin(leaf -> leaf instanceof KeyFilter.Value value && isOnly(value, scope, arguments))) {
                return;
            }
            if (scope == null
                    || !keys.isWithin(
                            leaf -> leaf instanceof KeyFilter.Value v && KeyValues.keys(v, arguments) != null)) {
                throw ifUnsure;
            }
            throw SqlError.of(SqlState.INSUFFICIENT_PRIVILEGE, "row is outside the key scope")
                    .with(
                            SqlError.DETAIL,
                            SETTING + " is " + arguments.scopeKey() + ", and the statement gives another key.")
                    .with(SqlError.HINT, "Change " + SETTING + ", or reset it.");
        }

        private static boolean isOnly(KeyFilter.Value value, @Nullable List<String> scope, Arguments arguments) {
            if (value.operand() instanceof Operand.ScopeKey) {
                return true;
            }
            List<String> keys = KeyValues.keys(value, arguments);
            return keys != null && scope != null && scope.containsAll(keys);
        }
    }

    KeyScope(PlanContext context, Keyspace keyspace) {
        this.keyspace = keyspace;
        rows = new KeyedRows(context, keyspace, "scope", "in a key scope", false, (key, bucketHash) -> condition(key));
    }

    /** The statement with its filters; null if it needs none. */
    @Nullable
    Template rewrite(Resolution resolution) {
        refuseWholeTableStatements(resolution);
        return rows.rewrite(resolution);
    }

    private void refuseWholeTableStatements(Resolution resolution) {
        Statement statement = resolution.statement();
        if (statement instanceof Utility.Copy copy && copy.from() && rows.areIn(resolution)) {
            throw SqlError.refusal(
                    "run COPY FROM in a key scope",
                    "Its rows can't be held to the scope's key.",
                    "Use INSERT, or reset " + SETTING + " first.");
        }
        if (statement instanceof Utility.Truncate truncate && (truncate.cascade() || rows.areIn(resolution))) {
            throw SqlError.refusal(
                    "run TRUNCATE in a key scope",
                    "It would remove the rows of every key.",
                    "Use DELETE, or reset " + SETTING + " first.");
        }
    }

    private String condition(String key) {
        return key + " OPERATOR(pg_catalog.=) pg_catalog.current_setting('" + SETTING + "')::"
                + keyspace.keyType().sqlType();
    }
}
