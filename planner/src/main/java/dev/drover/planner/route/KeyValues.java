package dev.drover.planner.route;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.sql.Source;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the keys of filters from the arguments of one execution. */
final class KeyValues {
    /** A longer run of integers is all but certain to fall on every shard. */
    private static final int MAX_RUN = 64;

    private static final List<Key> UNLISTED = List.of(Key.UNSURE);

    private KeyValues() {}

    /** A value that is no array. */
    static Key key(KeyFilter.Value value, Arguments arguments) {
        KeyReader reader = value.reader();
        Source source = arguments.source();
        if (value.operand() instanceof Operand.Literal literal
                && source.literalKind(literal.index()).isInteger()) {
            long number = source.literalLong(literal.index());
            return Key.of(value.form() == KeyFilter.Form.NEGATED ? -number : number);
        }
        if (value.operand() instanceof Operand.Parameter parameter) {
            Arguments.Parameter bound = arguments.parameter(parameter.number());
            byte[] bytes = bound.value();
            if (bytes == null || !bound.isKnown()) {
                return bytes == null ? Key.NULL : Key.UNSURE;
            }
            return bound.binary()
                    ? reader.ofBinaryFormat(bytes, 0, bytes.length, arguments.charset())
                    : reader.ofTextFormat(bytes, 0, bytes.length, arguments.charset());
        }
        String text = value.operand().text(arguments);
        return text == null ? Key.UNSURE : reader.ofString(signed(value, text), arguments.charset());
    }

    private static String signed(KeyFilter.Value value, String text) {
        return value.form() == KeyFilter.Form.NEGATED ? "-" + text : text;
    }

    /** A bound of a {@link KeyFilter.Between}; one that isn't certain may be taken wider. */
    static Key bound(KeyFilter.Value value, boolean upper, Arguments arguments) {
        Key key = key(value, arguments);
        List<String> spelled = key.equals(Key.UNSURE) ? spellings(value, arguments) : null;
        return spelled == null || spelled.isEmpty() ? key : value.reader().bound(spelled.getFirst(), upper);
    }

    /** Every key of the filter; null unless they are certain and can be listed. */
    static @Nullable List<Key> listed(KeyFilter filter, Arguments arguments) {
        List<Key> keys = switch (filter) {
            case KeyFilter.Value value when value.form() != KeyFilter.Form.ARRAY -> List.of(key(value, arguments));
            case KeyFilter.Value array -> elements(array, arguments);
            case KeyFilter.Between between -> run(between, arguments);
            case KeyFilter.Union union ->
                union.parts().stream()
                        .flatMap(part -> Objects.requireNonNullElse(listed(part, arguments), UNLISTED).stream())
                        .toList();
            case KeyFilter.Intersection both ->
                both.parts().stream()
                        .flatMap(part -> Stream.ofNullable(listed(part, arguments)))
                        .min(Comparator.comparingInt(List::size))
                        .orElse(UNLISTED);
            case KeyFilter.Narrowed rows -> UNLISTED;
            case KeyFilter.All all -> UNLISTED;
            case KeyFilter.Symbol symbol -> UNLISTED;
        };
        return keys.contains(Key.UNSURE) ? null : keys;
    }

    private static List<Key> elements(KeyFilter.Value array, Arguments arguments) {
        List<String> keys = spellings(array, arguments);
        return keys == null
                ? UNLISTED
                : keys.stream()
                        .map(key -> array.reader().ofString(key, arguments.charset()))
                        .toList();
    }

    private static List<Key> run(KeyFilter.Between between, Arguments arguments) {
        if (between.low() == null
                || between.high() == null
                || between.low().reader().type() != KeyType.INTEGER) {
            return UNLISTED;
        }
        Key low = key(between.low(), arguments);
        Key high = key(between.high(), arguments);
        long span = high.number() - low.number();
        return !low.isValue() || !high.isValue() || high.number() < low.number() || span < 0 || span >= MAX_RUN
                ? UNLISTED
                : LongStream.rangeClosed(low.number(), high.number())
                        .mapToObj(Key::of)
                        .toList();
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
