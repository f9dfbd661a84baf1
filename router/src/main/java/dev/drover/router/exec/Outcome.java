package dev.drover.router.exec;

import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import java.nio.charset.Charset;

/** How a fetch ended: with a command tag, or suspended at its row limit with perhaps more rows to come. */
public record Outcome(String tag) {
    public static final Outcome SUSPENDED = new Outcome("");

    /** For instance {@code of("INSERT 0", 3)} or {@code of("SELECT", 3)}. */
    public static Outcome of(String command, long rows) {
        return new Outcome(command + " " + rows);
    }

    /** From a CommandComplete frame. */
    public static Outcome read(ByteBuf frame, Charset charset) {
        return new Outcome(Frames.readString(Frames.body(frame), charset));
    }

    public boolean isSuspended() {
        return this == SUSPENDED;
    }

    /** The count that ends the tag, or 0 if it has none. */
    public long rows() {
        String last = tag.substring(tag.lastIndexOf(' ') + 1);
        return !last.isEmpty() && Character.isDigit(last.charAt(0)) ? Long.parseLong(last) : 0;
    }
}
