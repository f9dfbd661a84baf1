package dev.drover.planner.route;

import dev.drover.planner.sql.Source;
import java.util.Arrays;
import java.util.List;

/** The literals that a plan was made for, as they were written. */
public record Pins(List<Integer> literals, List<String> texts) {
    private static final Pins NONE = new Pins(List.of(), List.of());

    static Pins of(Source source, int[] literals) {
        return new Pins(Arrays.stream(literals).boxed().toList(), List.of()).in(source);
    }

    /** The same literals with another statement's values. */
    public Pins in(Source source) {
        return literals.isEmpty()
                ? NONE
                : new Pins(literals, literals.stream().map(source::literalText).toList());
    }

    /** Whether a statement of the same shape has the same values there. */
    public boolean matches(Source source) {
        for (int i = 0; i < literals.size(); i++) {
            if (!source.literalText(literals.get(i)).equals(texts.get(i))) {
                return false;
            }
        }
        return true;
    }
}
