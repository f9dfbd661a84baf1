package dev.drover.router.wire;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The values of {@code $1}, {@code $2} and so on. Types are the home shard's OIDs; 0, or a list that is too short,
 * leaves a type to PostgreSQL. Nobody changes the arrays.
 */
public record Parameters(int[] types, Formats formats, byte[] @Nullable [] values) {
    public static final Parameters NONE = new Parameters(new int[0], Formats.TEXT, new byte[0][]);

    public int count() {
        return values.length;
    }

    public int type(int index) {
        return index < types.length ? types[index] : 0;
    }

    public Parameters withTypes(int[] resolved) {
        return new Parameters(resolved, formats, values);
    }

    /** These and one more, which is {@code $n} for n = count() + 1. */
    public Parameters plus(int type, boolean binary, byte @Nullable [] value) {
        int count = count();
        int[] moreTypes = Arrays.copyOf(types, count + 1);
        moreTypes[count] = type;
        boolean[] moreFormats = new boolean[count + 1];
        for (int i = 0; i < count; i++) {
            moreFormats[i] = formats.isBinary(i);
        }
        moreFormats[count] = binary;
        byte[] @Nullable [] moreValues = Arrays.copyOf(values, count + 1);
        moreValues[count] = value;
        return new Parameters(moreTypes, Formats.of(moreFormats), moreValues);
    }
}
