package dev.drover.router.copy;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** A cursor over the rows in a buffer of COPY data. It finds where each ends and what its key is, and no more. */
abstract sealed class RowReader permits LineReader, BinaryReader {
    /** In place of a slot: the key is the column's default. */
    static final int DEFAULT_KEY = -3;

    /** In place of a slot: any shard will reject the row, or skip it, in PostgreSQL's own words. */
    static final int NO_KEY = -4;

    final KeyField key;

    /** The row that was read last is {@code bytes[start..end)}, with its line ending. */
    byte[] bytes = new byte[0];

    int start;
    int end;

    /** Whether the data has said that it is over. */
    boolean sawEndMarker;

    RowReader(KeyField key) {
        this.key = key;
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

    /** The slot of the row's key, {@code Slots.UNSURE}, {@link #DEFAULT_KEY} or {@link #NO_KEY}. */
    abstract int slot();

    /** The key about which {@link #slot} was unsure, in the data's encoding. */
    abstract byte[] spelling();

    /** Writes the row with the value in place of a {@link #DEFAULT_KEY}. An omitted key becomes the first field. */
    abstract void writeWithKey(ByteBuf out, byte @Nullable [] value);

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
