package dev.drover.planner.sql;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Deque;
import java.util.Set;

/** A statement's tokens, held in a few bytes each, and which of its parentheses hold a query. */
final class TokenList {
    private static final Token.Kind[] KINDS = Token.Kind.values();
    private static final Set<String> QUERY_STARTS = Keywords.words("select with table");
    private static final Set<String> QUERY_CONTINUES =
            Keywords.words("union intersect except order limit offset fetch for");

    private final String text;
    private int[] bounds = new int[64];
    private byte[] kinds = new byte[32];
    private int size;
    private final BitSet queries = new BitSet();
    private final BitSet doubledQueries = new BitSet();

    TokenList(Source source) {
        text = source.text();
        Scanner scanner = new Scanner(text, source.standardConformingStrings());
        while (scanner.next() != Token.Kind.END) {
            add(scanner);
        }
        findQueries();
    }

    @SuppressWarnings("EnumOrdinal")
    private void add(Scanner scanner) {
        if (size == Parser.MAX_TOKENS) {
            throw Parser.tooLong(Parser.MAX_TOKENS);
        }
        if (size == kinds.length) {
            kinds = Arrays.copyOf(kinds, 2 * size);
            bounds = Arrays.copyOf(bounds, 4 * size);
        }
        bounds[2 * size] = scanner.start();
        bounds[2 * size + 1] = scanner.end();
        kinds[size++] = (byte) scanner.kind().ordinal();
    }

    /** Tells {@code ((SELECT 1) UNION ...)} from {@code ((SELECT 1) + 1)} ahead of time, so nothing is parsed twice. */
    private void findQueries() {
        Deque<Integer> open = new ArrayDeque<>();
        for (int i = 0; i < size; i++) {
            if (isSymbol(i, '(')) {
                if (open.size() == Parser.MAX_DEPTH) {
                    throw Parser.tooDeep();
                }
                open.push(i);
                if (startsQuery(i + 1)) {
                    queries.set(i);
                }
            } else if (isSymbol(i, ')') && !open.isEmpty()) {
                int inner = open.pop();
                if (queries.get(inner) && inner > 0 && isSymbol(inner - 1, '(')) {
                    if (isSymbol(i + 1, ')')) {
                        queries.set(inner - 1);
                        doubledQueries.set(inner - 1);
                    } else if (Keywords.isIn(QUERY_CONTINUES, get(i + 1))) {
                        queries.set(inner - 1);
                    }
                }
            }
        }
    }

    private boolean startsQuery(int index) {
        if (index >= size || KINDS[kinds[index]] != Token.Kind.WORD) {
            return false;
        }
        Token word = get(index);
        return Keywords.isIn(QUERY_STARTS, word) || (word.is("values") && isSymbol(index + 1, '('));
    }

    private boolean isSymbol(int index, char symbol) {
        return index < size && text.charAt(bounds[2 * index]) == symbol;
    }

    /** Past the last token, an END token. */
    Token get(int index) {
        return index < size
                ? Lexer.token(text, KINDS[kinds[index]], bounds[2 * index], bounds[2 * index + 1])
                : new Token(Token.Kind.END, text.length(), text.length(), "");
    }

    /** Whether this token is a parenthesis around a query. */
    boolean opensQuery(int index) {
        return queries.get(index);
    }

    /** Whether the query in this parenthesis has another pair of its own. */
    boolean opensDoubledQuery(int index) {
        return doubledQueries.get(index);
    }
}
