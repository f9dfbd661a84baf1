package dev.drover.spring.store;

import dev.drover.jdbc.KeyScope;
import dev.drover.router.resource.SqlFile;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;
import tools.jackson.databind.json.JsonMapper;

/** The application's database, as the patterns use it. All of it goes through the router, so moves need no care here. */
public final class Store {
    private static final int MAX_NAME_CHARS = 200;

    private final JdbcClient sql;
    private final TransactionTemplate transactions;
    private final Json json;

    public Store(DataSource dataSource, PlatformTransactionManager transactionManager, JsonMapper mapper) {
        this.sql = JdbcClient.create(dataSource);
        this.transactions = new TransactionTemplate(transactionManager);
        this.json = new Json(mapper);
    }

    /** Checks text that becomes part of a primary key. */
    public static String requireName(String what, @Nullable String name) {
        if (name == null || name.isBlank() || name.length() > MAX_NAME_CHARS || name.indexOf('\0') >= 0) {
            throw new IllegalArgumentException(what + " must be text of 1 to " + MAX_NAME_CHARS + " characters");
        }
        return name;
    }

    public static Object requireKey(Object key) {
        KeyScope.textOf(key);
        return key;
    }

    public JdbcClient.StatementSpec sql(String statement) {
        return sql.sql(statement);
    }

    public Json json() {
        return json;
    }

    /** Joins the caller's transaction, or else runs in a new one. */
    @SuppressWarnings("NullAway") // The template returns null only if the work does.
    public <T extends @Nullable Object> T inTransaction(Supplier<T> work) {
        return transactions.execute(status -> work.get());
    }

    /** For background work over all keys, which a role's drover.single_shard_only isn't meant to stop. */
    public <T> T overAllShards(Supplier<T> work) {
        return inTransaction(() -> {
            sql("SET LOCAL drover.single_shard_only = off").update();
            return work.get();
        });
    }

    /** Runs one query over the shards that answer, so that a shard that is down holds up only its own keys. */
    public <T> T overLiveShards(Supplier<T> query) {
        return overAllShards(() -> {
            sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED").update();
            sql("SET LOCAL drover.partial_results = on").update();
            sql("SET LOCAL drover.shard_timeout = '10s'").update();
            return query.get();
        });
    }

    /** The starter's tables that the migrations have made, each with its kind: commands, outbox and so on. */
    public Map<String, String> tables() {
        Map<String, String> kinds = new TreeMap<>();
        inTransaction(() -> sql(SqlFile.read(Store.class, "tables.sql")).query().listOfRows())
                .forEach(row -> kinds.put(String.valueOf(row.get("name")), String.valueOf(row.get("kind"))));
        return kinds;
    }
}
