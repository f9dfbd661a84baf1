package dev.drover.planner.placement;

import dev.drover.planner.sql.Quote;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Writes the SQL for "this row is in these slots". It names only the keys that differ from their hash or range. */
record SlotCondition(
        SlotSet slots, KeyType type, String key, @Nullable String bucketHash) {
    private static final int[] NO_PARTS = {};

    String sql() {
        Mapping mapping = slots.mapping();
        List<String> left = new ArrayList<>();
        List<String> entered = new ArrayList<>();
        List<String> terms = new ArrayList<>();
        for (Mapping.Own own : mapping.ownKeys()) {
            int parts = bucketHash == null ? 1 : own.parts();
            boolean whole = slots.containsAll(own.slot(), parts);
            if (slots.contains(mapping.sharedSlot(own)) != whole) {
                (whole ? entered : left).add(own.spelling());
            }
            int[] held = whole || parts == 1
                    ? NO_PARTS
                    : IntStream.range(0, parts)
                            .filter(part -> slots.contains(own.slot() + part))
                            .toArray();
            if (held.length > 0) {
                terms.add(among(List.of(own.spelling())) + " AND (" + bucketHash + " OPERATOR(pg_catalog.%) " + parts
                        + ") OPERATOR(pg_catalog.=) ANY (ARRAY" + Arrays.toString(held) + ")");
            }
        }
        String shared = mapping.isRanged() ? inRanges(mapping.ranges()) : inHashes();
        terms.add(left.isEmpty() ? shared : shared + " AND NOT " + among(left));
        if (!entered.isEmpty()) {
            terms.add(among(entered));
        }
        return "(" + String.join(" OR ", terms) + ")";
    }

    private String inHashes() {
        SlotSet hashes = slots.mapping().slots(slots.stream().filter(slot -> slot < Slots.COUNT));
        return "(" + type.hashSql(key) + " OPERATOR(pg_catalog.<@) '" + hashes + "'::pg_catalog.int4multirange)";
    }

    private String inRanges(List<Mapping.Range> ranges) {
        StringJoiner runs = new StringJoiner(" OR ", "(", ")").setEmptyValue("false");
        int next = 0;
        while (next < ranges.size()) {
            String low = ranges.get(next).spelling();
            int first = next;
            while (next < ranges.size() && slots.contains(ranges.get(next).slot())) {
                next++;
            }
            if (next > first) {
                String high = next < ranges.size() ? ranges.get(next).spelling() : null;
                runs.add(compared(">=", low) + " AND " + compared("<", high));
            }
            next++;
        }
        return runs.toString();
    }

    private String compared(String operator, @Nullable String value) {
        return value == null
                ? "true"
                : "(" + typedKey() + " OPERATOR(pg_catalog." + operator + ") " + literal(value) + "::" + type.sqlType()
                        + ")";
    }

    private String among(List<String> tags) {
        String array = tags.stream()
                .map(each -> each.replace("\\", "\\\\").replace("\"", "\\\""))
                .collect(Collectors.joining("\",\"", "{\"", "\"}"));
        boolean hashed = slots.mapping().tagsAreHashes();
        return "(" + (hashed ? type.wholeHashSql(key) : typedKey()) + " OPERATOR(pg_catalog.=) ANY (" + literal(array)
                + "::" + (hashed ? KeyType.INTEGER : type).sqlType() + "[]))";
    }

    private String typedKey() {
        return "(" + key + ")::" + type.sqlType() + (type == KeyType.TEXT ? " COLLATE pg_catalog.\"C\"" : "");
    }

    /** In ASCII, as the client's encoding may lack a key's characters. */
    private static String literal(String value) {
        if (value.chars().allMatch(c -> c < 0x80)) {
            return Quote.literal(value);
        }
        return value.codePoints()
                .mapToObj(c -> c < 0x80 && c != '\\' && c != '\'' ? Character.toString(c) : "\\U%08x".formatted(c))
                .collect(Collectors.joining("", " E'", "'"));
    }
}
