package dev.drover.router.copy;

import java.util.Arrays;

/**
 * Remembers which shard got each recent line, so that a line number in a shard's error can be turned into the client's.
 * It reaches further back than what socket buffers hold of ordinary rows.
 */
final class LineLedger {
    static final long FORGOTTEN = -1;

    private static final int MAX_LINES = 1 << 21;
    private static final short NOBODY = -1;

    private short[] recipients = new short[1024];
    private long[] linesByRecipient = new long[1];
    private long lines;

    /** Notes a row, of which the client and the shard may count different numbers of lines. */
    void add(int recipient, int clientLines, int shardLines) {
        if (recipient >= linesByRecipient.length) {
            linesByRecipient = Arrays.copyOf(linesByRecipient, recipient + 1);
        }
        linesByRecipient[recipient] += shardLines;
        // A row is known by its last line.
        for (int left = clientLines; left > 0; left--) {
            append(left <= shardLines ? (short) recipient : NOBODY);
        }
    }

    void addHeader(int headerLines) {
        for (int i = 0; i < headerLines; i++) {
            append(NOBODY);
        }
    }

    private void append(short recipient) {
        if (lines == recipients.length && lines < MAX_LINES) {
            recipients = Arrays.copyOf(recipients, recipients.length * 2);
        }
        recipients[(int) (lines++ & (recipients.length - 1))] = recipient;
    }

    long lines() {
        return lines;
    }

    long linesOf(int recipient) {
        return recipient < linesByRecipient.length ? linesByRecipient[recipient] : 0;
    }

    /** The client's number for the recipient's nth line, headers aside, or {@link #FORGOTTEN}. */
    long clientLine(int recipient, long nth) {
        long later = linesOf(recipient) - nth;
        for (long line = lines; line > Math.max(0, lines - recipients.length) && later >= 0; line--) {
            if (recipients[(int) ((line - 1) & (recipients.length - 1))] == recipient && later-- == 0) {
                return line;
            }
        }
        return FORGOTTEN;
    }
}
