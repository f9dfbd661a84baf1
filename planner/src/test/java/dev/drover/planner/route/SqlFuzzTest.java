package dev.drover.planner.route;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.query.QueryPlanner;
import dev.drover.planner.schema.TestSchema;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
import dev.drover.planner.write.WritePlanner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Any text gets a plan or a SqlError, and what is rewritten still parses. After a zero byte an input may have {@code $1}:
 * a byte for its type and format, and then its value.
 */
class SqlFuzzTest {
    private static final ShardMap MAP = TestSchema.map(3);
    private static final int[] TYPES = {
        Oids.UNSPECIFIED,
        Oids.INT4,
        Oids.INT8,
        Oids.NUMERIC,
        Oids.TEXT,
        Oids.INT4_ARRAY,
        Oids.INT8_ARRAY,
        Oids.TEXT_ARRAY
    };

    static Stream<byte[]> seeds() throws IOException {
        List<String> statements = new ArrayList<>(
                List.of(
                        "SELECT * FROM orders WHERE customer_id = ANY ($1)\0\12{1,\"2\",NULL}",
                        "SELECT * FROM tenants WHERE tenant = ANY ($1)\0\17\0\0\0\1\0\0\0\0\0\0\0\31\0\0\0\1\0\0\0\1\0\0\0\1a"));
        for (String file : List.of(
                "route/footprints.txt",
                "dev/drover/planner/query/plans.txt",
                "dev/drover/planner/sql/statements.sql")) {
            Files.readAllLines(Path.of("src/test/resources", file)).stream()
                    .filter(line -> file.endsWith(".sql") || line.startsWith("> ") || line.contains(" => "))
                    .forEach(line -> statements.add(line.replaceAll("^> | => [^=]*$", "")));
        }
        return statements.stream().map(sql -> sql.getBytes(UTF_8));
    }

    @MethodSource("seeds")
    @FuzzTest
    void fuzz(byte[] input) {
        int end = (new String(input, ISO_8859_1) + "\0").indexOf(0);
        int kind = end + 1 < input.length ? input[end + 1] & 0xff : 0;
        Arguments.Parameter parameter = new Arguments.Parameter(
                Arrays.copyOfRange(input, Math.min(end + 2, input.length), input.length), kind % 2 == 1);
        List<Source> sources;
        try {
            sources = Lexer.split(new String(input, 0, end, UTF_8), kind < 128);
        } catch (SqlError unreadable) {
            return;
        }
        for (Source source : sources) {
            int type = TYPES[kind / 2 % TYPES.length];
            plan(
                    new Arguments(source, UTF_8, List.of(parameter), null),
                    RoutedShop.context(null).withParameterTypes(type));
            plan(new Arguments(source, UTF_8, List.of(parameter), "1"), RoutedShop.context(TestSchema.CUSTOMERS));
        }
    }

    private static void plan(Arguments arguments, PlanContext context) {
        Source source = arguments.source();
        Plan plan;
        boolean several;
        try {
            plan = new Plan(source, context);
            several = plan.footprint().shards(MAP, arguments).size() > 1;
        } catch (SqlError refusedOrMalformed) {
            return;
        }
        assertParses(plan.scoped(), source);
        assertParses(plan.parameterized() == null ? null : plan.parameterized().sql(), source);
        if (several) {
            planOverSeveral(plan);
        }
    }

    private static void planOverSeveral(Plan plan) {
        try {
            if (plan.statement() instanceof Dml) {
                WritePlanner.plan(new Analysis(plan.source(), plan.context()));
            } else if (plan.statement() instanceof Query && !plan.mayWrite()) {
                QueryPlanner.plan(new Analysis(plan.source(), plan.context()), true);
                QueryPlanner.plan(new Analysis(plan.source(), plan.context()), false);
            }
        } catch (SqlError refusal) {
            assertThat(refusal.code()).doesNotStartWith("XX");
        }
    }

    private static void assertParses(@Nullable Template rewritten, Source source) {
        if (rewritten != null) {
            String text = rewritten.render(source);
            try {
                List<Source> statements = Lexer.split(text, source.standardConformingStrings());
                assertThat(statements).as(text).hasSize(1);
                Parser.parse(statements.getFirst());
            } catch (SqlError e) {
                assertThat(e.code()).as("%s: %s", e.getMessage(), text).isEqualTo("54001");
            }
        }
    }
}
