package dev.drover.planner.sql;

import dev.drover.planner.SqlError;

/** The heap that a request takes while it is planned and run, in tokens. Its bytes count too, as they are copied on the way. */
public final class Weight {
    /** About the most that one request can weigh. */
    public static final int MAX = Parser.TOKENS_IN_HEAP;

    private static final int SPARE = MAX / 16;
    private static final int BYTES_PER_TOKEN = 64;

    private Weight() {}

    public static int ofValues(int bytes) {
        return bytes / BYTES_PER_TOKEN;
    }

    /**
     * The weight of a Query or a Parse.
     *
     * @throws SqlError 54000 if the text has more tokens than the heap can take at its length
     */
    public static int ofSql(String sql, boolean standardConformingStrings) {
        int mostTokens = Math.clamp((long) MAX + SPARE - ofValues(sql.length()), SPARE, MAX);
        Scanner scanner = new Scanner(sql, standardConformingStrings);
        int tokens = 0;
        try {
            while (tokens <= mostTokens && scanner.next() != Token.Kind.END) {
                tokens++;
            }
        } catch (SqlError raisedAgainByTheLexer) {
            // Nothing past it is read.
        }
        if (tokens > mostTokens) {
            throw Parser.tooLong(mostTokens);
        }
        return tokens + ofValues(sql.length());
    }
}
