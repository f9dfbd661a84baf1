package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Mapping;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Source;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The code in a schema that routers would refuse to run once a keyspace is on several shards. */
public final class Breakage {
    private static final Set<String> TRIGGER_TYPES = Set.of("trigger", "event_trigger");
    private static final Set<String> NOT_THE_USERS =
            Set.of(Schema.PG_CATALOG, "information_schema", "drover", "drover_index");
    private static final Source NO_STATEMENT = Source.of("SELECT");

    private final Keyspace keyspace;
    private final PlanContext context;
    private final CodeSurvey code;
    private final ShardMap spread;
    private final Set<String> findings = new TreeSet<>();

    private Breakage(Schema schema, Keyspace keyspace) {
        this.keyspace = keyspace;
        // Code that names no schema finds its tables by its caller's search_path, which could hold any of these.
        List<String> path = Stream.concat(
                        Stream.of("public"),
                        schema.relations().stream()
                                .map(relation -> relation.name().schema())
                                .sorted())
                .filter(name -> !NOT_THE_USERS.contains(name))
                .distinct()
                .toList();
        context = new PlanContext(schema, "", path, Set.of(), null);
        code = new CodeSurvey(context);
        // Of the keys that a check stands for, one is split if the keyspace has any.
        Mapping.Description split = new Mapping.Description(1, 1, List.of(), Map.of("0", Slots.COUNT), Map.of("0", 2));
        spread = new ShardMap(
                0,
                List.of(new Shard(0, "home"), new Shard(1, "other")),
                0,
                Map.of(
                        keyspace.id(),
                        IntStream.range(0, Slots.COUNT + 2)
                                .map(slot -> slot % 2)
                                .toArray()),
                keyspace.split() ? Map.of(keyspace.id(), new Mapping(split, KeyType.TEXT)) : Map.of(),
                List.of());
    }

    /**
     * One line for each function, trigger, policy, rule, default, check and view, with the reason and the way out.
     *
     * @param queryPlanner plans a query over several shards, or refuses
     */
    public static List<String> of(Schema schema, Keyspace keyspace, Consumer<Analysis> queryPlanner) {
        Breakage breakage = new Breakage(schema, keyspace);
        schema.routines().stream().filter(Breakage::isCalledByUsers).forEach(breakage::routine);
        for (Relation relation : schema.relations()) {
            if (!NOT_THE_USERS.contains(relation.name().schema()) && relation.kind() != Relation.Kind.SEQUENCE) {
                breakage.behavior(relation);
                if (relation.view() != null) {
                    breakage.view(relation, queryPlanner);
                }
            }
        }
        return List.copyOf(breakage.findings);
    }

    private static boolean isCalledByUsers(Routine routine) {
        return routine.code() != null
                && routine.code().extension() == null
                && !NOT_THE_USERS.contains(routine.name().schema())
                && !BuiltIns.CATALOG_CALLS.contains(routine.name().name())
                && !TRIGGER_TYPES.contains(routine.result().typeSql());
    }

    /** A function goes on working if one argument decides its shard, or if it is SQL that a plan can take apart. */
    private void routine(Routine routine) {
        Conduct body = code.routine(routine, null, null);
        Footprint footprint = body.footprint();
        boolean keepsToOneKey = !footprint.needsHome()
                && footprint.parts().size() == 1
                && isOneKey(footprint.parts().getFirst().keys())
                && (!keyspace.split() || footprint.parts().getFirst().keys().isNarrowed(buckets -> true));
        boolean inlined = routine.kind() == Routine.Kind.FUNCTION
                && Objects.requireNonNull(routine.code()).language().equals("sql")
                && !body.has(Conduct.Trait.WRITES)
                && !body.has(Conduct.Trait.UNREADABLE);
        if (touchesKeyspace(footprint) && !keepsToOneKey && !inlined) {
            findings.add((routine.kind() == Routine.Kind.PROCEDURE ? "procedure " : "function ") + routine.name()
                    + ": It " + body.reason() + ", and code inside a shard sees that shard alone."
                    + (keyspace.split()
                            ? " Let it keep to one value of the split column too;"
                            : " If it keeps to one key, say so with create_distributed_function;")
                    + " otherwise move its work to the application and drop it.");
        }
    }

    private static boolean isOneKey(KeyFilter keys) {
        return switch (keys) {
            case KeyFilter.Symbol symbol -> true;
            case KeyFilter.Value value -> value.form() != KeyFilter.Form.ARRAY;
            case KeyFilter.Union union ->
                union.parts().stream().distinct().count() <= 1
                        && union.parts().stream().allMatch(Breakage::isOneKey);
            case KeyFilter.Intersection all -> all.parts().stream().anyMatch(Breakage::isOneKey);
            case KeyFilter.Narrowed rows -> isOneKey(rows.keys()) && isOneKey(rows.buckets());
            case KeyFilter.All all -> false;
            case KeyFilter.Between between -> false;
        };
    }

    /** Cascades and partitions are surveyed as tables of their own. */
    private void behavior(Relation table) {
        Conduct conduct = new Conduct();
        Inputs inputs = Inputs.ofDefinition(Resolution.of(NO_STATEMENT.text(), context.names()));
        Survey survey = new Survey(
                code, new Survey.Place(false, null, Set.of()), Pruning.of(inputs, null, Facts.NONE), conduct);
        TableSurvey tables = new TableSurvey(code, survey, conduct);
        for (Operation operation : Operation.values()) {
            if (operation == Operation.SELECT) {
                tables.policies(table, operation);
            } else {
                tables.write(table, operation, null);
            }
        }
        boolean inKeyspace = table.isDistributed() && table.keyspace().equals(keyspace);
        for (Footprint need : conduct.needs()) {
            if (inKeyspace || touchesKeyspace(need)) {
                try {
                    need.withParts(List.of(new Footprint.Part(keyspace, KeyFilter.ALL)))
                            .shards(spread, Arguments.of(NO_STATEMENT));
                } catch (SqlError refusal) {
                    note(refusal.getMessage().replaceAll("^Drover can't run | over several shards$", ""), refusal);
                }
            }
        }
    }

    private void view(Relation view, Consumer<Analysis> queryPlanner) {
        Source source = Source.of(Objects.requireNonNull(view.view()).definition());
        try {
            Analysis analysis = new Analysis(source, context);
            if (analysis.conduct()
                            .footprint()
                            .shards(spread, Arguments.of(source))
                            .size()
                    > 1) {
                queryPlanner.accept(analysis);
            }
        } catch (SqlError refusal) {
            note("view " + view + ": " + refusal.getMessage(), refusal);
        }
    }

    private boolean touchesKeyspace(Footprint footprint) {
        return footprint.parts().stream().anyMatch(part -> part.keyspace().equals(keyspace));
    }

    private void note(String what, SqlError refusal) {
        findings.add(what + ": " + refusal.fields().getOrDefault(SqlError.DETAIL, "") + " "
                + refusal.fields().getOrDefault(SqlError.HINT, ""));
    }
}
