package dev.drover.operations.advice;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.route.Arguments;
import dev.drover.planner.route.Lookup;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Source;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Plans statements as if the tables were distributed by one key. It knows no functions or triggers. */
final class Rehearsal {
    private static final int MAX_PARAMETERS = 1_000;
    private static final List<Shard> SHARDS = List.of(new Shard(0, "home"), new Shard(1, "a"), new Shard(2, "b"));

    private final Keyspace keyspace;
    private final ShardMap map;
    private final PlanContext context;
    private final List<Arguments.Parameter> parameters;
    private final Pattern listsKeys;

    /** The statistics keep no values, so all of a statement's keys are taken to be the same, unless it lists several. */
    Rehearsal(Map<Integer, Table> tables, Candidate candidate, List<String> searchPath) {
        keyspace = new Keyspace(1, candidate.named().name(), candidate.type());
        int[] owners = IntStream.range(0, Slots.COUNT).map(slot -> 1 + slot % 2).toArray();
        map = new ShardMap(1, SHARDS, 0, Map.of(keyspace.id(), owners));
        List<Relation> relations = new FutureSchema(tables, Preparation.keys(tables, candidate), keyspace).relations();
        int[] types = new int[MAX_PARAMETERS];
        Arrays.fill(
                types,
                switch (candidate.type()) {
                    case INTEGER -> Oids.INT8;
                    case UUID -> Oids.UUID;
                    case TEXT, DATE, TIMESTAMP, TIMESTAMPTZ -> Oids.TEXT;
                });
        Schema schema = new Schema(1, relations, List.of(), List.of(), List.of(), List.of());
        context = new PlanContext(schema, "", searchPath, Set.of(), null).withParameterTypes(types);
        String key = candidate.type() == KeyType.UUID ? "0".repeat(32) : "1";
        parameters = Collections.nCopies(MAX_PARAMETERS, Arguments.Parameter.text(key, UTF_8));
        listsKeys = Pattern.compile(
                candidate.columns().values().stream()
                        .map(column -> Pattern.quote(column.name()))
                        .collect(Collectors.joining(
                                "|", "\\b(", ")\"?\\s+(in\\s*\\(\\s*\\$\\d+\\s*(,|/\\*)|between\\b)")),
                Pattern.CASE_INSENSITIVE);
    }

    boolean staysOnOneShard(String sql) {
        try {
            Source source = Source.of(sql);
            Plan plan = new Plan(source, context);
            if (plan.mayWriteReference() || changesEntriesElsewhere(plan)) {
                return false;
            }
            Arguments arguments = new Arguments(source, UTF_8, parameters, null);
            boolean pinned = (plan.footprint().parts().isEmpty()
                            || !listsKeys.matcher(sql).find())
                    && plan.footprint().shards(map, arguments).size() <= 1;
            return pinned
                    || plan.across(
                            source,
                            Boolean.class,
                            analysis -> Lookup.of(analysis).isPresent());
        } catch (SqlError refused) {
            return false;
        }
    }

    /** A primary key is taken to come from a sequence, whose entries are on the shard that issued it. */
    private static boolean changesEntriesElsewhere(Plan plan) {
        return plan.mayWriteEntries()
                && plan.relations().stream()
                        .flatMap(relation -> relation.constraints().globalIndexes().stream())
                        .anyMatch(index -> index.blockWidth() == 0);
    }
}
