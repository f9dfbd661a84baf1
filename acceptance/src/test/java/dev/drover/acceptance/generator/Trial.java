package dev.drover.acceptance.generator;

import static java.util.stream.Collectors.joining;

import dev.drover.acceptance.differential.Protocol;
import dev.drover.acceptance.differential.Request;
import dev.drover.acceptance.generator.Choices.Recipe;
import dev.drover.acceptance.harness.WireMessage;
import java.util.ArrayList;
import java.util.List;

/**
 * A generated query, and how it is sent.
 *
 * @param begin what opens its transaction, or empty for none
 * @param key the value of drover.key, or empty for no key scope
 * @param mutable the choices that could be simpler
 */
record Trial(Request request, String begin, String key, List<Choices> mutable) {
    private static final int DEPTH = 2;
    private static final List<String> BEGINS = List.of(
            "BEGIN",
            "BEGIN; SELECT count(*) FROM account",
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            "BEGIN; UPDATE entry SET n = 2 WHERE id < 9");

    static Trial of(Recipe recipe, Tables tables) {
        List<Choices> mutable = new ArrayList<>();
        Choices root = new Choices(recipe, mutable);
        Choices c = root.at("sending");
        String key = c.percent(6) ? c.oneOf("3", "1", "5", "40") : "";
        List<Relation> relations =
                !key.isEmpty() ? tables.scopable() : c.percent(25) ? tables.colocated() : tables.all();
        String sql = Queries.of(List.of(), Scope.top(relations, DEPTH), root.at("query"))
                .sql();
        Request request = Constants.request(sql, c.among(List.of(Protocol.values())), c.percent(50));
        return new Trial(request, !key.isEmpty() ? "BEGIN" : c.percent(15) ? c.among(BEGINS) : "", key, mutable);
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
