package dev.drover.router.ddl;

import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Token;
import java.util.ArrayList;
import java.util.List;

/** The tokens of a statement that isn't parsed, with the little that DDL needs to find in them. */
record Words(String text, List<Token> tokens) {
    static final int NOWHERE = -1;

    static Words of(Source source) {
        return new Words(source.text(), Lexer.tokens(source));
    }

    /** Past the last token there are only ENDs. */
    Token at(int index) {
        return index >= 0 && index < tokens.size()
                ? tokens.get(index)
                : new Token(Token.Kind.END, text.length(), text.length(), "");
    }

    boolean has(String... sequence) {
        return after(0, sequence) != NOWHERE;
    }

    /** The index after the first occurrence of the keywords, or {@link #NOWHERE}. */
    int after(int from, String... sequence) {
        for (int i = from; i >= 0 && i < tokens.size(); i++) {
            if (skip(i, sequence) > i) {
                return i + sequence.length;
            }
        }
        return NOWHERE;
    }

    /** The index after the keywords if they come next, and else the same index. */
    int skip(int index, String... sequence) {
        for (int i = 0; i < sequence.length; i++) {
            if (!at(index + i).is(sequence[i])) {
                return index;
            }
        }
        return index + sequence.length;
    }

    /** The list of dotted names that starts at the index, each as its parts. */
    List<List<String>> names(int index) {
        List<List<String>> names = new ArrayList<>();
        int i = skip(skip(skip(index, "concurrently"), "if", "exists"), "if", "not", "exists");
        do {
            i = skip(i, "only");
            List<String> parts = new ArrayList<>();
            while (at(i).isName()) {
                parts.add(at(i++).text());
                if (!at(i).is(".")) {
                    break;
                }
                i++;
            }
            if (!parts.isEmpty()) {
                names.add(parts);
            }
        } while (at(i++).is(","));
        return names;
    }

    static String sql(List<String> name) {
        return String.join(".", name.stream().map(Quote::identifier).toList());
    }

    String replacing(int index, String replacement) {
        return text.substring(0, at(index).start())
                + ' '
                + replacement
                + ' '
                + text.substring(at(index).end());
    }

    String inserting(int index, String insertion) {
        return text.substring(0, at(index).start())
                + ' '
                + insertion
                + ' '
                + text.substring(at(index).start());
    }
}
