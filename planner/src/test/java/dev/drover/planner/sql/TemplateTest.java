package dev.drover.planner.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TemplateTest {
    @Test
    void shapesDifferByKindsOfLiteralAndByText() {
        assertThat(Stream.of(
                                "1",
                                "2147483648",
                                "2147483649",
                                "9223372036854775808",
                                "1.0",
                                "'1'",
                                "b'1'",
                                "$1",
                                "$2",
                                "a",
                                "\"a\"",
                                "-1",
                                "NULL")
                        .map(value -> Source.of("SELECT " + value).shape()))
                .doesNotHaveDuplicates();
        assertThat(Source.of("/* trace 1 */ SELECT 'a', 1 -- x").shape())
                .isEqualTo(Source.of("SELECT $$b$$, 0x10").shape());
    }

    @ParameterizedTest
    @ValueSource(strings = {"own", "regress"})
    void aTemplateRendersAnyStatementOfItsShape(String corpus) throws IOException {
        Random random = new Random(2);
        for (String sql : Corpus.named(corpus)) {
            Source source = Source.of(sql);
            Source other = withOtherValues(source, random);
            Template template = Template.builder(source).copy(source.body()).build();
            assertThat(other.shape()).as(sql).isEqualTo(source.shape());
            assertThat(template.render(other)).isEqualTo(other.text(other.body()));
            assertThat(outline(other)).as(sql).isEqualTo(outline(source));
        }
    }

    private static Source withOtherValues(Source source, Random random) {
        StringBuilder sql = new StringBuilder(source.text());
        for (Expr.Literal literal : Parser.parse(source).findAll(Expr.Literal.class).stream()
                .sorted(Comparator.comparingInt(Expr.Literal::index).reversed())
                .toList()) {
            String value = switch (literal.kind()) {
                case INT4 -> Integer.toString(random.nextInt(100_000));
                case STRING -> "'" + "'';".repeat(random.nextInt(3)) + "'";
                case INT8, NUMERIC, BIT -> source.literalText(literal.index());
            };
            sql.replace(literal.span().start(), literal.span().end(), value);
        }
        return Source.of(sql.toString());
    }

    private static String outline(Source source) {
        return Parser.parse(source).toString().replaceAll("Span\\[.*?]", "");
    }

    @Test
    void pinsTheLiteralsThatAreNoExpression() {
        Source source = Source.of("SELECT DISTINCT ON (1) 10, '11'::varchar(2), extract('day' FROM date '12') "
                + "GROUP BY (3, ROW(13)), ROLLUP (4), 14 + 15 WINDOW w AS (ORDER BY 16) ORDER BY (5), - -6 LIMIT 17");
        assertThat(Arrays.stream(Parser.pinnedLiterals(source, Parser.parse(source)))
                        .mapToObj(source::literal))
                .containsExactly("1", "2", "day", "3", "4", "5", "6");
    }

    @Test
    void insertsAndReplacesClauses() {
        Source source = Source.of("SELECT*FROM t WHERE a=1 OFFSET 2 -- note");
        Query query = (Query) Parser.parse(source);
        Query.Select select = (Query.Select) query.body();
        Template condition = Template.builder(source)
                .text("(")
                .copy(select.where().content())
                .text(") AND b")
                .build();
        List<Template.Edit> edits = List.of(
                new Template.Edit(query.locking().span(), "FOR UPDATE"),
                new Template.Edit(select.groupBy().span(), "GROUP BY c"),
                new Template.Edit(query.orderBy().span(), "ORDER BY c"),
                new Template.Edit(select.where().item().children().getFirst().span(), "dropped"),
                new Template.Edit(select.where().content(), condition),
                new Template.Edit(query.offset().span(), "LIMIT 9"),
                new Template.Edit(select.targets().content(), "c"));
        Template template = Template.builder(source).copy(query.span(), edits).build();
        assertThat(template.render(Source.of("SELECT*FROM t WHERE a=777 OFFSET 8")))
                .isEqualTo("SELECT c FROM t WHERE (a=777) AND b GROUP BY c ORDER BY c LIMIT 9 FOR UPDATE");
    }
}
