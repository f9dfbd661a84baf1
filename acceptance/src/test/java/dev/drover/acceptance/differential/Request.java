package dev.drover.acceptance.differential;

import java.util.List;

/** One statement as a client sends it. {@code stdin} is the input of a COPY. */
public record Request(String sql, Protocol protocol, List<Parameter> parameters, String stdin) {
    /** A type OID of 0 leaves the type to the server. */
    public record Parameter(int typeOid, int format, byte[] value) {}

    public static Request simple(String sql) {
        return new Request(sql, Protocol.SIMPLE, List.of(), "");
    }
}
