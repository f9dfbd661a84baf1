package dev.drover.acceptance.differential;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.WireMessage.Column;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A user-defined type has another OID in each database. This swaps it for a number made from the type's name. */
final class UserTypes {
    private static final int FIRST_USER_OID = 16_384;
    private static final int RECORD = 2249;
    private static final int RECORD_ARRAY = 2287;

    private final Endpoint database;
    private final Map<Integer, Integer> standIns = new HashMap<>();

    UserTypes(Endpoint database) {
        this.database = database;
    }

    /** A type that isn't committed yet, or doesn't exist, becomes -1. */
    int comparable(int oid) throws SQLException {
        if (oid < FIRST_USER_OID) {
            return oid;
        }
        if (!standIns.containsKey(oid)) {
            load();
        }
        return standIns.getOrDefault(oid, -1);
    }

    /** Binary arrays and records hold the OIDs of their parts. */
    void makeComparable(Column column, byte[] value) throws SQLException {
        int type = column.typeOid();
        if (column.format() == 0 || (type < FIRST_USER_OID && type != RECORD && type != RECORD_ARRAY)) {
            return;
        }
        if (standIns.isEmpty()) {
            load();
        }
        ByteBuffer bytes = ByteBuffer.wrap(value);
        for (int at = 0; at + Integer.BYTES <= value.length; at++) {
            Integer standIn = standIns.get(bytes.getInt(at));
            // A length follows a field's OID, and a dimension an element's; both are small, or -1 for NULL.
            if (standIn != null && (at + Integer.BYTES == value.length || isLength(bytes, at + Integer.BYTES))) {
                bytes.putInt(at, standIn);
            }
        }
    }

    private static boolean isLength(ByteBuffer bytes, int at) {
        return at + Integer.BYTES <= bytes.limit() && bytes.getInt(at) >= -1 && bytes.getInt(at) < bytes.limit();
    }

    private void load() throws SQLException {
        for (List<String> type : database.rows(
                "SELECT oid, hashtext(typname) | 1073741824 FROM pg_type WHERE oid >= " + FIRST_USER_OID)) {
            standIns.put(Integer.valueOf(type.get(0)), Integer.valueOf(type.get(1)));
        }
    }
}
