package dev.drover.operations.move;

import dev.drover.operations.rows.Rows;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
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
        return List.of(JsonSource.MAPPER.readValue(
                session()
                        .value(
                                "SELECT drover.describe_moving_tables(?, ?::int4multirange)",
                                move.keyspaceId(),
                                move.slots()),
                Rows[].class));
    }

    List<String> tables() {
        return session().column("SELECT drover.moving_tables(?)::text", move.keyspaceId());
    }

    /** Fails if the tables aren't as they were when the copy began. */
    void requireUnchanged(AdminSession through, Move now) {
        String known = id == now.sourceId() ? now.sourceTables() : now.targetTables();
        if (known != null && !through.isTrue("drover.moving_digest(?, ?) = ?", now.id(), now.keyspaceId(), known)) {
            throw new Spoilt("a table was altered or truncated");
        }
    }
}
