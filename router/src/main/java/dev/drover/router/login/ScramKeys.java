package dev.drover.router.login;

/**
 * A verifier together with the client key that a client's proof reveals. They log in to any server that holds the same
 * verifier, so they are as secret as the password. Two are equal if their verifiers are.
 */
public final class ScramKeys implements ShardSecret {
    final byte[] clientKey;
    private final ScramVerifier verifier;

    ScramKeys(ScramVerifier verifier, byte[] clientKey) {
        this.verifier = verifier;
        this.clientKey = clientKey;
    }

    static ScramKeys derive(String password, byte[] salt, int iterations) {
        byte[] salted = Scram.saltedPassword(password, salt, iterations);
        byte[] clientKey = Scram.hmac(salted, "Client Key");
        return new ScramKeys(
                new ScramVerifier(iterations, salt, Scram.storedKey(clientKey), Scram.hmac(salted, "Server Key")),
                clientKey);
    }

    public ScramVerifier verifier() {
        return verifier;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof ScramKeys that && verifier.equals(that.verifier);
    }

    @Override
    public int hashCode() {
        return verifier.hashCode();
    }

    @Override
    public String toString() {
        return "ScramKeys";
    }
}
