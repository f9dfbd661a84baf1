package dev.drover.planner.sql;

import dev.drover.planner.Heap;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.BitSet;

/** Parses one statement by PostgreSQL 18's grammar. */
public final class Parser {
    /**
     * How deep a statement may nest. A call counts as a few levels, and so does a query inside another. A level can
     * take a kilobyte of stack, here and in code that walks the tree.
     */
    public static final int MAX_DEPTH = 400;

    /** A token's part of the tree and the plan takes 80 to 240 bytes, and more while the plan is made. */
    static final int TOKENS_IN_HEAP = Heap.share(512, Integer.MAX_VALUE);

    /** Enough for an INSERT of 100,000 rows of 20 columns. */
    public static final int MAX_TOKENS = Math.min(5_000_000, TOKENS_IN_HEAP);

    /** Code that walks the tree uses more stack for a query than for an operator. */
    static final int QUERY_DEPTH = 3;

    private Parser() {}

    /**
     * Parses the statement, or only recognises it if it is {@link Ddl}.
     *
     * @throws SqlError 42601 with a position in {@link Source#text()}, 54001 past {@link #MAX_DEPTH}, or 54000 past
     *     {@link #MAX_TOKENS}
     */
    public static Statement parse(Source source) {
        Tokens in = new Tokens(source);
        Statement statement = statement(in);
        if (in.peek().kind() != Token.Kind.END) {
            throw in.unexpected();
        }
        checkDepth(statement, 0);
        return statement;
    }

    /**
     * The literals, in order, that are no {@link Expr.Literal}: ORDER BY 2, a type's length, an option's value. Their
     * values are part of the tree, so a cache of trees or plans must add them to the shape.
     */
    public static int[] pinnedLiterals(Source source, Statement statement) {
        BitSet pinned = new BitSet();
        pinned.set(0, source.literalCount());
        for (Expr.Literal literal : statement.findAll(Expr.Literal.class)) {
            pinned.clear(literal.index());
        }
        return pinned.stream().toArray();
    }

    private static Statement statement(Tokens in) {
        return switch (in.keyword()) {
            case "(", "select", "values", "table", "with", "insert", "update", "delete", "merge" ->
                DmlSyntax.queryOrDml(in);
            case "begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release" ->
                TransactionSyntax.statement(in);
            case "set" -> SettingSyntax.set(in);
            case "reset", "show" -> SettingSyntax.resetOrShow(in);
            case "discard", "prepare", "execute", "deallocate", "declare", "fetch", "move", "close" ->
                CommandSyntax.statement(in);
            case "listen", "unlisten", "notify" -> CommandSyntax.statement(in);
            case "explain", "truncate", "lock", "call", "do", "refresh" -> UtilitySyntax.statement(in);
            case "copy" -> CopySyntax.copy(in);
            default -> UtilitySyntax.atCreateAs(in) ? UtilitySyntax.createAs(in) : DdlSyntax.ddl(in);
        };
    }

    /** Chains such as {@code a + b + c} are read by a loop, so only the finished tree shows how deep they go. */
    private static void checkDepth(Node node, int above) {
        int depth = above + (node instanceof Query ? QUERY_DEPTH : 1);
        if (depth > MAX_DEPTH) {
            throw tooDeep();
        }
        for (Node child : node.children()) {
            checkDepth(child, depth);
        }
    }

    static SqlError tooLong(int mostTokens) {
        return SqlError.of(SqlState.PROGRAM_LIMIT_EXCEEDED, "statement is too long")
                .with(SqlError.DETAIL, "This router allows " + mostTokens + " tokens.")
                .with(SqlError.HINT, "Split the statement, or load the rows with COPY.");
    }

    static SqlError tooDeep() {
        return SqlError.of(SqlState.STATEMENT_TOO_COMPLEX, "statement is nested too deeply")
                .with(SqlError.DETAIL, "Drover allows " + MAX_DEPTH + " levels of parentheses, operators and joins.")
                .with(SqlError.HINT, "Use a list, such as IN or VALUES, in place of nesting.");
    }
}
