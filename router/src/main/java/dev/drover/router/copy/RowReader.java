package dev.drover.router.copy;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Key;
import io.netty.buffer.ByteBuf;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A cursor over the rows in a buffer of COPY data. It finds where each ends and what its key is, and no more. */
abstract sealed class RowReader permits LineReader, BinaryReader {
    /** A value for a field that was left to its default, in the data's format. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Filling(KeyField field, Key key, byte @Nullable [] value) {}

    /** The table's key, then any split column. */
    final List<KeyField> placing;

    /** The row that was read last is {@code bytes[start..end)}, with its line ending. */
    byte[] bytes = new byte[0];

    int start;
    int end;

    /** Whether the data has said that it is over. */
    boolean sawEndMarker;

    RowReader(List<KeyField> placing) {
        this.placing = placing;
    }

    /**
     * Reads the row that starts at {@link #end}.
     *
     * @param last whether nothing will follow {@code limit}
     * @return false, with {@link #end} unmoved, if there is no whole row
     * @throws SqlError if the data can't be cut into rows
     */
    abstract boolean next(int limit, boolean last);

    /** Reads, as {@link #next} does, what comes before the rows and must start each shard's data. */
    abstract boolean header(int limit, boolean last);

    /** The header that was just read, as shards need it. */
    abstract void writeHeader(ByteBuf out);

    /** The row's value there. It is {@link Key#NULL} too if any shard will reject the row, or skip it. */
    abstract Key read(KeyField field);

    /** The value about which {@link #read} was just unsure, in the data's encoding. */
    abstract byte[] spelling();

    /** Writes the row with values in place of {@link Key#DEFAULT}. Those of omitted columns become its first fields. */
    abstract void write(ByteBuf out, List<Filling> fillings);

    void write(ByteBuf out) {
        out.writeBytes(bytes, start, end - start);
    }

    /** How many lines PostgreSQL counts for the row, which depends on whether it is the first that it reads. */
    int lines(boolean first) {
        return 1;
    }

    static SqlError malformed(String message) {
        return SqlError.of(SqlState.BAD_COPY_FILE_FORMAT, message);
    }
}
