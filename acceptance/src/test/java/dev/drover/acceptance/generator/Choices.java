package dev.drover.acceptance.generator;

import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;

/**
 * Random choices arranged as a tree, each a function of the seed and its path. Muting a path makes every choice below
 * it the first, which is the simplest, and leaves the others as they were. So a shrunk query is still a valid one.
 */
final class Choices {
    /**
     * All that decides a query.
     *
     * @param variant changes the literals' values and nothing else
     */
    record Recipe(long seed, int variant, Set<String> muted) {}

    private final Recipe recipe;
    private final String path;
    private final long state;
    private final boolean muted;
    private final Set<String> mutable;
    private int made;

    /** Adds to {@code mutable} each path whose muting would change something. */
    Choices(Recipe recipe, Set<String> mutable) {
        this(recipe, "", recipe.seed(), false, mutable);
    }

    private Choices(Recipe recipe, String path, long state, boolean parentMuted, Set<String> mutable) {
        this.recipe = recipe;
        this.path = path;
        this.state = state;
        this.muted = parentMuted || recipe.muted().contains(path);
        this.mutable = mutable;
    }

    Choices at(Object label) {
        long mixed = new SplittableRandom(state).nextLong() + label.toString().hashCode();
        return new Choices(recipe, path + "/" + label, mixed, muted, mutable);
    }

    int below(int bound) {
        return at(made++).draw(bound, 0);
    }

    boolean percent(int chance) {
        return below(100) >= 100 - chance;
    }

    <T> T among(List<T> options) {
        return options.get(below(options.size()));
    }

    String oneOf(String... options) {
        return among(List.of(options));
    }

    @SafeVarargs
    final <T> T either(Supplier<T>... options) {
        return options[below(options.length)].get();
    }

    /** The only choice that the recipe's variant affects. */
    String valueAmong(List<String> values) {
        return values.get(at(made++).draw(values.size(), recipe.variant()));
    }

    /** A short name that no other path is likely to have. */
    String name() {
        return Integer.toString(new SplittableRandom(state).nextInt(36 * 36 * 36), 36);
    }

    private int draw(int bound, int variant) {
        int drawn = muted ? 0 : new SplittableRandom(state ^ ((long) variant << 48)).nextInt(bound);
        if (drawn != 0) {
            for (int end = path.length(); end > 0; end = path.lastIndexOf('/', end - 1)) {
                mutable.add(path.substring(0, end));
            }
        }
        return drawn;
    }
}
