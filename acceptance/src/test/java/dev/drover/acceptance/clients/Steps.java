package dev.drover.acceptance.clients;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** What each step of a client saw. A step that fails doesn't stop the others, so one run shows every difference. */
final class Steps {
    private final List<String> lines = new ArrayList<>();

    Steps add(String name, Callable<?> step) {
        try {
            lines.add(name + ": " + step.call());
        } catch (Exception e) {
            lines.add(name + ": FAILED " + e + ", caused by " + e.getCause());
        }
        return this;
    }

    List<String> lines() {
        return lines;
    }
}
