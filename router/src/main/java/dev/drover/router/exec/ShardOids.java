package dev.drover.router.exec;

import dev.drover.planner.placement.Oids;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/** Translates between one shard's OIDs and the home shard's, which clients see, also inside binary values. */
public final class ShardOids {
    /** For the home shard itself. */
    public static final ShardOids SAME = new ShardOids(oid -> oid, oid -> oid, oid -> Layout.PLAIN);

    private static final int FIRST_USER_OID = 16384;
    private static final int FIELD_BYTES = 18;

    /** Where a type's binary form holds OIDs. */
    public enum Layout {
        PLAIN,
        ARRAY,
        RECORD
    }

    private final IntUnaryOperator toHome;
    private final IntUnaryOperator toShard;
    private final IntFunction<Layout> layoutOfHomeType;

    /** The functions are asked about user-defined objects only, and leave unknown ones as they are. */
    public ShardOids(IntUnaryOperator toHome, IntUnaryOperator toShard, IntFunction<Layout> layoutOfHomeType) {
        this.toHome = toHome;
        this.toShard = toShard;
        this.layoutOfHomeType = layoutOfHomeType;
    }

    private static boolean isUserDefined(int oid) {
        return Integer.compareUnsigned(oid, FIRST_USER_OID) >= 0;
    }

    public int toHome(int oid) {
        return isUserDefined(oid) ? toHome.applyAsInt(oid) : oid;
    }

    private int toShard(int oid) {
        return isUserDefined(oid) ? toShard.applyAsInt(oid) : oid;
    }

    private Layout layout(int homeType) {
        if (isUserDefined(homeType)) {
            return layoutOfHomeType.apply(homeType);
        }
        return homeType == Oids.RECORD ? Layout.RECORD : homeType == Oids.RECORD_ARRAY ? Layout.ARRAY : Layout.PLAIN;
    }

    public int[] typesToShard(int[] types) {
        int[] translated = types;
        for (int i = 0; i < types.length; i++) {
            if (this != SAME && isUserDefined(types[i])) {
                translated = translated == types ? types.clone() : translated;
                translated[i] = toShard(types[i]);
            }
        }
        return translated;
    }

    /** The parameters with the OIDs in their binary values translated. Their types stay the home shard's. */
    public Parameters valuesToShard(Parameters parameters) {
        byte[] @Nullable [] values = parameters.values();
        for (int i = 0; this != SAME && i < values.length; i++) {
            byte[] value = values[i];
            if (value != null && parameters.formats().isBinary(i) && layout(parameters.type(i)) != Layout.PLAIN) {
                values = values == parameters.values() ? values.clone() : values;
                values[i] = value.clone();
                translate(Unpooled.wrappedBuffer(values[i]), parameters.type(i), false);
            }
        }
        return values == parameters.values()
                ? parameters
                : new Parameters(parameters.types(), parameters.formats(), values);
    }

    /** Whether rows in these formats can hold OIDs, so that their description is needed. */
    public boolean mayChangeRows(Formats formats) {
        return this != SAME && formats.anyBinary();
    }

    /**
     * Translates a RowDescription in place.
     *
     * @return for {@link #rowToHome}, each column's type if its values hold OIDs and else 0; null if none does
     */
    public int @Nullable [] descriptionToHome(ByteBuf frame) {
        if (this == SAME) {
            return null;
        }
        int at = frame.readerIndex() + Frames.HEADER_BYTES;
        int count = frame.getUnsignedShort(at);
        at += Short.BYTES;
        int[] holdingOids = null;
        for (int i = 0; i < count; i++) {
            at = frame.indexOf(at, frame.writerIndex(), (byte) 0) + 1;
            frame.setInt(at, toHome(frame.getInt(at)));
            int type = toHome(frame.getInt(at + 6));
            frame.setInt(at + 6, type);
            if (frame.getShort(at + 16) == 1 && layout(type) != Layout.PLAIN) {
                holdingOids = holdingOids == null ? new int[count] : holdingOids;
                holdingOids[i] = type;
            }
            at += FIELD_BYTES;
        }
        return holdingOids;
    }

    /** Translates a DataRow in place. */
    public void rowToHome(ByteBuf frame, int[] types) {
        ByteBuf in = Frames.body(frame).skipBytes(Short.BYTES);
        for (int type : types) {
            translateNext(in, type, true);
        }
    }

    /** Translates, in place, the value with its length before it at the reader's index, and moves past it. */
    public void translateNext(ByteBuf in, int homeType, boolean homeward) {
        int length = in.readInt();
        if (length > 0) {
            translate(in.readSlice(length), homeType, homeward);
        }
    }

    private void translate(ByteBuf value, int homeType, boolean homeward) {
        try {
            switch (layout(homeType)) {
                case PLAIN -> {}
                case ARRAY -> {
                    int dimensions = value.readInt();
                    int element = swapOid(value.skipBytes(Integer.BYTES), homeward);
                    value.skipBytes(dimensions * 2 * Integer.BYTES);
                    while (layout(element) != Layout.PLAIN && value.isReadable()) {
                        translateNext(value, element, homeward);
                    }
                }
                case RECORD -> {
                    for (int fields = value.readInt(); fields > 0; fields--) {
                        translateNext(value, swapOid(value, homeward), homeward);
                    }
                }
            }
        } catch (IndexOutOfBoundsException | IllegalArgumentException malformed) {
            // A client's malformed value goes to the shard, which says what is wrong with it.
        }
    }

    /** Replaces the OID at the reader's index, and returns the home shard's version of it. */
    private int swapOid(ByteBuf value, boolean homeward) {
        int at = value.readerIndex();
        int found = value.readInt();
        int replacement = homeward ? toHome(found) : toShard(found);
        value.setInt(at, replacement);
        return homeward ? replacement : found;
    }
}
