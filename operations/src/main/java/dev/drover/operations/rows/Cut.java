package dev.drover.operations.rows;

import dev.drover.operations.Gently;
import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import java.util.function.Consumer;

/**
 * A repeatable-read transaction on every shard, all of which show one state of the cluster: each commit across shards
 * is in it whole or not at all, and the catalog's map says who owns each row.
 */
public final class Cut implements AutoCloseable {
    private static final String BEGIN =
            "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = " + Gently.PATIENCE.toMillis();
    /** Commits wait for the barrier, so PostgreSQL takes it from a process that freezes. */
    private static final String HOLD_BARRIER = "BEGIN; SET LOCAL lock_timeout = " + Gently.PATIENCE.toMillis()
            + "; SET LOCAL idle_in_transaction_session_timeout = '5s'; LOCK drover.commit_barrier IN SHARE MODE";

    private final AdminSession schemaLock;
    private final Sessions sessions;

    private Cut(AdminSession schemaLock, Sessions sessions) {
        this.schemaLock = schemaLock;
        this.sessions = sessions;
    }

    /** What a cut locks on each shard before it takes its snapshots. */
    @FunctionalInterface
    public interface Locks {
        Locks NONE = shard -> "";

        /** The statement that takes them; it is asked for before the shard's transaction begins. */
        String statement(AdminSession shard);

        /** Locks the tables whose names the query gives. */
        static Locks on(String mode, String query, Object... arguments) {
            return shard -> {
                List<String> tables = shard.column(query, arguments);
                return tables.isEmpty() ? "" : "LOCK ONLY " + String.join(", ONLY ", tables) + " IN " + mode + " MODE";
            };
        }
    }

    /** DDL and cutovers wait until {@link #letSchemaChange}. */
    public static Cut take(DatabaseUrl catalog, Locks locks) {
        return take(catalog, locks, shard -> {});
    }

    /** The same, and acts on each shard's session while no commit across shards is under way. */
    public static Cut take(DatabaseUrl catalog, Locks locks, Consumer<AdminSession> atTheMoment) {
        return Gently.retrying(
                () -> attempt(catalog, locks, atTheMoment),
                () -> {},
                e -> e.with(SqlError.MESSAGE, "could not get a consistent view of the shards within a minute")
                        .with(SqlError.DETAIL, e.getMessage())
                        .with(SqlError.HINT, "Look for long transactions, in drover.in_doubt and in drover.moves."));
    }

    private static Cut attempt(DatabaseUrl catalog, Locks locks, Consumer<AdminSession> atTheMoment) {
        AdminSession home = AdminSession.open(catalog, 0);
        Cut cut = null;
        try {
            Gently.beginWithoutDdl(home);
            cut = new Cut(home, new Sessions(Member.all(catalog, home)));
            if (home.isTrue("(SELECT undecided <> '{}' FROM drover.cutover)")) {
                throw SqlError.of(SqlState.LOCK_NOT_AVAILABLE, "a cutover was interrupted, and is yet to be completed");
            }
            cut.begin(locks, atTheMoment);
            return cut;
        } catch (RuntimeException e) {
            if (cut != null) {
                cut.close();
            }
            home.close();
            throw e;
        }
    }

    private void begin(Locks locks, Consumer<AdminSession> atTheMoment) {
        try (Sessions barriers = new Sessions(members())) {
            eachShard(member -> {
                barriers.on(member.id());
                on(member).script(Rows.SETTINGS + "; SET idle_in_transaction_session_timeout = 0");
                if (on(member).isTrue("current_setting('transaction_timeout', true) IS NOT NULL")) {
                    on(member).script("SET transaction_timeout = 0");
                }
            });
            eachShard(member -> on(member).script(BEGIN + "; " + locks.statement(on(member))));
            eachShard(member -> barriers.on(member.id()).script(HOLD_BARRIER));
            eachShard(member -> {
                on(member).script("SET LOCAL lock_timeout = 0; SELECT");
                atTheMoment.accept(on(member));
            });
            // This fails if a barrier was lost meanwhile.
            eachShard(member -> barriers.on(member.id()).script("COMMIT"));
        }
    }

    /** In the order in which commits lock the barrier. */
    private void eachShard(Consumer<Member> step) {
        for (Member member : members().reversed()) {
            try {
                step.accept(member);
            } catch (SqlError e) {
                throw e.with(SqlError.MESSAGE, "shard " + member.name() + ": " + e.getMessage());
            }
        }
    }

    /** The home shard is first. */
    public List<Member> members() {
        return sessions.members();
    }

    public AdminSession on(Member member) {
        return sessions.on(member.id());
    }

    public AdminSession home() {
        return on(members().getFirst());
    }

    /** PostgreSQL takes the lock from a process that is silent for two minutes. */
    public void keepSchemaStill() {
        schemaLock.script("SELECT");
    }

    /** Fails if the lock was lost before now. */
    public void letSchemaChange() {
        schemaLock.script("COMMIT");
    }

    @Override
    public void close() {
        sessions.close();
        schemaLock.close();
    }
}
