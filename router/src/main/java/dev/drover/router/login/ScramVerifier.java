package dev.drover.router.login;

import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What PostgreSQL stores in place of a password. It lets its holder check a login, but not make one. */
public final class ScramVerifier {
    static final int DEFAULT_ITERATIONS = 4096;
    static final int SALT_BYTES = 16;

    private static final Pattern TEXT =
            Pattern.compile("SCRAM-SHA-256\\$([1-9]\\d{0,8}):([\\w+/=]+)\\$([A-Za-z0-9+/]{43}=):([A-Za-z0-9+/]{43}=)");

    final int iterations;
    final byte[] salt;
    final byte[] storedKey;
    final byte[] serverKey;

    ScramVerifier(int iterations, byte[] salt, byte[] storedKey, byte[] serverKey) {
        this.iterations = iterations;
        this.salt = salt;
        this.storedKey = storedKey;
        this.serverKey = serverKey;
    }

    /** A verifier with a new salt, for a password that isn't empty. It takes a few milliseconds. */
    public static ScramVerifier of(String password) {
        return ScramKeys.derive(password, Scram.random(SALT_BYTES), DEFAULT_ITERATIONS)
                .verifier();
    }

    /** Reads the form of {@code pg_authid.rolpassword}; empty if the text is anything else, such as a password. */
    public static Optional<ScramVerifier> parse(String text) {
        Matcher parts = TEXT.matcher(text);
        if (!parts.matches()) {
            return Optional.empty();
        }
        try {
            return Optional.of(new ScramVerifier(
                    Integer.parseInt(parts.group(1)),
                    Scram.decode(parts.group(2)),
                    Scram.decode(parts.group(3)),
                    Scram.decode(parts.group(4))));
        } catch (IllegalArgumentException notBase64) {
            return Optional.empty();
        }
    }

    /** The text for {@code ALTER ROLE … PASSWORD}. */
    public String format() {
        return "SCRAM-SHA-256$" + iterations + ":" + Scram.encode(salt) + "$" + Scram.encode(storedKey) + ":"
                + Scram.encode(serverKey);
    }

    /** The keys that log in with this verifier, if this is its password. */
    public Optional<ScramKeys> unlock(String password) {
        return Optional.of(password)
                .filter(text -> !text.isEmpty())
                .map(text -> ScramKeys.derive(text, salt, iterations))
                .filter(keys -> equals(keys.verifier()));
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof ScramVerifier that
                && iterations == that.iterations
                && Arrays.equals(salt, that.salt)
                && MessageDigest.isEqual(storedKey, that.storedKey)
                && MessageDigest.isEqual(serverKey, that.serverKey);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(salt);
    }

    @Override
    public String toString() {
        return "ScramVerifier";
    }
}
