package dev.drover.planner.route;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.schema.TestSchema;
import dev.drover.planner.sql.Source;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Pins each statement's keys, effects or refusal, on a map where every key in the file has a shard of its own. */
class FootprintTest {
    private static final List<String> KEYS = List.of("-3", "1", "2", "3", "4", "5", "a", "b");
    private static final ShardMap MAP = shardForEachKey();

    @TestFactory
    List<DynamicTest> statementsNeedWhatTheFileSays() throws IOException {
        List<DynamicTest> tests = new ArrayList<>();
        List<Arguments.Parameter> parameters = new ArrayList<>();
        String scope = null;
        for (String line : Files.readAllLines(Path.of("src/test/resources/route/footprints.txt"))) {
            String rest = line.substring(line.indexOf(' ') + 1);
            if (line.startsWith("$")) {
                parameters.add(Arguments.Parameter.text(rest, UTF_8));
            } else if (line.startsWith("scope ")) {
                scope = rest;
            } else if (!line.isBlank() && !line.startsWith("#")) {
                int arrow = line.lastIndexOf(" => ");
                Arguments arguments =
                        new Arguments(Source.of(line.substring(0, arrow)), UTF_8, List.copyOf(parameters), scope);
                tests.add(DynamicTest.dynamicTest(
                        line, () -> assertThat(describe(arguments)).as(line).isEqualTo(line.substring(arrow + 4))));
            }
        }
        return tests;
    }

    @Test
    void binaryParametersAreReadByTheirDeclaredTypes() {
        byte[] array = ByteBuffer.allocate(32)
                .putInt(1)
                .putInt(1)
                .putInt(Oids.INT4)
                .putInt(2)
                .putInt(1)
                .putInt(-1)
                .putInt(4)
                .putInt(3)
                .array();
        byte[] two = {0, 0, 0, 2};
        Source source = Source.of("SELECT * FROM orders WHERE customer_id = $1 OR customer_id = ANY ($2)");
        Arguments arguments = new Arguments(
                source, UTF_8, List.of(new Arguments.Parameter(two, true), new Arguments.Parameter(array, true)), null);
        assertThat(shards(arguments, Oids.INT4, Oids.INT4_ARRAY)).hasToString("2, 3");
        assertThat(shards(arguments, Oids.FLOAT4, Oids.INT4_ARRAY)).isEqualTo(MAP.owners(TestSchema.CUSTOMERS));
    }

    private static ShardSet shards(Arguments arguments, int... types) {
        PlanContext context = RoutedShop.context(null).withParameterTypes(types);
        return new Plan(arguments.source(), context).footprint().shards(MAP, arguments);
    }

    private static String describe(Arguments arguments) {
        try {
            Plan plan = new Plan(
                    arguments.source(), RoutedShop.context(arguments.scopeKey() == null ? null : TestSchema.CUSTOMERS));
            return plan.isSchemaChangeBlock() ? "schema change" : describe(plan, arguments);
        } catch (SqlError error) {
            return error.code() + " " + error.getMessage();
        }
    }

    private static String describe(Plan plan, Arguments arguments) {
        boolean home = plan.footprint().shards(MAP, arguments).contains(MAP.home());
        List<String> words = new ArrayList<>();
        for (Footprint.Part part : plan.footprint().parts()) {
            ShardSet shards = part.keys().shards(part.keyspace(), MAP, arguments);
            String keys = shards.isAny() ? "none" : shards.toString().replace(",", "");
            words.add(part.keyspace().name() + " " + (shards.equals(MAP.owners(part.keyspace())) ? "*" : keys));
        }
        Collections.sort(words);
        words.add(home ? "home" : words.isEmpty() ? "any" : "");
        words.add(plan.mayWriteReference() ? "writes reference" : "");
        words.add(plan.callsCatalog() ? "calls catalog" : "");
        words.add(plan.needsParameterTypes() ? "needs types" : "");
        plan.effects().kinds().stream().sorted().forEach(kind -> words.add(kind.name()));
        words.addAll(plan.effects().customSettings());
        plan.effects()
                .settings()
                .forEach(change -> words.add(
                        "sets " + change.nameIn(arguments) + (change.isLocalIn(arguments) ? " locally" : "")));
        return words.stream().filter(word -> !word.isEmpty()).collect(Collectors.joining(", "));
    }

    private static ShardMap shardForEachKey() {
        List<Shard> shards = new ArrayList<>(List.of(new Shard(0, "others"), new Shard(1, "home")));
        int[] owners = new int[Slots.COUNT];
        for (String key : KEYS) {
            KeyType type = Character.isLetter(key.charAt(0)) ? KeyType.TEXT : KeyType.INTEGER;
            owners[KeyReader.comparing(type).ofString(key).hash()] = shards.size();
            shards.add(new Shard(shards.size(), key));
        }
        return new ShardMap(1, shards, 1, Map.of(1, owners, 2, owners, 3, owners));
    }
}
