package dev.drover.router.query;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.query.StepSql;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Schema;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.resource.SqlFile;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Asks PostgreSQL for the types and collations of a query's columns, without running the query. */
final class ColumnProbe {
    private static final String SQL = SqlFile.read(ColumnProbe.class, "type.sql");

    private static final int MAX_TYPES = 10_000;

    /** Finding a type's facts costs a shard several times what the rest of a probe does, so they are kept. */
    private static final LoadingCache<Schema, Cache<TypeKey, Row>> TYPES = Caffeine.newBuilder()
            .weakKeys()
            .build(schema -> Caffeine.newBuilder().maximumSize(MAX_TYPES).build());

    private record TypeKey(
            Shard shard,
            String oid,
            int modifier,
            String role,
            @Nullable String searchPath) {}

    private static final LoadingCache<Schema, Cache<StoredKey, Carrier>> STORED = Caffeine.newBuilder()
            .weakKeys()
            .build(schema -> Caffeine.newBuilder().maximumSize(MAX_TYPES).build());

    /** What decides how a table's column travels. The names of types and collations depend on who looks them up. */
    private record StoredKey(
            String type,
            @Nullable String collation,
            String role,
            @Nullable String searchPath) {}

    private ColumnProbe() {}

    /** The layout of a step that selects only tables' columns, if each is like one that has been probed. */
    static @Nullable Layout recall(Execution execution, StepSql sql) {
        Cache<StoredKey, Carrier> known = STORED.get(execution.schema());
        List<Carrier> carriers = new ArrayList<>();
        for (StoredKey key : keys(execution, sql)) {
            Carrier carrier = known.getIfPresent(key);
            if (carrier == null) {
                return null;
            }
            carriers.add(carrier);
        }
        return carriers.isEmpty() ? null : new Layout(carriers);
    }

    static void remember(Execution execution, StepSql sql, Layout layout) {
        List<StoredKey> keys = keys(execution, sql);
        for (int i = 0; i < keys.size(); i++) {
            STORED.get(execution.schema()).put(keys.get(i), layout.column(i));
        }
    }

    private static List<StoredKey> keys(Execution execution, StepSql sql) {
        String role = execution.plan().context().role();
        String searchPath = execution.setting("search_path");
        return sql.storedColumns().stream()
                .map(column -> new StoredKey(column.typeSql(), column.collationSql(), role, searchPath))
                .toList();
    }

    static CompletableFuture<Layout> ask(ShardLink link, Execution execution, String sql, Parameters parameters) {
        return link.describe(sql, parameters.types()).thenCompose(description -> {
            List<Column> columns = Objects.requireNonNull(description.columns());
            if (columns.stream()
                    .anyMatch(column -> column.typeOid() == Oids.RECORD || column.typeOid() == Oids.RECORD_ARRAY)) {
                throw anonymousRecord();
            }
            // A row description gives neither domains nor collations.
            String probe =
                    "SELECT " + Layout.list(columns.size(), ColumnProbe::ask) + " FROM (SELECT) AS one LEFT JOIN ("
                            + sql + ") AS step(" + Layout.list(columns.size(), Layout::name) + ") ON false";
            return link.rows(Request.of(probe, parameters, Formats.TEXT).withoutNotices())
                    .thenCompose(rows -> Futures.all(IntStream.range(0, columns.size())
                            .mapToObj(i -> carrier(link, execution, columns.get(i), rows.getFirst(), 2 * i))
                            .toList()))
                    .thenApply(Layout::new);
        });
    }

    static SqlError anonymousRecord() {
        return SqlError.refusal(
                "send an anonymous record from one shard to another",
                "PostgreSQL can't read a value of type record back in.",
                "Cast the record to a composite type, or select its fields.");
    }

    private static String ask(int place) {
        String name = Layout.name(place);
        return "pg_catalog.pg_typeof(" + name + ")::pg_catalog.oid, pg_catalog.pg_collation_for(" + name
                + "::pg_catalog.text)";
    }

    private static CompletableFuture<Carrier> carrier(
            ShardLink link, Execution execution, Column column, Row probed, int at) {
        TypeKey key = new TypeKey(
                link.shard(),
                probed.text(at),
                column.typeModifier(),
                execution.plan().context().role(),
                execution.setting("search_path"));
        Cache<TypeKey, Row> types = TYPES.get(execution.schema());
        Row known = types.getIfPresent(key);
        Parameters arguments = new Parameters(
                new int[0],
                Formats.TEXT,
                Row.ofText(execution.charset(), key.oid(), Integer.toString(key.modifier()))
                        .values());
        CompletableFuture<Row> facts = known != null
                ? CompletableFuture.completedFuture(known)
                : link.rows(Request.of(SQL, arguments, Formats.TEXT)).thenApply(rows -> {
                    types.put(key, rows.getFirst());
                    return rows.getFirst();
                });
        return facts.thenApply(row -> carrier(execution.schema(), column.typeOid(), row, probed.textOrNull(at + 1)));
    }

    private static Carrier carrier(Schema schema, int oid, Row facts, @Nullable String collation) {
        String implied = facts.textOrNull(3);
        // The shard that answered may not be the home shard, whose OIDs are the ones in use here.
        DataType type = schema.type(oid);
        int arrayOid = DataType.isFixedOid(oid) ? (int) facts.number(5) : type == null ? 0 : type.arrayOid();
        boolean binary = facts.isTrue(4) && arrayOid != 0;
        return new Carrier(
                !binary,
                binary ? oid : Carrier.TEXT.elementOid(),
                binary ? arrayOid : Carrier.TEXT.arrayOid(),
                facts.text(0),
                facts.text(1),
                facts.textOrNull(2),
                implied == null || implied.equals(collation) ? null : collation,
                binary && facts.isTrue(6));
    }
}
