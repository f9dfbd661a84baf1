package dev.drover.router.catalog;

import dev.drover.router.login.ShardAddress;

/** The parts of an installation that a restore repeats, in a transaction that the caller has open. */
public final class Reinstaller {
    private Reinstaller() {}

    /** Makes schema {@code drover} as that shard had it, with nothing in its tables. */
    public static void createSchema(AdminSession database, ShardAddress address, int shardId, String name) {
        Installer.runScripts(database, address, shardId, name);
    }

    public static void setVerifier(AdminSession database, String role, String verifier) {
        Installer.setPassword(database, role, verifier);
    }
}
