package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The parser's place in a statement, and the readers of names, constants and lists that every rule uses. */
final class Tokens {
    private final Source source;
    private final TokenList list;
    private int index;
    private Token current;
    private int lastEnd;
    private int depth;

    Tokens(Source source) {
        this.source = source;
        list = new TokenList(source);
        current = list.get(0);
    }

    Source source() {
        return source;
    }

    Token peek() {
        return current;
    }

    Token peek(int ahead) {
        return ahead == 0 ? current : list.get(index + ahead);
    }

    /** The current keyword or symbol, to switch on; empty for any other token. */
    String keyword() {
        return switch (current.kind()) {
            case WORD, OPERATOR, PUNCTUATION -> current.text();
            case QUOTED_NAME, STRING, BITS, NUMBER, PARAMETER, END -> "";
        };
    }

    Token next() {
        Token token = current;
        if (token.kind() == Token.Kind.END) {
            throw unexpected();
        }
        lastEnd = token.end();
        current = list.get(++index);
        return token;
    }

    boolean atEnd() {
        return current.kind() == Token.Kind.END;
    }

    /** Whether these keywords or symbols come next, in this order. */
    boolean at(String... sequence) {
        for (int i = 0; i < sequence.length; i++) {
            if (!peek(i).is(sequence[i])) {
                return false;
            }
        }
        return true;
    }

    boolean atAny(String... choices) {
        for (String choice : choices) {
            if (current.is(choice)) {
                return true;
            }
        }
        return false;
    }

    boolean accept(String... sequence) {
        boolean found = at(sequence);
        if (found) {
            expect(sequence);
        }
        return found;
    }

    boolean acceptAny(String... choices) {
        boolean found = atAny(choices);
        if (found) {
            next();
        }
        return found;
    }

    void expect(String... sequence) {
        for (String expected : sequence) {
            require(current.is(expected));
            next();
        }
    }

    String expectAny(String... choices) {
        require(atAny(choices));
        return next().text();
    }

    /** Fails at the current token unless the condition holds. */
    void require(boolean condition) {
        if (!condition) {
            throw unexpected();
        }
    }

    SqlError unexpected() {
        return Scanner.syntaxError("syntax error", source.text(), current.span());
    }

    boolean atQueryInParentheses() {
        return list.opensQuery(index);
    }

    boolean atQueryInTwoParentheses() {
        return list.opensDoubledQuery(index);
    }

    /** Where the current token starts. */
    int start() {
        return current.start();
    }

    /** From an offset to the end of the last token read. */
    Span since(int start) {
        return new Span(start, lastEnd);
    }

    /** Where the last token read ends. */
    int end() {
        return lastEnd;
    }

    /** Every rule that can reach itself counts its levels, which keeps the parser within its stack. */
    void descend(int levels) {
        depth += levels;
        if (depth > Parser.MAX_DEPTH) {
            throw Parser.tooDeep();
        }
    }

    void ascend(int levels) {
        depth -= levels;
    }

    String columnName() {
        require(Keywords.isColumnName(current));
        return next().text();
    }

    /** A name in a place where even a reserved word will do. */
    String label() {
        require(current.isName());
        return next().text();
    }

    Name qualifiedName() {
        require(Keywords.isColumnName(current));
        return dottedName();
    }

    /** Labels with dots between them; the caller has checked the first. */
    Name dottedName() {
        int start = start();
        List<String> parts = new ArrayList<>();
        do {
            parts.add(label());
        } while (peek(1).isName() && accept("."));
        return new Name(since(start), List.copyOf(parts));
    }

    /** Names in parentheses, or none if no parenthesis comes next. */
    List<String> optionalColumnNames() {
        return at("(") ? listInParentheses(Tokens::columnName) : List.of();
    }

    boolean atString() {
        return current.kind() == Token.Kind.STRING;
    }

    String string() {
        require(atString());
        return next().stringValue(source.standardConformingStrings());
    }

    String wordOrString() {
        return Keywords.isNonReserved(current) ? next().text() : string();
    }

    Expr.Literal literal() {
        int literal = source.literalsBefore(start());
        return new Expr.Literal(next().span(), literal, source.literalKind(literal));
    }

    int integer() {
        require(current.kind() == Token.Kind.NUMBER
                && source.literalKind(source.literalsBefore(start())) == LiteralKind.INT4);
        return (int) source.literalLong(literal().index());
    }

    boolean atNumber() {
        return current.kind() == Token.Kind.NUMBER || atAny("+", "-");
    }

    /** The value of a setting or an option: a word, a string or a signed number. */
    String optionValue() {
        if (!atNumber()) {
            return atAny("true", "false", "on") ? next().text() : wordOrString();
        }
        String sign = at("-") ? "-" : "";
        acceptAny("+", "-");
        require(current.kind() == Token.Kind.NUMBER);
        return sign + source.literal(literal().index());
    }

    /** One item or more, with commas between them. */
    <T> List<T> list(Function<Tokens, T> item) {
        List<T> items = new ArrayList<>();
        do {
            items.add(item.apply(this));
        } while (accept(","));
        return List.copyOf(items);
    }

    <T> List<T> listInParentheses(Function<Tokens, T> item) {
        expect("(");
        List<T> items = list(item);
        expect(")");
        return items;
    }

    <T> T inParentheses(Function<Tokens, T> content) {
        expect("(");
        T value = content.apply(this);
        expect(")");
        return value;
    }

    /** The keywords and a list after them, if they come next. */
    <T extends Node> Clause<T> listClause(Function<Tokens, T> item, String... keywords) {
        int start = start();
        if (!accept(keywords)) {
            return Clause.absent(lastEnd);
        }
        int content = start();
        return clause(start, content, list(item));
    }

    /** The keyword and one item after it, if it comes next. */
    <T extends Node> Clause<T> itemClause(Function<Tokens, T> item, String keyword) {
        int start = start();
        if (!accept(keyword)) {
            return Clause.absent(lastEnd);
        }
        int content = start();
        return clause(start, content, List.of(item.apply(this)));
    }

    /** A list in parentheses, as a clause that began at {@code start}. */
    <T extends Node> Clause<T> parenthesesClause(int start, Function<Tokens, T> item) {
        expect("(");
        int contentStart = start();
        List<T> items = list(item);
        Span content = since(contentStart);
        expect(")");
        return new Clause<>(since(start), content, items);
    }

    /** A clause that ends with the last token read. */
    <T extends Node> Clause<T> clause(int start, int content, List<T> items) {
        return new Clause<>(since(start), since(Math.min(content, lastEnd)), items);
    }
}
