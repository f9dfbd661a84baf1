package dev.drover.router.backend;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Those of a pool's connections that carry pipelined reads. */
final class Lanes {
    private static final int MAX_WITH_SAME_SETTINGS = 8;

    private final List<Lane> lanes = new ArrayList<>();
    private final Function<Settings, CompletableFuture<Lease>> acquire;

    Lanes(Function<Settings, CompletableFuture<Lease>> acquire) {
        this.acquire = acquire;
    }

    boolean isEmpty() {
        return lanes.isEmpty();
    }

    /** False if all that could take the read are behind. */
    boolean share(Settings settings, SharedRead read) {
        long now = System.nanoTime();
        int alike = 0;
        for (int i = 0; i < lanes.size(); i++) {
            Lane lane = lanes.get(i);
            if (lane.serves(settings)) {
                if (lane.hasRoom(now)) {
                    lane.add(read, now);
                    return true;
                }
                alike++;
            }
        }
        if (alike >= MAX_WITH_SAME_SETTINGS) {
            return false;
        }
        Lane lane = new Lane(settings, lanes::remove);
        lanes.add(lane);
        lane.add(read, now);
        lane.start(acquire.apply(settings));
        return true;
    }

    void tick() {
        List.copyOf(lanes).forEach(Lane::tick);
    }
}
