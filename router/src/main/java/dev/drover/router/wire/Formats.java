package dev.drover.router.wire;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.buffer.ByteBuf;
import java.util.Arrays;

/** Text or binary for each of a row's values, as Bind says it: no code for all text, one for all, or one each. */
public final class Formats {
    public static final Formats TEXT = new Formats(new boolean[0]);
    public static final Formats BINARY = new Formats(new boolean[] {true});

    private final boolean[] binary;

    private Formats(boolean[] binary) {
        this.binary = binary;
    }

    public static Formats of(boolean... binary) {
        return new Formats(binary.clone());
    }

    /** For a row with more values, which read the same as text and in binary. */
    public Formats withText(int more) {
        return binary.length <= 1 ? this : new Formats(Arrays.copyOf(binary, binary.length + more));
    }

    public boolean isBinary(int index) {
        return binary.length == 1 ? binary[0] : index < binary.length && binary[index];
    }

    public boolean anyBinary() {
        for (boolean each : binary) {
            if (each) {
                return true;
            }
        }
        return false;
    }

    /** Whether these codes are valid for so many values. */
    public boolean fits(int values) {
        return binary.length <= 1 || binary.length == values;
    }

    public int count() {
        return binary.length;
    }

    static Formats read(ByteBuf in) {
        int count = in.readUnsignedShort();
        if (count == 0) {
            return TEXT;
        }
        boolean[] binary = new boolean[count];
        for (int i = 0; i < count; i++) {
            short code = in.readShort();
            if (code != 0 && code != 1) {
                throw SqlError.of(SqlState.INVALID_PARAMETER_VALUE, "unsupported format code: " + code);
            }
            binary[i] = code == 1;
        }
        return new Formats(binary);
    }

    public void write(ByteBuf out) {
        out.writeShort(binary.length);
        for (boolean each : binary) {
            out.writeShort(each ? 1 : 0);
        }
    }
}
