package dev.drover.planner.route;

/** Bounds the work of analysing one statement. Past the bound no table is pruned, which is slow but never wrong. */
final class Effort {
    private static final int MAX_STEPS = 500_000;
    private static final int MAX_DEPTH = 50;

    private int steps;
    private int depth;

    static final class Exhausted extends RuntimeException {
        private static final long serialVersionUID = 1;

        Exhausted() {
            super(null, null, false, false);
        }
    }

    void spend(int amount) {
        steps += amount;
        if (steps > MAX_STEPS || depth > MAX_DEPTH) {
            throw new Exhausted();
        }
    }

    void enter() {
        depth++;
        spend(1);
    }

    void leave() {
        depth--;
    }
}
