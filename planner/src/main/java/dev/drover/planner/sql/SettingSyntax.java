package dev.drover.planner.sql;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** SET, RESET and SHOW, with SQL's special forms brought down to the parameters behind them. */
final class SettingSyntax {
    private SettingSyntax() {}

    static Command set(Tokens in) {
        Span span = in.source().body();
        in.expect("set");
        if (!atParameter(in) && in.accept("constraints")) {
            List<Name> constraints = in.accept("all") ? List.of() : in.list(Tokens::qualifiedName);
            return new Command.SetConstraints(
                    span, constraints, in.expectAny("deferred", "immediate").equals("deferred"));
        }
        boolean local = !atParameter(in) && in.at("local");
        if (!atParameter(in) && !in.at("session", "authorization") && !in.at("session", "characteristics", "as")) {
            in.acceptAny("local", "session");
        }
        if (atParameter(in)) {
            String name = parameter(in);
            boolean fromCurrent = in.accept("from", "current");
            List<String> values = fromCurrent ? List.of() : assigned(in);
            return new Command.Set(span, local, List.of(new Command.Setting(name, values)), fromCurrent);
        }
        if (in.accept("transaction")) {
            return in.accept("snapshot")
                    ? new Command.SetSnapshot(span, in.string())
                    : new Command.SetTransaction(span, modes(in));
        }
        List<Command.Setting> settings =
                in.accept("session", "characteristics") ? characteristics(in) : List.of(specialForm(in));
        return new Command.Set(span, local, settings, false);
    }

    /** The special forms' first words can all name a parameter too. */
    private static boolean atParameter(Tokens in) {
        Token second = in.peek(1);
        return second.is("=") || second.is("to") || second.is(".") || second.is("from");
    }

    private static String parameter(Tokens in) {
        List<String> parts = new ArrayList<>();
        do {
            parts.add(Identifiers.fold(in.columnName()));
        } while (in.accept("."));
        return String.join(".", parts);
    }

    private static List<String> assigned(Tokens in) {
        in.expectAny("=", "to");
        return in.accept("default") ? List.of() : in.list(Tokens::optionValue);
    }

    private static Command.Modes modes(Tokens in) {
        in.require(!in.atEnd());
        return TransactionSyntax.modes(in);
    }

    private static List<Command.Setting> characteristics(Tokens in) {
        in.expect("as", "transaction");
        Command.Modes modes = modes(in);
        List<Command.Setting> settings = new ArrayList<>();
        if (modes.isolation() != null) {
            settings.add(
                    setting("default_transaction_isolation", modes.isolation().setting()));
        }
        if (modes.readOnly() != null) {
            settings.add(setting("default_transaction_read_only", modes.readOnly() ? "on" : "off"));
        }
        if (modes.deferrable() != null) {
            settings.add(setting("default_transaction_deferrable", modes.deferrable() ? "on" : "off"));
        }
        return List.copyOf(settings);
    }

    private static Command.Setting specialForm(Tokens in) {
        if (in.accept("time", "zone")) {
            return setting("timezone", in.acceptAny("default", "local") ? null : timeZone(in));
        }
        if (in.accept("session", "authorization")) {
            return setting("session_authorization", in.accept("default") ? null : in.wordOrString());
        }
        if (in.accept("xml", "option")) {
            return setting("xmloption", in.expectAny("document", "content"));
        }
        if (in.accept("role")) {
            return setting("role", in.wordOrString());
        }
        if (in.accept("names")) {
            return setting("client_encoding", in.accept("default") || in.atEnd() ? null : in.string());
        }
        if (in.accept("schema")) {
            return setting("search_path", in.string());
        }
        boolean catalog = in.at("catalog");
        in.columnName();
        in.require(catalog && in.atString());
        throw SqlError.of(SqlState.FEATURE_NOT_SUPPORTED, "current database cannot be changed");
    }

    private static String timeZone(Tokens in) {
        return in.at("interval")
                ? in.source().text(TypeSyntax.keywordConstant(in).span())
                : in.optionValue();
    }

    private static Command.Setting setting(String name, @Nullable String value) {
        return new Command.Setting(name, value == null ? List.of() : List.of(value));
    }

    static Command resetOrShow(Tokens in) {
        boolean reset = in.next().is("reset");
        String name;
        if (in.accept("time", "zone")) {
            name = "timezone";
        } else if (in.accept("transaction", "isolation", "level")) {
            name = "transaction_isolation";
        } else if (in.accept("session", "authorization")) {
            name = "session_authorization";
        } else {
            name = in.accept("all") ? null : parameter(in);
        }
        Span span = in.source().body();
        return reset ? new Command.Reset(span, name) : new Command.Show(span, name);
    }
}
