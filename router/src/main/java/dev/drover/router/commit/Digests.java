package dev.drover.router.commit;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.UUID;

/** The public names that follow from a router's secrets, as the shards compute them. */
final class Digests {
    private Digests() {}

    static byte[] sha256(byte[] bytes) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(bytes);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }

    /** As {@code drover.router_id} gives it. */
    static UUID routerId(UUID secret) {
        ByteBuffer hash = ByteBuffer.wrap(sha256(ByteBuffer.allocate(2 * Long.BYTES)
                .putLong(secret.getMostSignificantBits())
                .putLong(secret.getLeastSignificantBits())
                .array()));
        return new UUID(hash.getLong(), hash.getLong());
    }
}
