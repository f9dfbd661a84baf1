package dev.drover.planner.sql;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Prepared statements, cursors, notifications and DISCARD. */
final class CommandSyntax {
    private CommandSyntax() {}

    static Command statement(Tokens in) {
        Span span = new Span(in.start(), in.source().body().end());
        String verb = in.next().text();
        return switch (verb) {
            case "prepare" -> prepare(in, span);
            case "execute" -> {
                String name = in.columnName();
                List<Expr> args = in.at("(") ? in.listInParentheses(ExprSyntax::expr) : List.of();
                yield new Command.Execute(in.since(span.start()), name, args);
            }
            case "deallocate" -> {
                if (in.peek(1).isName()) {
                    in.expect("prepare");
                }
                yield new Command.Deallocate(span, nameUnless(in, "all"));
            }
            case "declare" -> declare(in, span);
            case "fetch", "move" -> fetch(in, span, verb.equals("move"));
            case "close" -> new Command.Close(span, nameUnless(in, "all"));
            case "listen" -> new Command.Listen(span, in.columnName());
            case "unlisten" -> new Command.Unlisten(span, nameUnless(in, "*"));
            case "notify" -> new Command.Notify(span, in.columnName(), in.accept(",") ? in.string() : null);
            default -> discard(in, span);
        };
    }

    private static @Nullable String nameUnless(Tokens in, String everything) {
        return in.accept(everything) ? null : in.columnName();
    }

    private static Command discard(Tokens in, Span span) {
        String what = in.accept("temporary") ? "temp" : in.expectAny("all", "plans", "sequences", "temp");
        return new Command.Discard(span, Command.Discard.What.valueOf(what.toUpperCase(Locale.ROOT)));
    }

    private static Command prepare(Tokens in, Span span) {
        if (in.peek(1).kind() == Token.Kind.STRING && in.accept("transaction")) {
            return new Command.PrepareTransaction(span, in.string());
        }
        String name = in.columnName();
        List<TypeName> types = in.at("(") ? in.listInParentheses(TypeSyntax::type) : List.of();
        in.expect("as");
        return new Command.Prepare(span, name, types, DmlSyntax.queryOrDml(in));
    }

    private static Command declare(Tokens in, Span span) {
        String name = in.columnName();
        boolean binary = false;
        Boolean scroll = null;
        while (!in.accept("cursor")) {
            if (in.accept("binary")) {
                binary = true;
            } else if (!in.acceptAny("insensitive", "asensitive")) {
                scroll = !in.accept("no");
                in.expect("scroll");
            }
        }
        boolean hold = in.at("with");
        if (in.acceptAny("with", "without")) {
            in.expect("hold");
        }
        in.expect("for");
        return new Command.Declare(span, name, binary, scroll, hold, QuerySyntax.query(in));
    }

    private static Command fetch(Tokens in, Span span, boolean move) {
        // A lone word is the cursor, even if it is also a direction.
        boolean worded = in.peek(1).kind() != Token.Kind.END
                && in.atAny("next", "prior", "first", "last", "absolute", "relative", "forward", "backward");
        String word = worded ? in.next().text() : "forward";
        long count = switch (word) {
            case "next", "prior", "first" -> 1;
            case "last" -> -1;
            case "absolute", "relative" -> signedInteger(in);
            default -> in.accept("all") ? Command.Fetch.ALL : in.atNumber() ? signedInteger(in) : 1;
        };
        Command.Fetch.Direction direction = switch (word) {
            case "prior", "backward" -> Command.Fetch.Direction.BACKWARD;
            case "first", "last", "absolute" -> Command.Fetch.Direction.ABSOLUTE;
            case "relative" -> Command.Fetch.Direction.RELATIVE;
            default -> Command.Fetch.Direction.FORWARD;
        };
        in.acceptAny("from", "in");
        return new Command.Fetch(span, move, direction, count, in.columnName());
    }

    private static int signedInteger(Tokens in) {
        int sign = in.at("-") ? -1 : 1;
        in.acceptAny("+", "-");
        return sign * in.integer();
    }
}
