package dev.drover.router.session;

import dev.drover.planner.route.Parameterized;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;

/**
 * The text and the values with which a statement goes to its shard.
 *
 * @param recurs whether other runs will have the same text, so that it is worth keeping prepared
 */
record Wording(String sql, Parameters parameters, boolean recurs) {
    static Wording asWritten(Run run) {
        return new Wording(run.source().text(), run.parameters(), run.isReusable());
    }

    /** With literals as parameters, as far as the plan allows. */
    static Wording shared(Run run) {
        String sql = run.source().text();
        Parameters parameters = run.parameters();
        ShapeNotes notes = ShapeNotes.of(run.plan());
        Parameterized form = run.plan().parameterized();
        if (form != null && parameters.count() == 0) {
            sql = form.sql().render(run.source());
            byte[][] values = new byte[form.literals().size()][];
            for (int i = 0; i < values.length; i++) {
                int literal = form.literals().get(i);
                if (mayHaveEscapes(run.source().literalText(literal))) {
                    return asWritten(run);
                }
                values[i] = run.source().literal(literal).getBytes(run.charset());
            }
            parameters = new Parameters(notes.preparedTypes, Formats.TEXT, values);
        }
        boolean recurs = run.statement().isNamed || run.source().literalCount() == 0 || sql.equals(notes.preparedSql);
        return new Wording(sql, parameters, recurs && run.statement().isTimeless());
    }

    /** An escape can stand for a character that the client's encoding, and so a parameter, lacks. */
    private static boolean mayHaveEscapes(String literal) {
        return literal.indexOf('\\') >= 0 || literal.regionMatches(true, 0, "U&", 0, 2);
    }
}
