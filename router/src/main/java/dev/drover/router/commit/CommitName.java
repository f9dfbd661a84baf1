package dev.drover.router.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the names of one commit's prepared transactions say: the key of its decision row, and the shard and backend
 * that decide. Each name ends with the id of the shard that it is prepared on.
 */
record CommitName(String id, int deciderId, int deciderPid) {
    private static final Pattern NAME = Pattern.compile("drover:([0-9a-f]{56}):(\\d{1,9}):(\\d{1,9}):\\d+");
    private static final int SECRET_HASH_BYTES = 16;
    private static final int LOGIN_HASH_BYTES = 8;
    private static final HexFormat HEX = HexFormat.of();

    /**
     * The id is the one that {@code drover.decide_commit(secret, rest)} inserts. It holds the login, which may settle the
     * commit, and the deciding process, so that a forged name can't make a live commit look abandoned.
     */
    static CommitName of(byte[] secret, String login, int deciderId, int deciderPid) {
        String id = HEX.formatHex(Digests.sha256(secret), 0, SECRET_HASH_BYTES)
                + HEX.formatHex(Digests.sha256(login.getBytes(UTF_8)), 0, LOGIN_HASH_BYTES)
                + HEX.toHexDigits(deciderPid);
        return new CommitName(id, deciderId, deciderPid);
    }

    /** The part of the id that doesn't follow from the secret. */
    byte[] rest() {
        return HEX.parseHex(id, 2 * SECRET_HASH_BYTES, id.length());
    }

    /** Empty unless a router would give this name to a transaction on that shard. */
    static Optional<CommitName> parse(String name, int shardId) {
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            return Optional.empty();
        }
        return Optional.of(new CommitName(
                        parts.group(1), Integer.parseInt(parts.group(2)), Integer.parseInt(parts.group(3))))
                .filter(parsed ->
                        parsed.on(shardId).equals(name) && parsed.id.endsWith(HEX.toHexDigits(parsed.deciderPid)));
    }

    /** It holds no character that needs escaping in SQL. */
    String on(int shardId) {
        return "drover:" + id + ":" + deciderId + ":" + deciderPid + ":" + shardId;
    }

    String finishing(int shardId, boolean commit) {
        return (commit ? "COMMIT" : "ROLLBACK") + " PREPARED '" + on(shardId) + "'";
    }
}
