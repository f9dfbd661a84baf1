package dev.drover.router.shadow;

import dev.drover.planner.route.SoleKey;
import dev.drover.router.login.ShardSecret;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One transaction on its way to the shadow. Its client's thread fills it, and hands it over when it commits. */
public final class Recording {
    final String role;
    final ShardSecret secret;
    final List<Recorded> statements = new ArrayList<>(2);

    /** Null for a statement that was a transaction by itself. */
    @Nullable
    String beginSql;

    private final Shadow shadow;
    private final List<Integer> savepoints = new ArrayList<>(0);
    private final Set<@Nullable SoleKey> keys = new HashSet<>(2);
    private boolean wrote;
    private boolean abandoned;

    Recording(Shadow shadow, String role, ShardSecret secret) {
        this.shadow = shadow;
        this.role = role;
        this.secret = secret;
    }

    /** Whether later statements are still of use. Reads that follow a write would miss it in the shadow. */
    public boolean isOpen() {
        return !abandoned && (!wrote || shadow.target().writes());
    }

    public void add(Recorded statement) {
        wrote |= statement.writes();
        if (!isOpen()) {
            return;
        }
        if (shadow.reserve(statement.bytes())) {
            statements.add(statement);
            keys.add(statement.key());
        } else {
            abandoned = true;
            keepFirst(0);
        }
    }

    /** Notes a write that can't be replayed. The shadow gets all of a transaction's writes, or none. */
    public void addUnrepeatableWrite() {
        wrote = true;
        if (shadow.target().writes()) {
            abandoned = true;
            keepFirst(0);
        }
    }

    /** Follows SAVEPOINT and RELEASE, after which the transaction has this many. */
    public void savepoints(int count) {
        if (count > savepoints.size()) {
            savepoints.add(statements.size());
        } else {
            savepoints.subList(count, savepoints.size()).clear();
        }
    }

    /** Forgets what followed the last of the savepoints that remain. */
    public void rolledBack(int remaining) {
        savepoints(remaining);
        keepFirst(Math.min(savepoints.getLast(), statements.size()));
    }

    public void end(boolean committed, @Nullable String begunWith) {
        beginSql = begunWith;
        boolean writes = writes();
        if (committed && abandoned) {
            shadow.countDropped(writes);
        }
        boolean chosen = writes || !shadow.target().writes() || shadow.samples();
        if (committed && chosen && !statements.isEmpty()) {
            shadow.replay(this);
        } else {
            keepFirst(0);
        }
    }

    boolean writes() {
        return wrote && shadow.target().writes();
    }

    /** Whether the order of the two could show in a result. */
    boolean conflictsWith(Recording other) {
        return (writes() || other.writes())
                && (keys.contains(null) || other.keys.contains(null) || !Collections.disjoint(keys, other.keys));
    }

    void keepFirst(int count) {
        while (statements.size() > count) {
            shadow.free(statements.removeLast().bytes());
        }
    }
}
