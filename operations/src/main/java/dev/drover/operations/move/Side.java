package dev.drover.operations.move;

import dev.drover.operations.rows.Rows;
import dev.drover.router.catalog.AdminSession;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One of a move's two shards. It is reached when first needed, so that the other can be served while it is down. */
final class Side {
    private final Sessions sessions;
    private final Move move;
    private final int id;
    private @Nullable AdminSession session;

    Side(Sessions sessions, Move move, int id) {
        this.sessions = sessions;
        this.move = move;
        this.id = id;
    }

    int id() {
        return id;
    }

    String name() {
        return id == move.sourceId() ? move.source() : move.target();
    }

    /** For the move's own thread. */
    AdminSession session() {
        if (session == null) {
            session = sessions.open(id);
        }
        return session;
    }

    AdminSession anotherSession() {
        return sessions.open(id);
    }

    List<Rows> movingRows() {
        return List.of(session()
                .json(
                        Rows[].class,
                        "SELECT drover.describe_moving_tables(?, ?::int4multirange)",
                        move.keyspaceId(),
                        move.slots()));
    }

    List<String> tables() {
        return session().column("SELECT drover.moving_tables(?)::text", move.keyspaceId());
    }

    /** Fails if the tables aren't as they were when the copy began. */
    void requireUnchanged(AdminSession through, Move now) {
        String known = id == now.sourceId() ? now.sourceTables() : now.targetTables();
        String digest =
                known == null ? null : through.value("SELECT drover.moving_digest(?, ?)", now.id(), now.keyspaceId());
        if (known == null || known.equals(digest)) {
            return;
        } else if (!known.startsWith(through.value("SELECT drover.timeline()") + " ")) {
            throw new Spoilt("shard " + name() + " has a new primary");
        } else if (through.isTrue("? IN (SELECT id FROM drover.spoilt_move)", now.id())) {
            throw new Spoilt("a table was altered, or a copy was in the way of a unique value");
        }
        throw new Spoilt("a table was altered or truncated");
    }
}
