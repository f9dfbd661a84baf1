package dev.drover.planner.route;

import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.sql.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Evaluates key filters against the arguments of one execution. */
final class KeyValues {
    /** A longer run of integers is all but certain to fall on every shard. */
    private static final int MAX_RUN = 64;

    private KeyValues() {}

    static ShardSet shards(KeyFilter filter, Keyspace keyspace, ShardMap map, Arguments arguments) {
        return switch (filter) {
            case KeyFilter.Value value
            when value.form() != KeyFilter.Form.ARRAY -> owners(slot(value, arguments), keyspace, map);
            case KeyFilter.Value array -> owners(elementSlots(array, arguments), keyspace, map);
            case KeyFilter.Between between -> owners(runSlots(between, arguments), keyspace, map);
            case KeyFilter.Union union -> {
                int most = map.owners(keyspace).size();
                ShardSet shards = ShardSet.ANY;
                for (int i = 0; i < union.parts().size() && shards.size() < most; i++) {
                    shards = shards.union(shards(union.parts().get(i), keyspace, map, arguments));
                }
                yield shards;
            }
            case KeyFilter.Intersection both -> {
                ShardSet shards = map.owners(keyspace);
                for (int i = 0; i < both.parts().size(); i++) {
                    shards = shards.intersection(shards(both.parts().get(i), keyspace, map, arguments));
                }
                yield shards;
            }
            case KeyFilter.All all -> map.owners(keyspace);
            case KeyFilter.Symbol symbol -> map.owners(keyspace);
        };
    }

    private static ShardSet owners(int slot, Keyspace keyspace, ShardMap map) {
        return switch (slot) {
            case Slots.NULL -> ShardSet.ANY;
            case Slots.UNSURE -> map.owners(keyspace);
            default -> map.ownerSet(keyspace, slot);
        };
    }

    private static ShardSet owners(IntStream slots, Keyspace keyspace, ShardMap map) {
        return slots.mapToObj(slot -> owners(slot, keyspace, map)).reduce(ShardSet.ANY, ShardSet::union);
    }

    /** The slot of a value that is no array. */
    static int slot(KeyFilter.Value value, Arguments arguments) {
        KeyReader reader = value.reader();
        Source source = arguments.source();
        if (value.operand() instanceof Operand.Literal literal
                && source.literalKind(literal.index()).isInteger()) {
            long number = source.literalLong(literal.index());
            return Slots.ofInteger(value.form() == KeyFilter.Form.NEGATED ? -number : number);
        }
        if (value.operand() instanceof Operand.Parameter parameter) {
            Arguments.Parameter bound = arguments.parameter(parameter.number());
            byte[] bytes = bound.value();
            if (bytes == null || !bound.isKnown()) {
                return bytes == null ? Slots.NULL : Slots.UNSURE;
            }
            return bound.binary()
                    ? reader.ofBinaryFormat(bytes, 0, bytes.length, arguments.charset())
                    : reader.ofTextFormat(bytes, 0, bytes.length, arguments.charset());
        }
        String text = value.operand().text(arguments);
        return text == null ? Slots.UNSURE : reader.ofString(signed(value, text), arguments.charset());
    }

    private static String signed(KeyFilter.Value value, String text) {
        return value.form() == KeyFilter.Form.NEGATED ? "-" + text : text;
    }

    private static IntStream elementSlots(KeyFilter.Value array, Arguments arguments) {
        List<String> keys = spellings(array, arguments);
        return keys == null
                ? IntStream.of(Slots.UNSURE)
                : keys.stream().mapToInt(key -> array.reader().ofString(key, arguments.charset()));
    }

    private static IntStream runSlots(KeyFilter.Between between, Arguments arguments) {
        List<String> low = keys(between.low(), arguments);
        List<String> high = keys(between.high(), arguments);
        if (low == null || high == null || low.isEmpty() || high.isEmpty()) {
            return IntStream.of(Slots.UNSURE);
        }
        long first = Long.parseLong(low.getFirst());
        long last = Long.parseLong(high.getFirst());
        long span = last - first;
        return last < first || span < 0 || span >= MAX_RUN
                ? IntStream.of(Slots.UNSURE)
                : IntStream.rangeClosed(0, (int) span).map(i -> Slots.ofInteger(first + i));
    }

    /** The value's keys in their {@linkplain KeyReader#canonical canonical} form, or null if one isn't certain. */
    static @Nullable List<String> keys(KeyFilter.Value value, Arguments arguments) {
        List<String> spellings = spellings(value, arguments);
        if (spellings == null) {
            return null;
        }
        List<String> keys = new ArrayList<>();
        for (String spelling : spellings) {
            String key = value.reader().canonical(spelling);
            if (key == null) {
                return null;
            }
            keys.add(key);
        }
        return keys;
    }

    /** The value or its elements as text, without NULLs; null if only PostgreSQL can tell. */
    private static @Nullable List<String> spellings(KeyFilter.Value value, Arguments arguments) {
        boolean array = value.form() == KeyFilter.Form.ARRAY;
        if (value.operand() instanceof Operand.Parameter parameter) {
            Arguments.Parameter bound = arguments.parameter(parameter.number());
            byte[] bytes = bound.value();
            if (bytes == null) {
                return List.of();
            }
            if (bound.isKnown() && bound.binary()) {
                List<byte[]> elements = array ? ArrayElements.ofBinary(bytes) : List.of(bytes);
                return elements == null
                        ? null
                        : elements.stream()
                                .map(element -> value.reader().spell(element, arguments.charset()))
                                .toList();
            }
        }
        String text = value.operand().text(arguments);
        if (text == null) {
            return null;
        }
        return array ? ArrayElements.ofText(text, value.reader().type() == KeyType.TEXT) : List.of(signed(value, text));
    }
}
