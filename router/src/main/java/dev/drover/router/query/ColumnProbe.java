package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Schema;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.resource.SqlFile;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Asks PostgreSQL for the types and collations of a query's columns, without running the query. */
final class ColumnProbe {
    private static final String SQL = SqlFile.read(ColumnProbe.class, "columns.sql");
    private static final int RECORD = 2249;
    private static final int RECORD_ARRAY = 2287;

    private ColumnProbe() {}

    static CompletableFuture<Layout> ask(ShardLink link, Schema schema, String sql, Parameters parameters) {
        return link.describe(sql, parameters.types()).thenCompose(description -> {
            List<Column> columns = Objects.requireNonNull(description.columns());
            if (columns.stream().anyMatch(column -> column.typeOid() == RECORD || column.typeOid() == RECORD_ARRAY)) {
                throw anonymousRecord();
            }
            String probe = SQL.formatted(
                    sql, Layout.list(columns.size(), Layout::name), Layout.list(columns.size(), i -> ask(i, columns)));
            return link.rows(Request.of(probe, parameters, Formats.TEXT).withoutNotices())
                    .thenApply(rows -> new Layout(IntStream.range(0, columns.size())
                            .mapToObj(i -> carrier(schema, columns.get(i).typeOid(), rows.get(i)))
                            .toList()));
        });
    }

    static SqlError anonymousRecord() {
        return SqlError.refusal(
                "send an anonymous record from one shard to another",
                "PostgreSQL can't read a value of type record back in.",
                "Cast the record to a composite type, or select its fields.");
    }

    private static String ask(int place, List<Column> columns) {
        String name = Layout.name(place);
        return "(" + place + ", pg_catalog.pg_typeof(" + name + "), "
                + columns.get(place).typeModifier() + ", pg_catalog.pg_collation_for(" + name + "::pg_catalog.text))";
    }

    private static Carrier carrier(Schema schema, int oid, Row facts) {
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
                facts.textOrNull(3),
                binary && facts.isTrue(6));
    }
}
