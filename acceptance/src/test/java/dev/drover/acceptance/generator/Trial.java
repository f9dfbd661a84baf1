package dev.drover.acceptance.generator;

import static java.util.stream.Collectors.joining;

import dev.drover.acceptance.differential.Protocol;
import dev.drover.acceptance.differential.Request;
import dev.drover.acceptance.generator.Choices.Recipe;
import dev.drover.acceptance.harness.WireMessage;
import java.util.ArrayList;
import java.util.List;

/**
 * A generated statement, and how it is sent.
 *
 * @param begin what opens its transaction, or empty for none
 * @param key the value of drover.key, or empty for no key scope
 * @param contents for a write, a query for the rows of the tables that it may change; otherwise empty
 * @param mutable the choices that could be simpler
 */
record Trial(Request request, String begin, String key, String contents, List<Choices> mutable) {
    private static final int DEPTH = 2;
    private static final int COLOCATED_COPIES = 20;
    private static final List<String> BEGINS = List.of(
            "BEGIN",
            "BEGIN; SELECT count(*) FROM account",
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            "BEGIN; UPDATE entry SET n = 2 WHERE id < 9");

    static Trial query(Recipe recipe, Tables tables) {
        List<Choices> mutable = new ArrayList<>();
        Choices root = new Choices(recipe, mutable);
        Choices c = root.at("sending");
        String key = c.percent(6) ? c.oneOf("3", "1", "5", "40") : "";
        List<Relation> relations =
                !key.isEmpty() ? tables.scopable() : c.percent(25) ? tables.colocated() : tables.all();
        String sql = Queries.of(List.of(), Scope.top(relations, DEPTH), root.at("query"))
                .sql();
        Request request = Constants.request(sql, c.among(List.of(Protocol.values())), c.percent(50));
        return new Trial(request, !key.isEmpty() ? "BEGIN" : c.percent(15) ? c.among(BEGINS) : "", key, "", mutable);
    }

    static Trial write(Recipe recipe, Tables tables) {
        List<Choices> mutable = new ArrayList<>();
        Choices root = new Choices(recipe, mutable);
        Choices c = root.at("sending");
        // Most of what a write reads is of its own keyspace in some trials, so that shards can run it alone.
        List<Relation> relations = new ArrayList<>(tables.all());
        for (int copies = c.percent(40) ? COLOCATED_COPIES : 0; copies > 0; copies--) {
            relations.addAll(0, tables.colocated());
        }
        Writes.Write write = Writes.of(Scope.top(relations, c.percent(25) ? DEPTH : 1), root.at("write"));
        // The join reads each shard's copy of a reference table.
        String contents = write.tables().stream()
                .map(table -> table.equals("kind") ? "SELECT kind.* FROM kind, label;" : "TABLE " + table + ";")
                .collect(joining());
        Request request = Constants.request(write.sql(), c.among(List.of(Protocol.values())), c.percent(50));
        return new Trial(request, c.percent(15) ? BEGINS.getLast() : "BEGIN", "", contents, mutable);
    }

    @Override
    public String toString() {
        return (begin.isEmpty() ? "" : begin + ";\n")
                + (key.isEmpty() ? "" : Tables.enterScope(key) + ";\n")
                + request.sql() + "; -- " + request.protocol()
                + request.parameters().stream()
                        .map(parameter -> " " + WireMessage.show(parameter.value()) + ":" + parameter.typeOid())
                        .collect(joining());
    }
}
