package dev.drover.router.copy;

import dev.drover.planner.Heap;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Key;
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
    static final int MAX_ROW_BYTES = Heap.share(8, 128 << 20);

    private static final int BATCH_BYTES = 64 << 10;

    /** Asking about keys interrupts a shard's COPY, so it is done for many rows at once. */
    private static final int ASKING_BATCH_BYTES = 512 << 10;

    /** Where rows go. */
    interface Recipients {
        /** The number of the recipient for a row. Either value may be {@link Key#NULL}. */
        int recipient(Key key, Key bucket);

        ByteBuf buffer(int recipient);

        /** Whether the next row in the recipient's buffer is the first that its shard's COPY will read. */
        boolean isFresh(int recipient);
    }

    /** What only PostgreSQL can say: what some spellings of a field mean, and so many of its defaults. */
    record Questions(KeyField field, List<byte[]> spellings, int defaults) {}

    /** What it has said of one field, in the order of the rows. */
    private record Answers(Queue<Key> spelled, Queue<RowReader.Filling> defaults) {}

    private final RowReader reader;
    private final LineLedger ledger = new LineLedger();
    private final List<Answers> answers = new ArrayList<>();
    private final Key[] values = {Key.NULL, Key.NULL};
    private final List<RowReader.Filling> fillings = new ArrayList<>();
    private byte @Nullable [] header;
    private int headerLines;
    private int limit;
    private int batchBytes = BATCH_BYTES;
    private int readyAt = BATCH_BYTES;
    private boolean ended;
    private long rows;

    CopySplitter(RowReader reader) {
        this.reader = reader;
        reader.placing.forEach(field -> answers.add(new Answers(new ArrayDeque<>(), new ArrayDeque<>())));
    }

    static CopySplitter of(CopyOptions options, List<KeyField> placing, int fields, int serverVersion) {
        if (options.isBinary()) {
            return new CopySplitter(
                    new BinaryReader(placing, fields, options.encoding().charset()));
        }
        return new CopySplitter(
                options.isCsv()
                        ? new CsvReader(placing, options, serverVersion)
                        : new TextReader(placing, options, serverVersion));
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

    int heldBytes() {
        return limit;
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
                KeyField unanswered = readRow();
                if (unanswered != null) {
                    return questions(unanswered);
                }
                dealRow(recipients);
            }
        }
        int left = reader.sawEndMarker ? 0 : limit - reader.end;
        if (left >= MAX_ROW_BYTES) {
            throw SqlError.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "a row of COPY data is longer than " + (MAX_ROW_BYTES >> 20) + " MB")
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

    void answer(KeyField field, List<Key> spelled, List<RowReader.Filling> defaults) {
        Answers known = answers.get(reader.placing.indexOf(field));
        known.spelled.addAll(spelled);
        known.defaults.addAll(defaults);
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

    /** Returns a field of the row that PostgreSQL has yet to be asked about, if there is one. */
    private @Nullable KeyField readRow() {
        for (int i = 0; i < answers.size(); i++) {
            values[i] = reader.read(reader.placing.get(i));
            if ((values[i].equals(Key.UNSURE) && answers.get(i).spelled.isEmpty())
                    || (values[i].equals(Key.DEFAULT) && answers.get(i).defaults.isEmpty())) {
                return reader.placing.get(i);
            }
        }
        return null;
    }

    private void dealRow(Recipients recipients) {
        fillings.clear();
        for (int i = 0; i < answers.size(); i++) {
            if (values[i].equals(Key.UNSURE)) {
                values[i] = answers.get(i).spelled.remove();
            } else if (values[i].equals(Key.DEFAULT)) {
                fillings.add(answers.get(i).defaults.remove());
                values[i] = fillings.getLast().key();
            }
        }
        int recipient = recipients.recipient(values[0], values[1]);
        ledger.add(
                recipient,
                reader.lines(ledger.lines() == 0),
                reader.lines(headerLines == 0 && recipients.isFresh(recipient)));
        if (fillings.isEmpty()) {
            reader.write(recipients.buffer(recipient));
        } else {
            reader.write(recipients.buffer(recipient), fillings);
        }
        rows++;
    }

    /** Looks through the rest of the batch, from the row that was just read, and steps back to that row. */
    private Questions questions(KeyField field) {
        int resumeAt = reader.start;
        List<byte[]> spellings = new ArrayList<>();
        int defaults = 0;
        try {
            do {
                Key key = reader.read(field);
                if (key.equals(Key.UNSURE)) {
                    spellings.add(reader.spelling());
                } else if (key.equals(Key.DEFAULT)) {
                    defaults++;
                }
            } while (!reader.sawEndMarker && reader.next(limit, ended));
        } catch (SqlError comesAgainInItsTurn) {
            // The rows before it are dealt first, so that their errors come first.
        }
        reader.end = resumeAt;
        reader.sawEndMarker = false;
        Answers known = answers.get(reader.placing.indexOf(field));
        return new Questions(
                field, spellings.subList(known.spelled.size(), spellings.size()), defaults - known.defaults.size());
    }
}
