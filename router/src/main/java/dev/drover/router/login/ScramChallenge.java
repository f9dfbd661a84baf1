package dev.drover.router.login;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The server's half of one SCRAM exchange.
 *
 * <pre>
 * client-first   n,,n=,r=NONCE            the constructor
 * server-first   r=NONCES,s=SALT,i=4096   {@link #text}
 * client-final   c=BINDING,r=NONCES,p=…   {@link #check}
 * server-final   v=SIGNATURE
 * </pre>
 */
final class ScramChallenge {
    private static final Pattern FIRST =
            Pattern.compile("(?<header>(?:n|y|p=[^,]*),,)(?<bare>n=[^,]*,r=(?<nonce>[!-+\\--~]+)(?:,.*)?)");
    private static final Pattern FINAL =
            Pattern.compile("(?<signed>c=(?<binding>[^,]*),r=(?<nonce>[^,]*)(?:,.*)?),p=(?<proof>[A-Za-z0-9+/]{43}=)");

    private final ScramVerifier verifier;
    private final String clientFirst;
    private final String binding;
    private final String nonce;

    /** A right proof: the keys that it revealed, and the server-final message. */
    record Passed(ScramKeys keys, String serverFinal) {}

    /** The hash is that of the router's certificate, or null if the connection has nothing to bind to. */
    ScramChallenge(ScramVerifier verifier, String mechanism, String message, byte @Nullable [] certificateHash) {
        Matcher first = FIRST.matcher(message);
        if (!mechanisms(certificateHash).contains(mechanism) || !first.matches()) {
            throw malformed();
        }
        String header = first.group("header");
        boolean bound = mechanism.equals(Scram.PLUS);
        if (bound ? !header.equals(Scram.BOUND_HEADER) : header.startsWith("p")) {
            throw malformed();
        }
        if (header.startsWith("y") && certificateHash != null) {
            throw SqlError.of(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, "SCRAM channel binding negotiation error")
                    .with(SqlError.DETAIL, "The client supports channel binding but didn't see it offered.");
        }
        this.verifier = verifier;
        this.clientFirst = first.group("bare");
        this.binding = Scram.binding(header, bound ? certificateHash : null);
        this.nonce = first.group("nonce") + Scram.nonce();
    }

    static List<String> mechanisms(byte @Nullable [] certificateHash) {
        return certificateHash == null ? List.of(Scram.PLAIN) : List.of(Scram.PLUS, Scram.PLAIN);
    }

    /** Stands in for a role that can't log in: no password fits it, and its salt is the same at every attempt. */
    static ScramVerifier decoy(byte[] secret, String role) {
        return new ScramVerifier(
                ScramVerifier.DEFAULT_ITERATIONS,
                Arrays.copyOf(Scram.hmac(secret, role), ScramVerifier.SALT_BYTES),
                new byte[Scram.KEY_BYTES],
                new byte[Scram.KEY_BYTES]);
    }

    String text() {
        return "r=" + nonce + ",s=" + Scram.encode(verifier.salt) + ",i=" + verifier.iterations;
    }

    /** Empty if the password is wrong. */
    Optional<Passed> check(String message) {
        Matcher last = FINAL.matcher(message);
        if (!last.matches() || !last.group("nonce").equals(nonce)) {
            throw malformed();
        }
        if (!last.group("binding").equals(binding)) {
            throw SqlError.of(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, "SCRAM channel binding check failed");
        }
        String exchange = clientFirst + "," + text() + "," + last.group("signed");
        byte[] clientKey = Scram.mask(Scram.decode(last.group("proof")), verifier.storedKey, exchange);
        if (!MessageDigest.isEqual(Scram.storedKey(clientKey), verifier.storedKey)) {
            return Optional.empty();
        }
        return Optional.of(new Passed(new ScramKeys(verifier, clientKey), Scram.serverFinal(verifier, exchange)));
    }

    private static SqlError malformed() {
        return SqlError.of(SqlState.PROTOCOL_VIOLATION, "malformed SCRAM message");
    }
}
