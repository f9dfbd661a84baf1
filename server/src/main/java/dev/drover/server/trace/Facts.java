package dev.drover.server.trace;

import static java.util.stream.Collectors.joining;

import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.Transit;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Query;
import dev.drover.router.observe.Failure;
import dev.drover.router.observe.Finished;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What may be told of a statement. */
final class Facts {
    private static final Pattern FIRST_WORD = Pattern.compile("[A-Za-z]{1,12}");

    private Facts() {}

    /** Such as SELECT or COMMIT. Text that isn't known to be SQL gives none of its words away. */
    static String operation(Finished statement) {
        Plan plan = statement.plan();
        if (plan != null && plan.statement() instanceof Query) {
            return "SELECT";
        }
        if (plan != null && plan.statement() instanceof Dml dml) {
            return dml.getClass().getSimpleName().toUpperCase(Locale.ROOT);
        }
        Matcher word =
                FIRST_WORD.matcher(statement.source().text(statement.source().body()));
        boolean isSql = statement.error() == null || !statement.error().is(SqlState.SYNTAX_ERROR);
        return isSql && word.lookingAt() ? word.group().toUpperCase(Locale.ROOT) : "UNKNOWN";
    }

    /** Each value is a String or a Long. */
    static Map<String, Object> of(Finished statement) {
        Map<String, Object> facts = new LinkedHashMap<>();
        facts.put("role", statement.role());
        if (statement.plan() != null && !statement.plan().relations().isEmpty()) {
            facts.put(
                    "tables",
                    statement.plan().relations().stream()
                            .map(relation -> relation.name().name())
                            .collect(joining(",")));
        }
        if (!statement.shards().isEmpty()) {
            facts.put("shard", statement.shards().stream().map(Shard::name).collect(joining(",")));
            facts.put("shard_count", (long) statement.shards().size());
        }
        if (statement.key() != null) {
            facts.put("slot", (long) statement.key().slot());
        }
        facts.put("epoch", statement.epoch());
        facts.put("move_state", moveState(statement));
        facts.put(
                "outcome",
                statement.error() == null ? "ok" : Failure.of(statement.error()).label());
        if (statement.error() != null) {
            facts.put("sqlstate", statement.error().code());
        }
        return facts;
    }

    private static String moveState(Finished statement) {
        SoleKey key = statement.key();
        List<Transit> moves = statement.map().transits().stream()
                .filter(transit -> key == null
                        ? statement.shards().stream().anyMatch(transit::involves)
                        : transit.keyspaceId() == key.keyspace().id()
                                && transit.slots().contains(key.slot()))
                .toList();
        return moves.isEmpty() ? "none" : moves.stream().anyMatch(Transit::gated) ? "gated" : "moving";
    }
}
