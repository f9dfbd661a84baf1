package dev.drover.router.commit;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the names of one commit's prepared transactions say: the key of its decision row, and the shard and backend
 * that decide. Each name ends with the id of the shard that it is prepared on.
 */
record CommitName(String id, int deciderId, int deciderPid) {
    private static final Pattern NAME = Pattern.compile("drover:([0-9a-f]{32}):(\\d{1,9}):(\\d{1,9}):\\d+");
    private static final int ID_BYTES = 16;

    /** The id is the one that {@code drover.decide_commit(secret)} inserts. */
    static CommitName of(byte[] secret, int deciderId, int deciderPid) {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(secret);
            return new CommitName(HexFormat.of().formatHex(hash, 0, ID_BYTES), deciderId, deciderPid);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }

    /** Empty unless a router would give this name to a transaction on that shard. */
    static Optional<CommitName> parse(String name, int shardId) {
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            return Optional.empty();
        }
        return Optional.of(new CommitName(
                        parts.group(1), Integer.parseInt(parts.group(2)), Integer.parseInt(parts.group(3))))
                .filter(parsed -> parsed.on(shardId).equals(name));
    }

    /** It holds no character that needs escaping in SQL. */
    String on(int shardId) {
        return "drover:" + id + ":" + deciderId + ":" + deciderPid + ":" + shardId;
    }

    String finishing(int shardId, boolean commit) {
        return (commit ? "COMMIT" : "ROLLBACK") + " PREPARED '" + on(shardId) + "'";
    }
}
