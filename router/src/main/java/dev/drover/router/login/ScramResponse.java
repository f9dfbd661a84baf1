package dev.drover.router.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The client's half of one SCRAM exchange; {@link ScramChallenge} shows the messages. */
final class ScramResponse {
    private static final Pattern CHALLENGE =
            Pattern.compile("r=(?<nonce>[^,]+),s=(?<salt>[A-Za-z0-9+/=]+),i=(?<iterations>[1-9]\\d{0,6})(?:,.*)?");

    private final String role;
    private final ShardSecret secret;
    private final String nonce = Scram.nonce();
    private final String header;
    private final byte @Nullable [] boundHash;
    private volatile @Nullable String expectedFinal;

    /** The hash is that of the shard's certificate, or null if the connection has nothing to bind to. */
    ScramResponse(String role, ShardSecret secret, List<String> offered, byte @Nullable [] certificateHash) {
        this.role = role;
        this.secret = secret;
        this.boundHash = offered.contains(Scram.PLUS) ? certificateHash : null;
        // "y" lets a shard that did offer binding see that its offer was removed on the way.
        this.header = boundHash != null ? Scram.BOUND_HEADER : certificateHash != null ? "y,," : "n,,";
    }

    String mechanism() {
        return boundHash != null ? Scram.PLUS : Scram.PLAIN;
    }

    String first() {
        return header + bareFirst();
    }

    /** With a password, this takes milliseconds. */
    String answer(String challenge) {
        Matcher parts = CHALLENGE.matcher(challenge);
        if (!parts.matches() || !parts.group("nonce").startsWith(nonce)) {
            throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "the shard sent a malformed SCRAM message");
        }
        ScramKeys keys = keysFor(Scram.decode(parts.group("salt")), Integer.parseInt(parts.group("iterations")));
        String signed = "c=" + Scram.binding(header, boundHash) + ",r=" + parts.group("nonce");
        String exchange = bareFirst() + "," + challenge + "," + signed;
        expectedFinal = Scram.serverFinal(keys.verifier(), exchange);
        return signed + ",p=" + Scram.encode(Scram.mask(keys.clientKey, keys.verifier().storedKey, exchange));
    }

    /** Whether the server has shown that it holds the role's verifier. */
    boolean accepts(String serverFinal) {
        String expected = expectedFinal;
        return expected != null && MessageDigest.isEqual(expected.getBytes(UTF_8), serverFinal.getBytes(UTF_8));
    }

    private String bareFirst() {
        return "n=,r=" + nonce;
    }

    private ScramKeys keysFor(byte[] salt, int iterations) {
        return switch (secret) {
            case ShardSecret.Password password -> ScramKeys.derive(password.text(), salt, iterations);
            case ScramKeys keys -> {
                if (iterations != keys.verifier().iterations || !Arrays.equals(salt, keys.verifier().salt)) {
                    throw SqlError.of(
                                    SqlState.INVALID_PASSWORD,
                                    "the shard's password verifier for role \"" + role + "\" is not Drover's")
                            .with(SqlError.DETAIL, "The role is missing there, or its password was set again.")
                            .with(
                                    SqlError.HINT,
                                    "Reconnect. If that fails too, set the password through Drover, with ALTER ROLE"
                                            + " or `drover user add`.");
                }
                yield keys;
            }
        };
    }
}
