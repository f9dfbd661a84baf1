package dev.drover.router.login;

/** What the router proves itself with on a shard: a client's keys, or the password of its own role. */
public sealed interface ShardSecret permits ScramKeys, ShardSecret.Password {
    /** A password works whatever salt each shard has for the role. */
    record Password(String text) implements ShardSecret {
        @Override
        public String toString() {
            return "Password";
        }
    }
}
