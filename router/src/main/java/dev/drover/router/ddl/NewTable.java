package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Name;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Token;
import dev.drover.planner.sql.Utility;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.exec.BlockingExecution;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import java.util.stream.Collectors;

/**
 * CREATE TABLE AS, SELECT INTO or CREATE MATERIALIZED VIEW, in two steps: every shard makes the relation without rows,
 * and then an ordinary statement fills it.
 *
 * @param head what comes before the query, and {@code closing} what comes after it, but for WITH DATA
 */
record NewTable(Name name, String head, String query, String closing, Kind kind, boolean filled) {
    enum Kind {
        TABLE,
        TEMPORARY_TABLE,
        MATERIALIZED_VIEW
    }

    static NewTable of(Utility.CreateAs statement, Source source) {
        if (!(statement.query() instanceof Query query)) {
            throw SqlError.refusal(
                    "create a table from EXECUTE",
                    "Every shard needs the query's text.",
                    "Write the query in place of EXECUTE.");
        }
        String head = source.text(new Span(0, query.span().start()));
        int end = query.span().end();
        String closing = Lexer.tokens(source).stream()
                .filter(token -> token.start() >= end && token.is(")"))
                .map(Token::text)
                .collect(Collectors.joining());
        Kind kind = statement.materializedView()
                ? Kind.MATERIALIZED_VIEW
                : statement.temporary() ? Kind.TEMPORARY_TABLE : Kind.TABLE;
        String text = source.text(query.span());
        return new NewTable(statement.target(), head, text, closing, kind, !statement.withNoData());
    }

    static NewTable of(Query statement, Query.Into into, Source source) {
        String query = source.text(
                        new Span(statement.span().start(), into.span().start())) + " "
                + source.text(new Span(into.span().end(), statement.span().end()));
        boolean unlogged = Words.of(Source.of(source.text(into.span()))).at(1).is("unlogged");
        String persistence = into.temporary() ? "TEMPORARY " : unlogged ? "UNLOGGED " : "";
        return new NewTable(
                into.table(),
                "CREATE " + persistence + "TABLE " + into.table() + " AS ",
                query,
                "",
                into.temporary() ? Kind.TEMPORARY_TABLE : Kind.TABLE,
                true);
    }

    String createEmpty() {
        return createEmpty(query);
    }

    private String createEmpty(String definition) {
        return head + definition + closing + "\nWITH NO DATA";
    }

    /** After the home shard has made it. */
    void createElsewhere(Shards shards, String target) {
        String regclass = JsonSource.text(target) + "::pg_catalog.regclass";
        BlockingExecution execution = shards.execution();
        if (kind != Kind.MATERIALIZED_VIEW) {
            // The query may name temporary tables, which only the home shard has, so the columns are spelled out.
            execution.execute(shards.others(), shards.atHome().evaluate("drover.plain_definition(" + regclass + ")"));
        } else if (execution.execution().plan().relations().stream().anyMatch(Relation::isDistributed)) {
            String gathering = shards.atHome().evaluate("drover.gathering_definition(" + regclass + ")");
            execution.execute(shards.home(), "DROP MATERIALIZED VIEW " + target);
            execution.execute(shards.all(), createEmpty(" " + gathering));
        } else {
            execution.execute(shards.others(), createEmpty());
        }
    }

    Outcome fill(Shards shards, String target) {
        BlockingExecution execution = shards.execution();
        if (kind != Kind.MATERIALIZED_VIEW) {
            Parameters parameters = execution.execution().parameters();
            return Outcome.of(
                    "SELECT",
                    run(execution, insertInto(target, execution.execution().source()), parameters)
                            .rows());
        }
        run(execution, "REFRESH MATERIALIZED VIEW " + target, Parameters.NONE);
        return Outcome.of("SELECT", shards.atHome().read("SELECT pg_catalog.count(*) FROM " + target, Long.class));
    }

    /** A WITH that writes must come first in its statement. */
    private String insertInto(String target, Source original) {
        Source source = Lexer.split(query, original.standardConformingStrings()).getFirst();
        Part.With with = ((Query) Parser.parse(source)).with();
        boolean writes = with != null
                && with.span().start() == source.body().start()
                && !with.findAll(Dml.class).isEmpty();
        int cut = with != null && writes ? with.span().end() : 0;
        return source.text().substring(0, cut) + " INSERT INTO " + target + " "
                + source.text().substring(cut);
    }

    private static Outcome run(BlockingExecution execution, String sql, Parameters parameters) {
        Source source = Lexer.split(sql, execution.execution().source().standardConformingStrings())
                .getFirst();
        return execution.await(() -> execution
                .execution()
                .nested(source, parameters, Formats.TEXT)
                .thenCompose(rows -> rows.fetch(0, RowSink.DISCARD).whenComplete((outcome, failure) -> rows.close())));
    }
}
