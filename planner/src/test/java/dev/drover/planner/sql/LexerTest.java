package dev.drover.planner.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.planner.SqlError;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LexerTest {
    private static List<String> texts(String sql) {
        return Lexer.split(sql, true).stream().map(Source::text).toList();
    }

    @Test
    void splitsOnlyAtSemicolonsThatEndAStatement() {
        assertThat(texts(" a ';' \";\" $x$;$x$ E'\\';' /* /* ; */ ; */ -- ;\r\n;; /* none */ ; b (;) ;\r\n-- end"))
                .containsExactly("a ';' \";\" $x$;$x$ E'\\';' /* /* ; */ ; */ -- ;", "b (;)");
        assertThat(texts(" ; -- nothing")).isEmpty();
        assertThat(Lexer.split("a; /* b */ b", true)).extracting(Source::offset).containsExactly(0, 3);
    }

    @Test
    void keepsAnAtomicBodyWhole() {
        String function = "CREATE OR REPLACE FUNCTION f() RETURNS int BEGIN ATOMIC "
                + "SELECT CASE WHEN a THEN 1 END; SELECT 1 AS end, 2 case; END";
        assertThat(texts(function + "; END")).containsExactly(function, "END");
        assertThat(texts("create procedure p() begin atomic end; begin; end")).hasSize(3);
        assertThat(texts("CREATE VIEW v AS SELECT begin atomic FROM t; SELECT 1"))
                .hasSize(2);
    }

    @Test
    void backslashEscapesAQuoteOnlyInNonstandardStrings() {
        String sql = "SELECT 'a\\'; SELECT 1 -- '";
        assertThat(Lexer.split(sql, true)).hasSize(2);
        assertThat(Lexer.split(sql, false).getFirst().literal(0)).isEqualTo("a'; SELECT 1 -- ");
    }

    @ParameterizedTest
    @CsvSource(quoteCharacter = '"', textBlock = """
            2147483647, INT4, 2147483647
            2147483648, INT8, 2147483648
            00000000000000000000007, INT4, 7
            9_223_372_036_854_775_807, INT8, 9223372036854775807
            9223372036854775808, NUMERIC, 9223372036854775808
            0x_fF, INT4, 255
            0xffffffffffffffff, NUMERIC, 18446744073709551615
            0o17, INT4, 15
            0b101, INT4, 5
            1e3, NUMERIC, 1e3
            1_0., NUMERIC, 10.
            X'1f', BIT, x1f
            U&'!0061' uescape '!', STRING, a
            """)
    void givesLiteralsTheirKindAndValue(String literal, LiteralKind kind, String value) {
        Source source = Source.of("SELECT $12, " + literal + ", $3");
        assertThat(source.literalCount()).isEqualTo(1);
        assertThat(source.literalText(0)).isEqualTo(literal);
        assertThat(source.literalKind(0)).isEqualTo(kind);
        assertThat(source.literal(0)).isEqualTo(value);
        assertThat(source.parameterCount()).isEqualTo(12);
    }

    @ParameterizedTest
    @ValueSource(strings = {"'a", "\"a", "\"\"", "$a$ $b$", "/* /* */", "1a", "0x", "1_", "1e+", "$1a", "$9999999999"})
    void reportsWhereAFaultyTokenStarts(String token) {
        SqlError error = catchThrowableOfType(SqlError.class, () -> Lexer.split("SELECT '😀'; " + token, true));
        assertThat(error.code()).isEqualTo("42601");
        assertThat(error.fields()).containsEntry(SqlError.POSITION, "13");
    }

    @Test
    void foldsAndTruncatesNamesAndCutsOperatorsAsPostgresDoes() {
        assertThat(Lexer.tokens("ÉA \"B\"\"\" " + "é".repeat(40) + " a<-1 @- != *--\n=>1..2", true))
                .extracting(Token::text)
                .containsExactly(
                        "Éa", "B\"", "é".repeat(31), "a", "<", "-", "1", "@-", "<>", "*", "=>", "1", "..", "2");
    }

    @Test
    void quotedNamesAndValuesReadBackUnchanged() {
        Random random = new Random(1);
        String alphabet = "aA1_ '\"\\$;é\n-";
        for (int i = 0; i < 1000; i++) {
            String text = random.ints(1 + random.nextInt(6), 0, alphabet.length())
                    .mapToObj(at -> alphabet.substring(at, at + 1))
                    .collect(Collectors.joining());
            boolean standard = random.nextBoolean();
            List<Token> tokens = Lexer.tokens(Quote.identifier(text) + " " + Quote.literal(text), standard);
            assertThat(tokens).hasSize(2);
            assertThat(tokens.get(0).text()).isEqualTo(text);
            assertThat(tokens.get(1).stringValue(standard)).isEqualTo(text);
        }
    }
}
