package dev.drover.acceptance.generator;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.acceptance.differential.Protocol;
import dev.drover.acceptance.differential.Request;
import dev.drover.acceptance.differential.Request.Parameter;
import dev.drover.acceptance.harness.WireClient;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A query's constants. Those marked «TYPE:value» become parameters in the extended protocol, and else literals. */
final class Constants {
    private static final Pattern MARKED = Pattern.compile("«(\\w+):([^»]*)»");

    private Constants() {}

    static String of(Type type, Choices choices) {
        return of(type, type.constants, choices);
    }

    static String of(Type type, List<String> values, Choices choices) {
        String value = choices.valueAmong(values);
        return choices.percent(50) ? "«" + type + ":" + value + "»" : literal(type, value);
    }

    /** A literal whose type its context decides. */
    static String untyped(Type type, Choices choices) {
        return quote(choices.valueAmong(type.constants));
    }

    /** Equal constants share a parameter, so that an expression still matches its repeat in GROUP BY. */
    static Request request(String marked, Protocol protocol, boolean declareTypes) {
        List<String> seen = new ArrayList<>();
        List<Parameter> parameters = new ArrayList<>();
        String sql = MARKED.matcher(marked).replaceAll(mark -> {
            Type type = Type.valueOf(mark.group(1));
            if (protocol == Protocol.SIMPLE) {
                return Matcher.quoteReplacement(literal(type, mark.group(2)));
            }
            int oid = declareTypes ? type.oid : 0;
            if (!seen.contains(mark.group())) {
                seen.add(mark.group());
                parameters.add(parameter(type, oid, mark.group(2), protocol));
            }
            return "\\$" + (seen.indexOf(mark.group()) + 1) + (oid == 0 ? "::" + type.sql : "");
        });
        return new Request(sql, protocol, parameters, "");
    }

    private static Parameter parameter(Type type, int oid, String value, Protocol protocol) {
        boolean binary = protocol == Protocol.EXTENDED_BINARY;
        if (binary && type == Type.INTEGER) {
            byte[] number = ByteBuffer.allocate(Long.BYTES)
                    .putLong(Long.parseLong(value))
                    .array();
            return new Parameter(oid, WireClient.BINARY, number);
        }
        boolean sameInBinary = type == Type.TEXT || type == Type.MOOD;
        return new Parameter(oid, binary && sameInBinary ? WireClient.BINARY : WireClient.TEXT, value.getBytes(UTF_8));
    }

    private static String literal(Type type, String value) {
        return type == Type.INTEGER || type == Type.NUMERIC || type == Type.BOOLEAN
                ? value
                : quote(value) + "::" + type.sql;
    }

    private static String quote(String value) {
        return "'" + value.replace("'", "''") + "'";
    }
}
