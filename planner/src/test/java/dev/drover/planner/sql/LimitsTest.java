package dev.drover.planner.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.planner.SqlError;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LimitsTest {
    /** Leaves half of a thread's usual stack to the caller. */
    private static final int STACK_BYTES = 512 * 1024;

    /** The parts before and after the core are repeated. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            SELECT | ( | 1 | )
            "" | ( | SELECT 1 | )
            SELECT | ( | (SELECT 1) | + 1)
            SELECT | (SELECT | 1 | )
            SELECT | (1, | 1 | )
            SELECT | NOT | a | ""
            SELECT | - | a | ""
            SELECT | "" | a | + 1
            SELECT | "" | a | ::int
            SELECT | "" | a | IS NULL
            SELECT | "" | a | [1]
            SELECT | a[ | 1 | ]
            SELECT | f( | 1 | )
            SELECT | f(a => | 1 | )
            SELECT | f(a ORDER BY | 1 | )
            SELECT | f() OVER (ORDER BY | 1 | )
            SELECT | coalesce( | 1 | )
            SELECT | substring( | 1 | )
            SELECT | json_array( | 1 | )
            SELECT | xmlelement(NAME a, xmlattributes( | 1 | ))
            SELECT | a IN ( | 1 | )
            SELECT | a = ANY ( | 1 | )
            SELECT | a::t( | 1 | )
            SELECT | CASE WHEN a THEN | 1 | END
            SELECT | a BETWEEN b AND NOT | c | ""
            SELECT ARRAY | [ | 1 | ]
            SELECT 1 | "" | "" | UNION SELECT 1 UNION ALL SELECT 1
            SELECT 1 GROUP BY | GROUPING SETS ( | a | )
            SELECT FROM | "" | t | JOIN t ON a
            SELECT FROM | t JOIN | t | ON a
            SELECT FROM | ( | t CROSS JOIN t | )
            SELECT FROM | (SELECT FROM | t | )
            "" | WITH a AS ( | SELECT | ) SELECT
            "" | WITH a AS ( | SELECT | ) DELETE FROM t
            """)
    void nestingEitherParsesOrIsRefusedWithinHalfAStack(String head, String before, String core, String after)
            throws Exception {
        Function<Integer, String> nested = n -> head + (" " + before).repeat(n) + " " + core + (" " + after).repeat(n);
        FutureTask<Void> task = new FutureTask<>(() -> {
            assertThat(outcome(nested.apply(40))).isEqualTo("parsed");
            for (int n = 50; n <= Parser.MAX_DEPTH; n += 15) {
                assertThat(outcome(nested.apply(n))).isIn("parsed", "54001");
            }
            assertThat(outcome(nested.apply(10_000))).isEqualTo("54001");
            return null;
        });
        new Thread(null, task, "small stack", STACK_BYTES).start();
        task.get();
    }

    private static String outcome(String sql) {
        try {
            assertThat(Corpus.parse(sql).findAll(Statement.class)).isNotEmpty();
            return "parsed";
        } catch (SqlError e) {
            return e.code();
        }
    }

    @Test
    void longListsStayFlat() {
        assertThat(Corpus.parse("INSERT INTO t VALUES (0, '')" + ", (1, 'a')".repeat(99_999))
                        .findAll(Part.ValuesRow.class))
                .hasSize(100_000);
        assertThat(Corpus.parse("SELECT a" + " OR b AND c".repeat(20_000)).findAll(Expr.Or.class))
                .hasSize(1);
        assertThat(Corpus.parse("SELECT 1" + " UNION ALL SELECT 1".repeat(20_000))
                        .findAll(Query.SetOperation.class))
                .hasSize(1);
    }

    @Test
    void refusesTooManyTokens() {
        assertThat(outcome("SELECT a" + ",a".repeat(Parser.MAX_TOKENS / 2))).isEqualTo("54000");
    }
}
