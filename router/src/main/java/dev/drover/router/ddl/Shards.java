package dev.drover.router.ddl;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.BlockingExecution;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * The shards, as the client's role reaches them. Answers travel as Base64, as the client's encoding may have no spelling
 * for them.
 */
record Shards(BlockingExecution execution, Supplier<ShardMap> latest) {

    /** A shard may be added while the statement waits for its turn. */
    ShardMap map() {
        return latest.get();
    }

    Shard home() {
        return map().home();
    }

    List<Shard> all() {
        return map().shards();
    }

    List<Shard> others() {
        return all().stream().filter(shard -> !shard.equals(home())).toList();
    }

    /** In the client's transaction. */
    JsonSource on(Shard shard) {
        return expression -> decode(withoutContext(() -> execution.query(shard, Access.WRITE, encoded(expression))));
    }

    JsonSource atHome() {
        return on(home());
    }

    /** Outside the client's transaction. */
    JsonSource aloneOn(Shard shard) {
        return expression -> decode(withoutContext(() -> execution.await(() -> execution
                .execution()
                .borrow(shard)
                .thenCompose(link -> link.rows(Request.of(encoded(expression), Parameters.NONE, Formats.TEXT))
                        .whenComplete((rows, failure) -> link.release())))));
    }

    boolean agreeOn(String expression) {
        return all().stream()
                        .map(shard -> on(shard).evaluate(expression))
                        .distinct()
                        .count()
                == 1;
    }

    /** Evaluates an expression for its effect. */
    void call(List<Shard> shards, String expression) {
        withoutContext(() -> execution.execute(shards, "SELECT " + expression));
    }

    /** The place in Drover's own SQL means nothing to the client. */
    private static <T> T withoutContext(Supplier<T> work) {
        try {
            return work.get();
        } catch (SqlError e) {
            throw e.with(SqlError.CONTEXT, null).with(SqlError.POSITION, null);
        }
    }

    /** Runs each shard's own statement in the client's transaction. */
    void execute(List<Shard> shards, Function<Shard, String> sql) {
        shards.stream()
                .collect(Collectors.groupingBy(sql, LinkedHashMap::new, Collectors.toList()))
                .forEach((statement, group) -> execution.execute(group, statement));
    }

    /** Runs a statement with the client's parameters, in the client's transaction. */
    Outcome executeWithParameters(Shard shard, String sql) {
        Request request = Request.of(sql, execution.execution().parameters(), Formats.TEXT);
        return execution.await(() -> execution
                .execution()
                .join(shard, Access.WRITE)
                .thenCompose(
                        link -> link.run(shard.equals(home()) ? request : request.withoutNotices(), RowSink.DISCARD)));
    }

    /** An expression for the relation of this name, given as SQL, that is NULL if there is none. */
    static String relation(String name) {
        return "pg_catalog.to_regclass(" + JsonSource.text(name) + ")";
    }

    static String relations(List<String> names) {
        return names.stream()
                .map(Shards::relation)
                .collect(Collectors.joining(", ", "ARRAY[", "]::pg_catalog.regclass[]"));
    }

    static String oids(List<Integer> values) {
        return ints(values) + "::pg_catalog.oid[]";
    }

    static String ints(List<Integer> values) {
        return "ARRAY" + values + "::pg_catalog.int4[]";
    }

    private static String encoded(String expression) {
        return "SELECT pg_catalog.encode(pg_catalog.convert_to(coalesce((" + expression
                + ")::pg_catalog.text, ''), 'UTF8'), 'base64')";
    }

    private static String decode(List<Row> rows) {
        return new String(Base64.getMimeDecoder().decode(rows.getFirst().text(0)), UTF_8);
    }
}
