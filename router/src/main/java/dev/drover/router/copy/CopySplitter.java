package dev.drover.router.copy;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Slots;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Gathers a client's COPY data into batches, and deals each batch's rows out by slot. It does no I/O. */
final class CopySplitter {
    static final int MAX_ROW_BYTES = 128 << 20;

    private static final int BATCH_BYTES = 64 << 10;

    /** Asking about keys interrupts a shard's COPY, so it is done for many rows at once. */
    private static final int ASKING_BATCH_BYTES = 512 << 10;

    /** Where rows go. */
    interface Recipients {
        /** The number of the recipient for a slot, or for {@link RowReader#NO_KEY}. */
        int recipient(int slot);

        ByteBuf buffer(int recipient);

        /** Whether the next row in the recipient's buffer is the first that its shard's COPY will read. */
        boolean isFresh(int recipient);
    }

    /** What only PostgreSQL can say: the slots of some spellings of keys, and so many default keys. */
    record Questions(List<byte[]> spellings, int defaults) {}

    /** A default key, in the data's format. */
    record DefaultKey(int slot, byte @Nullable [] value) {}

    private final RowReader reader;
    private final LineLedger ledger = new LineLedger();
    private final Queue<Integer> answeredSlots = new ArrayDeque<>();
    private final Queue<DefaultKey> defaultKeys = new ArrayDeque<>();
    private byte @Nullable [] header;
    private int headerLines;
    private int limit;
    private int batchBytes = BATCH_BYTES;
    private int readyAt = BATCH_BYTES;
    private boolean ended;
    private long rows;

    CopySplitter(RowReader reader) {
        this.reader = reader;
    }

    static CopySplitter of(CopyOptions options, KeyField key, int fields, int serverVersion) {
        if (options.isBinary()) {
            return new CopySplitter(
                    new BinaryReader(key, fields, options.encoding().charset()));
        }
        return new CopySplitter(
                options.isCsv()
                        ? new CsvReader(key, options, serverVersion)
                        : new TextReader(key, options, serverVersion));
    }

    void add(ByteBuf data) {
        if (reader.sawEndMarker) {
            return;
        }
        int length = data.readableBytes();
        if (limit + length > reader.bytes.length) {
            reader.bytes = Arrays.copyOf(reader.bytes, Math.max(limit + length, Math.min(readyAt + 1024, limit * 2)));
        }
        data.getBytes(data.readerIndex(), reader.bytes, limit, length);
        limit += length;
    }

    /** Says that no more data will come. */
    void end() {
        ended = true;
    }

    /** Whether it is time to {@link #deal}. */
    boolean hasBatch() {
        return limit >= readyAt;
    }

    /** What each shard's data must start with. It is empty until the first rows are dealt. */
    byte[] header() {
        return header == null ? new byte[0] : header;
    }

    int headerLines() {
        return headerLines;
    }

    LineLedger ledger() {
        return ledger;
    }

    long rows() {
        return rows;
    }

    /** The number that PostgreSQL would give the line that {@link #deal} failed in. */
    long currentLine() {
        return ledger.lines() + reader.lines(ledger.lines() == 0);
    }

    /**
     * Writes the batch's whole rows to their recipients.
     *
     * @return null, or what must be {@linkplain #answer answered} before this is called again for the same batch
     */
    @Nullable
    Questions deal(Recipients recipients) {
        if (header != null || readHeader()) {
            while (!reader.sawEndMarker && reader.next(limit, ended)) {
                if (!dealRow(recipients)) {
                    return questions();
                }
            }
        }
        int left = reader.sawEndMarker ? 0 : limit - reader.end;
        if (left >= MAX_ROW_BYTES) {
            throw SqlError.of(SqlState.PROGRAM_LIMIT_EXCEEDED, "a row of COPY data is longer than 128 MB")
                    .with(SqlError.HINT, "Look for a quote that is never closed.");
        }
        System.arraycopy(reader.bytes, reader.end, reader.bytes, 0, left);
        reader.start = 0;
        reader.end = 0;
        limit = left;
        // A long row is scanned again only when it has doubled, which keeps the work linear.
        readyAt = Math.clamp(2L * left, batchBytes, MAX_ROW_BYTES);
        return null;
    }

    void answer(List<Integer> slots, List<DefaultKey> defaults) {
        answeredSlots.addAll(slots);
        defaultKeys.addAll(defaults);
        batchBytes = ASKING_BATCH_BYTES;
    }

    private boolean readHeader() {
        if (!reader.header(limit, ended)) {
            return false;
        }
        ByteBuf written = Unpooled.buffer();
        reader.writeHeader(written);
        header = ByteBufUtil.getBytes(written);
        headerLines = header.length > 0 && reader instanceof LineReader ? reader.lines(true) : 0;
        ledger.addHeader(headerLines);
        return true;
    }

    private boolean dealRow(Recipients recipients) {
        int slot = reader.slot();
        DefaultKey made = null;
        if (slot == Slots.UNSURE) {
            if (answeredSlots.isEmpty()) {
                return false;
            }
            slot = answeredSlots.remove();
        } else if (slot == RowReader.DEFAULT_KEY) {
            made = defaultKeys.poll();
            if (made == null) {
                return false;
            }
            slot = made.slot();
        }
        int recipient = recipients.recipient(slot);
        ledger.add(
                recipient,
                reader.lines(ledger.lines() == 0),
                reader.lines(headerLines == 0 && recipients.isFresh(recipient)));
        if (made == null) {
            reader.write(recipients.buffer(recipient));
        } else {
            reader.writeWithKey(recipients.buffer(recipient), made.value());
        }
        rows++;
        return true;
    }

    /** Looks through the rest of the batch, from the row that was just read, and steps back to that row. */
    private Questions questions() {
        int resumeAt = reader.start;
        List<byte[]> spellings = new ArrayList<>();
        int defaults = 0;
        try {
            do {
                int slot = reader.slot();
                if (slot == Slots.UNSURE) {
                    spellings.add(reader.spelling());
                } else if (slot == RowReader.DEFAULT_KEY) {
                    defaults++;
                }
            } while (!reader.sawEndMarker && reader.next(limit, ended));
        } catch (SqlError comesAgainInItsTurn) {
            // The rows before it are dealt first, so that their errors come first.
        }
        reader.end = resumeAt;
        reader.sawEndMarker = false;
        return new Questions(spellings, defaults);
    }
}
