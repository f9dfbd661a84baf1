package dev.drover.acceptance.clients;

import static dev.drover.acceptance.clients.Steps.stateOf;
import static org.jooq.impl.DSL.field;
import static org.jooq.impl.DSL.multiset;
import static org.jooq.impl.DSL.name;
import static org.jooq.impl.DSL.rank;
import static org.jooq.impl.DSL.rollup;
import static org.jooq.impl.DSL.select;
import static org.jooq.impl.DSL.sum;
import static org.jooq.impl.DSL.table;

import dev.drover.acceptance.harness.Endpoint;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jooq.BatchBindStep;
import org.jooq.CloseableResultQuery;
import org.jooq.DSLContext;
import org.jooq.DataType;
import org.jooq.EnumType;
import org.jooq.Field;
import org.jooq.Query;
import org.jooq.SQLDialect;
import org.jooq.Table;
import org.jooq.impl.DSL;
import org.jooq.impl.SQLDataType;

/** jOOQ, on items.sql. */
record Jooq(DSLContext sql) {
    private static final Table<?> ITEMS = table(name("items"));
    private static final Table<?> KINDS = table(name("kinds"));
    private static final Table<?> USERS = table(name("users"));
    private static final Field<String> EMAIL = field(name("email"), String.class);
    private static final Field<Long> TENANT = field(name("tenant"), Long.class);
    private static final Field<Integer> ID = field(name("id"), Integer.class);
    private static final Field<String> NAME = field(name("name"), String.class);
    private static final Field<String[]> TAGS = field(name("tags"), String[].class);
    private static final Field<String> ITEMS_KIND = field(name("items", "kind"), String.class);
    private static final Field<String> KIND = field(name("kinds", "kind"), String.class);

    public enum Mood implements EnumType {
        sad,
        fine,
        glad;

        @Override
        public String getLiteral() {
            return name();
        }

        @Override
        public String getName() {
            return "mood";
        }
    }

    static List<String> use(Endpoint database) throws SQLException {
        try (Connection connection = database.connect()) {
            Jooq client = new Jooq(DSL.using(connection, SQLDialect.POSTGRES));
            return new Steps()
                    .add("batch", client::batch)
                    .add("upsert", client::upsert)
                    .add("enums", client::enums)
                    .add("cancel", () -> client.cancel(database))
                    .add("loader", client::load)
                    .add("copy", client::copy)
                    .add("changed tenant", client::changedTenant)
                    .add("merge", client::merge)
                    .add("savepoint", client::savepoint)
                    .add("multiset", client::nested)
                    .add("reports", client::reports)
                    .add(
                            "meta",
                            () -> client.sql
                                    .meta()
                                    .filterSchemas(schema -> schema.getName().equals(database.user()))
                                    .ddl())
                    .lines();
        }
    }

    private Object batch() {
        BatchBindStep batch = sql.batch(sql.insertInto(ITEMS, TENANT, ID, TAGS).values(0L, 0, new String[0]));
        for (long tenant = 0; tenant < 10; tenant++) {
            batch = batch.bind(tenant, 100, new String[] {"é", null});
        }
        return Arrays.toString(batch.execute());
    }

    private Object upsert() {
        return sql.transactionResult(inner -> inner.dsl()
                .insertInto(ITEMS, TENANT, ID, NAME)
                .values(1L, 1, "one")
                .values(42L, 1, "new")
                .values(2L, 2, "two")
                .onConflict(TENANT, ID)
                .doUpdate()
                .set(NAME, DSL.excluded(NAME))
                .returningResult(TENANT, NAME, TAGS)
                .fetch()
                .formatCSV());
    }

    /** One statement is kept, so that the driver comes to prepare it and to ask for binary values. */
    private Object enums() {
        DataType<Mood> mood = SQLDataType.VARCHAR.asEnumDataType(Mood.class);
        Field<Mood> feeling = field(name("feeling"), mood);
        List<String> seen = new ArrayList<>();
        try (CloseableResultQuery<?> query = sql.select(
                        ID, feeling, field(name("feelings"), mood.array()), field(name("raw"), byte[].class))
                .from(ITEMS)
                .where(TENANT.le(DSL.param("tenant", 0L)), feeling.in(Mood.sad, Mood.glad))
                .orderBy(ID)
                .keepStatement(true)) {
            for (long tenant = 0; tenant < 8; tenant++) {
                seen.add(query.bind("tenant", tenant).fetch().formatCSV());
            }
        }
        return seen;
    }

    private Object cancel(Endpoint database) throws Exception {
        Query slow = sql.update(ITEMS).set(NAME, field("pg_sleep(600)::text", String.class));
        return Cancels.stateOf(database, slow::execute, slow::cancel);
    }

    private Object load() throws IOException {
        return sql.loadInto(ITEMS)
                .bulkAll()
                .commitAll()
                .loadCSV("tenant,id\n1,200\n2,200\n42,200\n")
                .fields(TENANT, ID)
                .execute()
                .stored();
    }

    private Object copy() {
        return sql.connectionResult(
                connection -> Pgjdbc.copyIn(connection, "users (tenant, email)", "1,ann\n2,bob\n3,eve\n42,joe\n"));
    }

    /** A record of a generated table stores itself with such a statement. */
    private Object changedTenant() {
        List<Query> stores = LongStream.range(1, 10)
                .<Query>mapToObj(
                        tenant -> sql.update(ITEMS).set(TENANT, tenant + 1).where(TENANT.eq(tenant), ID.eq(21)))
                .toList();
        return List.of(
                Arrays.toString(sql.batch(stores).execute()),
                sql.update(USERS).set(TENANT, TENANT.plus(1)).execute(),
                sql.select(TENANT, NAME, TAGS)
                        .from(ITEMS)
                        .where(ID.eq(21))
                        .fetch()
                        .formatCSV());
    }

    private Object merge() {
        Table<?> given = DSL.values(DSL.row(7L, "ann"), DSL.row(8L, "kim")).as("given", "shop", "address");
        Field<Long> shop = field(name("shop"), Long.class);
        Field<String> address = field(name("address"), String.class);
        int merged = sql.mergeInto(USERS)
                .using(given)
                .on(EMAIL.eq(address))
                .whenMatchedThenUpdate()
                .set(TENANT, shop)
                .whenNotMatchedThenInsert(TENANT, EMAIL)
                .values(shop, address)
                .execute();
        return merged
                + sql.select(TENANT, EMAIL).from(USERS).orderBy(EMAIL).fetch().formatCSV();
    }

    private Object savepoint() {
        return sql.transactionResult(outer -> List.of(
                outer.dsl()
                        .update(ITEMS)
                        .set(NAME, KIND)
                        .from(KINDS)
                        .where(ITEMS_KIND.eq(KIND))
                        .execute(),
                stateOf(() -> outer.dsl().transaction(inner -> {
                    inner.dsl().deleteFrom(ITEMS).orderBy(ID, TENANT).limit(12).execute();
                    inner.dsl()
                            .insertInto(USERS, TENANT, EMAIL)
                            .values(1L, "joe")
                            .execute();
                })),
                outer.dsl().fetchCount(ITEMS, NAME.eq("toy"))));
    }

    private Object nested() {
        return sql.select(
                        KIND,
                        multiset(select(ID, TAGS)
                                .from(ITEMS)
                                .where(ITEMS_KIND.eq(KIND))
                                .orderBy(ID.desc())
                                .limit(3)))
                .from(KINDS)
                .orderBy(KIND)
                .fetch()
                .formatJSON();
    }

    private Object reports() {
        return List.of(
                sql.select(ITEMS_KIND, sum(ID))
                        .from(ITEMS)
                        .groupBy(rollup(ITEMS_KIND))
                        .orderBy(1, 2)
                        .fetch()
                        .formatCSV(),
                sql.select(TENANT, ID, rank().over().orderBy(ID))
                        .from(ITEMS)
                        .orderBy(TENANT, ID)
                        .seek(2L, 12)
                        .limit(5)
                        .fetch()
                        .formatCSV());
    }
}
