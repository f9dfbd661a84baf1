package dev.drover.planner;

/** Sizes the limits that keep one client from exhausting the heap, and so from ending the router for all. */
public final class Heap {
    /** Read once, since the JVM's answer can drift. */
    private static final long BYTES = Runtime.getRuntime().maxMemory();

    private Heap() {}

    /** {@code most}, or one of so many parts of the heap if that is less. */
    public static int share(int parts, int most) {
        return (int) Math.min(most, BYTES / parts);
    }
}
