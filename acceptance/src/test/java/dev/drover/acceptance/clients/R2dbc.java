package dev.drover.acceptance.clients;

import dev.drover.acceptance.harness.Endpoint;
import io.netty.buffer.Unpooled;
import io.r2dbc.postgresql.PostgresqlConnectionConfiguration;
import io.r2dbc.postgresql.PostgresqlConnectionFactory;
import io.r2dbc.postgresql.api.PostgresqlConnection;
import io.r2dbc.postgresql.api.PostgresqlResult;
import io.r2dbc.postgresql.api.PostgresqlStatement;
import io.r2dbc.postgresql.codec.EnumCodec;
import io.r2dbc.postgresql.codec.Json;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import reactor.core.publisher.Flux;

/** R2DBC, on items.sql, with binary values. */
record R2dbc(PostgresqlConnection connection) {
    enum Mood {
        sad,
        fine,
        glad
    }

    static List<String> use(Endpoint database) {
        PostgresqlConnection connection = new PostgresqlConnectionFactory(PostgresqlConnectionConfiguration.builder()
                        .host(database.host())
                        .port(database.port())
                        .database(database.database())
                        .username(database.user())
                        .password(database.password())
                        .forceBinary(true)
                        .codecRegistrar(EnumCodec.builder()
                                .withEnum("r2dbc_mood", Mood.class)
                                .build())
                        .build())
                .create()
                .block();
        R2dbc client = new R2dbc(connection);
        try {
            return new Steps()
                    .add("pipelined", client::pipelined)
                    .add("bindings", client::bindings)
                    .add("savepoint", client::savepoint)
                    .add("fetch size", client::fetchSize)
                    .add("copy", client::copy)
                    .add("cancel", () -> client.cancel(database))
                    .lines();
        } finally {
            connection.close().block();
        }
    }

    private Object pipelined() {
        return Flux.range(0, 10)
                .flatMapSequential(tenant -> rows(connection
                        .createStatement("SELECT id, feeling, tags, price, at, token FROM items"
                                + " WHERE tenant = $1 AND feeling > $2 ORDER BY id")
                        .bind(0, tenant)
                        .bind(1, Mood.sad)))
                .collectList()
                .block();
    }

    private Object bindings() {
        PostgresqlStatement insert = connection
                .createStatement(
                        "INSERT INTO items (id, tenant, feeling, tags, doc, token) VALUES (100, $1, $2, $3, $4, $5)")
                .returnGeneratedValues("tenant", "feeling", "tags", "token");
        for (int tenant = 0; tenant < 10; tenant++) {
            (tenant == 0 ? insert : insert.add())
                    .bind(0, (long) tenant)
                    .bind(1, Mood.glad)
                    .bind(2, new String[] {"é"})
                    .bind(3, Json.of("[1]"))
                    .bind(4, new UUID(1, tenant));
        }
        return rows(insert).collectList().block();
    }

    private Object savepoint() {
        return connection
                .beginTransaction()
                .then(connection.createSavepoint("before"))
                .thenMany(connection
                        .createBatch()
                        .add("UPDATE items SET price = 0 WHERE id < 9")
                        .add("DELETE FROM items WHERE id > 20")
                        .execute())
                .concatMap(PostgresqlResult::getRowsUpdated)
                .map(String::valueOf)
                .concatWith(connection
                        .rollbackTransactionToSavepoint("before")
                        .then(connection.commitTransaction())
                        .thenMany(rows(connection.createStatement("SELECT sum(price) FROM items"))))
                .collectList()
                .block();
    }

    private Object fetchSize() {
        return rows(connection
                        .createStatement("SELECT id FROM items WHERE id < $1 ORDER BY id")
                        .bind(0, 15)
                        .fetchSize(4))
                .collectList()
                .block();
    }

    private Object copy() {
        return connection
                .copyIn(
                        "COPY words FROM STDIN",
                        Flux.range(0, 10).map(n -> Unpooled.copiedBuffer("wörd" + n + "\t1\n", StandardCharsets.UTF_8)))
                .block();
    }

    private Object cancel(Endpoint database) throws Exception {
        return Cancels.stateOf(
                database, rows(connection.createStatement(Cancels.SLOW))::blockLast, connection.cancelRequest()::block);
    }

    private static Flux<String> rows(PostgresqlStatement statement) {
        return statement
                .execute()
                .concatMap(result -> result.map((row, columns) -> Arrays.deepToString(
                        IntStream.range(0, columns.getColumnMetadatas().size())
                                .mapToObj(row::get)
                                .toArray())));
    }
}
