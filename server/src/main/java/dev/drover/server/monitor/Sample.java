package dev.drover.server.monitor;

import java.util.List;

/** One value of a figure. {@code labels} holds names and values in turn. */
record Sample(Figure figure, double value, List<String> labels) {
    static Sample of(Figure figure, double value, String... labels) {
        return new Sample(figure, value, List.of(labels));
    }
}
