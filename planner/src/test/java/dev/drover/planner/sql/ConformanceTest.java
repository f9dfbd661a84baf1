package dev.drover.planner.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.planner.SqlError;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Compares the parser with PostgreSQL's own. */
class ConformanceTest {
    private static final long SEED = 18;

    @ParameterizedTest
    @ValueSource(strings = {"own", "regress"})
    void everyStatementParsesIntoNestedSpans(String corpus) throws IOException {
        List<String> faults = new ArrayList<>();
        for (String sql : Corpus.named(corpus)) {
            try {
                Corpus.parse(sql).walk(node -> {
                    if (!node.children().stream().allMatch(child -> node.span().contains(child.span()))) {
                        faults.add("a child lies outside " + node.span() + ": " + sql);
                    }
                    return true;
                });
            } catch (SqlError e) {
                faults.add(e.getMessage() + ": " + sql);
            }
        }
        assertThat(faults).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"own", "regress"})
    void findsTheSameTablesAndFunctions(String corpus) throws IOException {
        List<String> statements = Corpus.named(corpus);
        List<JsonNode> trees = PostgresParser.parse(statements);
        for (int i = 0; i < statements.size(); i++) {
            List<String> expected = new ArrayList<>();
            collectNames(trees.get(i), expected);
            // Like, Is and ValueFunction stand for these.
            expected.removeIf(
                    name -> name.matches(".pg_catalog, (like_escape|similar_to_escape|is_normalized|system_user).*"));
            assertThat(trees.get(i).has("error")).as(statements.get(i)).isFalse();
            assertThat(names(Corpus.parse(statements.get(i))))
                    .as(statements.get(i))
                    .containsExactlyInAnyOrderElementsOf(expected);
        }
    }

    private static void collectNames(JsonNode tree, List<String> names) {
        if (tree.path("colno").asInt(1) > 1) {
            // PostgreSQL repeats the value of SET (a, b) = ... for each column.
            return;
        }
        if (tree.has("relname")) {
            names.add(Stream.of("catalogname", "schemaname", "relname")
                    .filter(tree::has)
                    .map(part -> tree.get(part).asString())
                    .toList()
                    .toString());
        } else if (tree.has("funcname")) {
            names.add(tree.get("funcname").findValuesAsString("sval") + "()");
        }
        for (JsonNode child : tree) {
            collectNames(child, names);
        }
    }

    private static List<String> names(Statement statement) {
        List<String> names = new ArrayList<>();
        statement.walk(node -> {
            switch (node) {
                case FromItem.Table table -> names.add(table.name().parts().toString());
                case Part.Locking locking ->
                    locking.of().forEach(name -> names.add(name.parts().toString()));
                case Query.Select select
                when select.into() != null ->
                    names.add(select.into().table().parts().toString());
                case Utility.CreateAs create ->
                    names.add(create.target().parts().toString());
                case Utility.Refresh refresh -> names.add(refresh.view().parts().toString());
                case Command.SetConstraints set ->
                    set.constraints().forEach(name -> names.add(name.parts().toString()));
                case Expr.Call call
                when call.syntax() != Expr.Call.Syntax.JSON_AGGREGATE ->
                    names.add(call.name().parts() + "()");
                default -> {}
            }
            return true;
        });
        return names;
    }

    @ParameterizedTest
    @ValueSource(strings = {"own", "regress"})
    void groupsOperatorsJoinsAndSetOperationsTheSameWay(String corpus) throws IOException {
        assertSameGrouping(Corpus.named(corpus));
    }

    @Test
    void bindsRandomOperatorsTheSameWay() throws IOException {
        Random random = new Random(SEED);
        List<String> accepted = assertSameVerdicts(Stream.generate(() -> "SELECT (" + expression(random, 6) + ")")
                .limit(4000)
                .toList());
        assertThat(accepted).hasSizeGreaterThan(2000);
        assertSameGrouping(accepted);
    }

    private static String expression(Random random, int most) {
        String[] prefixes = "- ,+ ,NOT ,@ ,OPERATOR(s.-) ".split(",", -1);
        String[] infixes = """
                +,-,*,/,%,^,||,->>,<,=,<>,>=,AND,OR,LIKE,NOT ILIKE,SIMILAR TO,LIKE p ESCAPE,IS DISTINCT FROM,\
                IS NOT DISTINCT FROM,AT TIME ZONE,OPERATOR(s.*),BETWEEN x AND,NOT BETWEEN SYMMETRIC x < y + 1 AND""".split(",", -1);
        String[] suffixes = """
                IS NULL,NOTNULL,IS NOT TRUE,IS JSON,IS DOCUMENT,IS NORMALIZED,::int,COLLATE c,AT LOCAL,IN (x),\
                NOT IN (SELECT),= ANY (x),+ ALL (SELECT),NOT LIKE ANY (x)""".split(",", -1);
        StringBuilder sql = new StringBuilder();
        for (int left = random.nextInt(most); left >= 0; left--) {
            while (random.nextInt(4) == 0) {
                sql.append(prefixes[random.nextInt(prefixes.length)]);
            }
            sql.append(random.nextInt(8) == 0 ? "(" + expression(random, 3) + ")" : "c" + left);
            while (random.nextInt(4) == 0) {
                sql.append(' ').append(suffixes[random.nextInt(suffixes.length)]);
            }
            sql.append(left == 0 ? "" : " " + infixes[random.nextInt(infixes.length)] + " ");
        }
        return sql.toString();
    }

    /** Parentheses around each of our nodes leave PostgreSQL's tree as it was only if it has the same nodes. */
    private static void assertSameGrouping(List<String> statements) throws IOException {
        List<String> grouped =
                statements.stream().map(ConformanceTest::parenthesize).toList();
        List<JsonNode> expected = PostgresParser.parse(statements);
        List<JsonNode> actual = PostgresParser.parse(grouped);
        for (int i = 0; i < statements.size(); i++) {
            assertThat(actual.get(i).toString())
                    .as("%s%nread as %s", statements.get(i), grouped.get(i))
                    .isEqualTo(expected.get(i).toString());
        }
    }

    private static String parenthesize(String sql) {
        Source source = Source.of(sql);
        List<Template.Edit> edits = new ArrayList<>();
        Parser.parse(source).walk(parent -> {
            for (Node node : parent.children()) {
                if (isGroup(parent, node)) {
                    edits.add(new Template.Edit(Span.at(node.span().start()), "("));
                    edits.add(new Template.Edit(Span.at(node.span().end()), ")"));
                }
            }
            return true;
        });
        return Template.builder(source).copy(source.body(), edits).build().render(source);
    }

    private static boolean isGroup(Node parent, Node node) {
        return switch (node) {
            case Query query -> parent instanceof Query.SetOperation;
            case FromItem.Join join -> join.alias() == null;
            case Expr.Call call ->
                call.syntax() == Expr.Call.Syntax.KEYWORDS && call.name().name().equals("timezone");
            case Expr.Cast cast -> !(parent instanceof FromItem);
            default ->
                node.getClass()
                        .getSimpleName()
                        .matches("Operator|And|Or|Not|Is|DistinctFrom|Between|Like|In(List|Query)|Any.*|Collate");
        };
    }

    @Test
    void allowsEachKeywordAsTheSameKindsOfName() throws IOException {
        List<String> statements = new ArrayList<>();
        for (String keyword : Corpus.resource("keywords.txt").strip().split("\\s+", -1)) {
            Stream.of(
                            "SELECT ?, t.?, 1 AS ? FROM t",
                            "SELECT a ?",
                            "SELECT ? ?",
                            "SELECT ?(1, 2, 3)",
                            "SELECT ? 'x'",
                            "SELECT a::?",
                            "SELECT f(? => 1)",
                            "SELECT * FROM ? ? WHERE ?.a ORDER BY ? NULLS LAST",
                            "SELECT * FROM f() ?",
                            "SELECT * INTO ? FROM t",
                            "WITH ? AS (SELECT) UPDATE ? ? SET ? = 1",
                            "INSERT INTO ? (?) VALUES (1) ON CONFLICT (?) DO NOTHING",
                            "FETCH ?",
                            "RELEASE ?",
                            "SET ? TO ?")
                    .forEach(form -> statements.add(form.replace("?", keyword)));
            assertThat(Corpus.parse("SELECT " + Quote.identifier(keyword)).findAll(Expr.Column.class))
                    .extracting(Expr.Column::name)
                    .containsExactly(keyword);
        }
        assertSameVerdicts(statements);
    }

    @Test
    void judgesDamagedStatementsTheSameWay() throws IOException {
        Random random = new Random(SEED);
        List<String> statements = new ArrayList<>();
        for (String sql : Corpus.named("own")) {
            List<Token> tokens = Lexer.tokens(sql, true);
            for (Token token : tokens) {
                Token other = tokens.get(random.nextInt(tokens.size()));
                String head = sql.substring(0, token.start());
                String tail = sql.substring(token.end());
                statements.add(head + " " + tail);
                statements.add(head + " " + sql.substring(other.start(), other.end()) + " " + tail);
                statements.add(sql.substring(0, token.end()));
            }
        }
        // DDL is left to PostgreSQL, which also finds that a DO has no body only when it runs it.
        assertSameVerdicts(statements.stream()
                .filter(sql -> !sql.matches(".*CREATE.*| *(ANALY[SZ]E|DO) .*"))
                .toList());
    }

    /** Returns the statements that both accept. PostgreSQL's grammar also makes a few checks that aren't of syntax. */
    private static List<String> assertSameVerdicts(List<String> statements) throws IOException {
        List<JsonNode> trees = PostgresParser.parse(statements);
        List<String> accepted = new ArrayList<>();
        List<String> faults = new ArrayList<>();
        for (int i = 0; i < statements.size(); i++) {
            String sql = statements.get(i);
            String expected = trees.get(i).path("error").asString("");
            String actual = "";
            try {
                Lexer.split(sql, true).forEach(Parser::parse);
            } catch (SqlError e) {
                actual = e.getMessage();
            }
            if (expected.isEmpty() && actual.isEmpty()) {
                accepted.add(sql);
            } else if (expected.isEmpty() || (actual.isEmpty() && expected.startsWith("syntax error"))) {
                faults.add("%nPostgreSQL: [%s], Drover: [%s] %s".formatted(expected, actual, sql));
            }
        }
        assertThat(faults).as("seed " + SEED).isEmpty();
        return accepted;
    }

    @Test
    void decodesRandomStringsTheSameWay() throws IOException {
        Random random = new Random(SEED);
        String[] pieces = """
                a,é,😀,1,f,'',\\\\,\\n,\\v,\\q,\\x4,\\x,\\10,\\303\\251,\\u00e9,\\ud83d\\ude00,\\U0001F600,\\0041,\
                \\+01F600,\\D83D,\\DE00,\\0,'\n',' --c\r',;,--,$,\\é""".split(",", -1);
        List<String> statements = new ArrayList<>();
        for (int i = 0; i < 2000; i++) {
            String body = random.ints(random.nextInt(5), 0, pieces.length)
                    .mapToObj(piece -> pieces[piece])
                    .collect(Collectors.joining());
            statements.add("SELECT "
                    + List.of("'%s'", "E'%s'", "u&'%s'", "$q$%s$q$").get(i % 4).formatted(body));
        }
        List<JsonNode> trees = PostgresParser.parse(statements);
        for (int i = 0; i < statements.size(); i++) {
            Source source = Source.of(statements.get(i));
            if (trees.get(i).has("error")) {
                assertThatThrownBy(() -> source.literal(0), "%s", source).isInstanceOf(SqlError.class);
            } else {
                String expected = trees.get(i).findValue("sval").path("sval").asString("");
                assertThat(source.literal(0)).as("%s", source).isEqualTo(expected);
            }
        }
    }
}
