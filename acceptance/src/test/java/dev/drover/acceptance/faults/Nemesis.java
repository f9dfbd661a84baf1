package dev.drover.acceptance.faults;

import dev.drover.acceptance.commit.Tripwire.Pause;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/**
 * Deals faults in the order that a seed gives; those of different victims may overlap. The dangerous moments are short, so
 * a fault waits a little for one of them to show on a shard's wire, and strikes while that statement or its answer is held.
 */
final class Nemesis {
    private static final List<String> MOMENTS = List.of(
            "PREPARE TRANSACTION",
            "COMMIT PREPARED",
            "COMMIT\0",
            "commit_barrier",
            "close_and_mark",
            "hand_over",
            "open_and_note",
            "set_transit_owner",
            "arm_gate",
            "delete_copies");
    private static final Duration AIM = Duration.ofSeconds(3);
    private static final int SHORT_MILLIS = 3_000;
    /** Longer than a router's lease, and than others wait for its commits. */
    private static final int LONG_MILLIS = 25_000;

    private static final int ONE_LONG_IN = 6;
    private static final int PROXY_STARTS = 30;

    private final Map<String, Semaphore> victims = new ConcurrentHashMap<>();
    private final Fleet fleet;
    private final Verdict verdict;

    Nemesis(Fleet fleet, Verdict verdict) {
        this.fleet = fleet;
        this.verdict = verdict;
    }

    /** Returns the number of faults, when all are healed. */
    int run(long seed, Duration length, Duration meanGap) throws InterruptedException {
        Random random = new Random(seed);
        List<Fault> deck = new ArrayList<>();
        int dealt = 0;
        try (ExecutorService strikes = Executors.newCachedThreadPool()) {
            for (long leftMillis = length.toMillis(); leftMillis > 0; ) {
                long gapMillis = Math.min(leftMillis, random.nextLong(2 * meanGap.toMillis()));
                Thread.sleep(gapMillis);
                leftMillis -= gapMillis;
                if (deck.isEmpty()) {
                    deck.addAll(List.of(Fault.values()));
                    Collections.shuffle(deck, random);
                }
                if (leftMillis > 0) {
                    Fault fault = deck.removeLast();
                    Random own = new Random(random.nextLong());
                    long lastsMillis = Math.min(
                            leftMillis, own.nextInt(own.nextInt(ONE_LONG_IN) == 0 ? LONG_MILLIS : SHORT_MILLIS));
                    strikes.execute(() -> verdict.require(() -> strikeAndHeal(fault, lastsMillis, own)));
                    dealt++;
                }
            }
        }
        return dealt;
    }

    private void strikeAndHeal(Fault fault, long lastsMillis, Random random) throws IOException, InterruptedException {
        int victim = random.nextInt(fault.hitsRouter() ? Fleet.ROUTER_PROCESSES : Fleet.SHARDS);
        String name = (fault.hitsRouter() ? "router" : "s") + (victim + 1);
        int wire = fault.hitsRouter() || random.nextInt(3) == 0 ? random.nextInt(Fleet.SHARDS) : victim;
        String moment = MOMENTS.get(random.nextInt(MOMENTS.size()));
        boolean after = random.nextBoolean();
        boolean lost = random.nextBoolean();
        Semaphore turn = victims.computeIfAbsent(name, any -> new Semaphore(1, true));
        turn.acquire();
        try {
            Pause pause = fleet.wires.get(wire).pauseAt("", moment, after);
            boolean hit = pause.await(AIM);
            Verdict.log("%s %s for %s ms%s"
                    .formatted(
                            fault,
                            name,
                            lastsMillis,
                            hit
                                    ? (after ? ", after " : ", before ") + moment.trim() + " on s" + (wire + 1)
                                            + (lost ? ", which is cut" : "")
                                    : ""));
            try {
                fault.strike(fleet, victim, random);
            } finally {
                if (hit && lost) {
                    pause.cut();
                }
                pause.resume();
            }
            Thread.sleep(lastsMillis);
            heal(fault, victim);
            Verdict.log(name + " is back");
        } finally {
            turn.release();
        }
    }

    /** A router doesn't start while the home shard is down. */
    private void heal(Fault fault, int victim) throws IOException, InterruptedException {
        for (int attempt = 1; ; attempt++) {
            try {
                fault.heal(fleet, victim);
                return;
            } catch (AssertionError endedBeforeItWasReady) {
                if (attempt == PROXY_STARTS) {
                    throw endedBeforeItWasReady;
                }
                Thread.sleep(SHORT_MILLIS);
            }
        }
    }
}
