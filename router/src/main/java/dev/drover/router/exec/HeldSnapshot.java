package dev.drover.router.exec;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Token;
import dev.drover.router.wire.Formats;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;

/**
 * A snapshot that a read-committed transaction keeps on one shard, and in which it can open queries later. They see the
 * transaction's own work up to the snapshot, and none after it. moment.sql is the shard's side.
 */
public final class HeldSnapshot {
    private static final Request HOLD = Request.of(
                    "SELECT drover.open_asked(pg_catalog.generate_series(1, " + Integer.MAX_VALUE + "))")
            .prepared();
    private static final String QUESTION = "drover_question";
    private static final char INTERNAL_QUERY = 'q';
    private static final char INTERNAL_POSITION = 'p';

    private final ShardPortal holder;

    public HeldSnapshot(ShardLink link) {
        holder = link.open(HOLD);
    }

    public CompletableFuture<?> taken() {
        return holder.bound();
    }

    /** As {@link ShardLink#open}, for a SELECT that locks no rows. The link must be on the snapshot's connection. */
    public ShardPortal open(ShardLink link, Request query, boolean standardConformingStrings) {
        String cursor = link.backend().newPortalName();
        String text = withConstants(link.confined(query.sql()), standardConformingStrings);
        ShardPortal question = new ShardPortal(
                link,
                QUESTION,
                Request.of("SELECT " + Quote.literal(cursor) + ", " + text, query.parameters(), Formats.TEXT));
        CompletableFuture<Outcome> opened = holder.fetch(1, RowSink.DISCARD);
        question.close();
        return new ShardPortal(
                link,
                cursor,
                query,
                question.bound().thenCompose(asked -> opened).exceptionallyCompose(HeldSnapshot::asTheQuerysOwn));
    }

    /** An expression for the query's text with its parameters' values in it, as EXECUTE takes no list of any length. */
    private static String withConstants(String sql, boolean standardConformingStrings) {
        StringJoiner pieces = new StringJoiner(", ", "pg_catalog.array_to_string(ARRAY[", "], '')");
        List<Token> tokens = Lexer.tokens(sql, standardConformingStrings);
        int from = 0;
        for (Token token : tokens) {
            if (token.kind() == Token.Kind.PARAMETER) {
                pieces.add(Quote.literal(sql.substring(from, token.start())));
                pieces.add("drover.as_constant($" + token.text() + ") COLLATE pg_catalog.\"C\"");
                from = token.end();
            }
        }
        return pieces.add(Quote.literal(sql.substring(from))).toString();
    }

    private static CompletableFuture<Outcome> asTheQuerysOwn(Throwable failure) {
        return CompletableFuture.failedFuture(
                Futures.cause(failure) instanceof SqlError error
                        ? error.with(SqlError.CONTEXT, null)
                                .with(INTERNAL_QUERY, null)
                                .with(INTERNAL_POSITION, null)
                        : failure);
    }

    /** The queries that it has opened stay open. */
    public void close() {
        holder.close();
    }
}
