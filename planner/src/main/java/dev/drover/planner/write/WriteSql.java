package dev.drover.planner.write;

import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
import java.util.function.IntFunction;

/** SQL made from a client's statement. Besides those for its literals, it has holes that only an execution can fill. */
public record WriteSql(Template template) {
    /** The hole for the test of whether the shard that runs the SQL owns a row ({@link Keys#isOwned}). Others hold inputs. */
    public static final int OWNED_SLOTS = -1;

    /** The hole for a null bigint, which a write evaluates after it has its snapshot and before it touches a row. */
    public static final int TURN = -2;

    /** The hole for a string that names this run of the statement in {@link WrittenRows}. */
    public static final int RUN = -3;

    /** The lexer lets no NUL through, so this can't be mistaken for a client's text. */
    private static final String MARK = "\0";

    static String hole(int number) {
        return MARK + number + MARK;
    }

    public String render(Source source, IntFunction<String> fill) {
        String[] pieces = template.render(source).split(MARK, -1);
        StringBuilder out = new StringBuilder();
        for (int i = 0; i < pieces.length; i++) {
            out.append(i % 2 == 0 ? pieces[i] : fill.apply(Integer.parseInt(pieces[i])));
        }
        return out.toString();
    }

    /** For SQL that has no holes of its own. */
    public String render(Source source) {
        return template.render(source);
    }

    /** Rendered SQL as a statement that is read by the same rules as the client's. */
    public static Source statement(String sql, Source client) {
        return Lexer.split(sql, client.standardConformingStrings()).getFirst();
    }
}
