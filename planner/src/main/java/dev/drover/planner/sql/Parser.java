package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.BitSet;

/** Parses one statement by PostgreSQL 18's grammar. */
public final class Parser {
    /** How deep a statement may nest. A query inside another counts as several levels. */
    public static final int MAX_DEPTH = 1000;

    private Parser() {}

    /** @throws SqlError 42601 with a position in {@link Source#text()}, or 54001 past {@link #MAX_DEPTH} */
    public static Statement parse(Source source) {
        throw SqlError.of(SqlState.INTERNAL_ERROR, "the grammar is not built yet");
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
}
