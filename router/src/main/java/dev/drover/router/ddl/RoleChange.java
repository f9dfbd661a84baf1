package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Token;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.ScramVerifier;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** CREATE ROLE and ALTER ROLE. A password becomes one verifier, which every shard and the catalog then hold. */
final class RoleChange {
    private static final int NAME = 2;
    private static final Pattern MD5 = Pattern.compile("md5[0-9a-f]{32}");

    private final DdlText statement;
    private final int passwordIndex;
    private final @Nullable String verifier;

    RoleChange(DdlText statement, boolean standardConformingStrings) {
        this.statement = statement;
        Words words = statement.words();
        int index = words.after(NAME + 1, "password");
        Token password = words.at(index);
        boolean isText = password.kind() == Token.Kind.STRING;
        passwordIndex = isText || password.is("null") ? index : Words.NOWHERE;
        verifier = isText ? verifierOf(password.stringValue(standardConformingStrings)) : null;
    }

    private static @Nullable String verifierOf(String password) {
        if (MD5.matcher(password).matches()) {
            throw SqlError.refusal(
                    "use an MD5 password",
                    "Clients log in with SCRAM.",
                    "Give the password itself, or a SCRAM verifier.");
        }
        return password.isEmpty()
                ? null
                : ScramVerifier.parse(password)
                        .orElseGet(() -> ScramVerifier.of(password))
                        .format();
    }

    boolean setsPassword() {
        return passwordIndex != Words.NOWHERE;
    }

    String sql() {
        return statement.words().replacing(passwordIndex, verifier == null ? "NULL" : Quote.literal(verifier));
    }

    /** After the statement has run everywhere, and so PostgreSQL has allowed it. */
    void record(Shards shards, Catalog catalog, String transactionId) {
        Token name = statement.words().at(NAME);
        boolean isKeyword = name.is("current_user") || name.is("current_role") || name.is("session_user");
        String role = isKeyword ? shards.atHome().evaluate(name.text()) : name.text();
        if (setsPassword()) {
            String voucher = catalog.administer(
                            shards.home(),
                            "SELECT drover.vouch(?::xid8, ?::name, ?::text)",
                            transactionId,
                            role,
                            verifier)
                    .getFirst();
            shards.call(
                    List.of(shards.home()),
                    "drover.record_verifier(" + JsonSource.text(role) + ", " + JsonSource.text(verifier) + ", "
                            + Quote.literal(voucher) + ")");
        }
        if (verifier != null || statement.is("create", "role")) {
            shards.call(shards.all(), "drover.admit_admin(" + JsonSource.text(role) + ")");
        }
    }
}
