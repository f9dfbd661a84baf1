package dev.drover.acceptance.generator;

import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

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
    private final @Nullable Choices parent;
    private final Object label;
    private final long state;
    private final boolean muted;
    private final List<Choices> mutable;
    private int made;
    private boolean listed;

    /** Adds to {@code mutable} the choices whose muting would change something. */
    Choices(Recipe recipe, List<Choices> mutable) {
        this(recipe, null, "", recipe.seed(), mutable);
    }

    private Choices(Recipe recipe, @Nullable Choices parent, Object label, long state, List<Choices> mutable) {
        this.recipe = recipe;
        this.parent = parent;
        this.label = label;
        this.state = state;
        this.muted = (parent != null && parent.muted)
                || (!recipe.muted().isEmpty() && recipe.muted().contains(path()));
        this.mutable = mutable;
    }

    Choices at(Object label) {
        long mixed = new SplittableRandom(state).nextLong() + label.toString().hashCode();
        return new Choices(recipe, this, label, mixed, mutable);
    }

    String path() {
        return parent == null ? "" : parent.path() + "/" + label;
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
            for (Choices at = this; at.parent != null && !at.listed; at = at.parent) {
                at.listed = true;
                mutable.add(at);
            }
        }
        return drawn;
    }
}
