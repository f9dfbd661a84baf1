package dev.drover.acceptance.faults;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.TestServer;
import java.io.IOException;
import java.util.List;
import java.util.Random;

/** What is done to one router's process or one shard of the fleet, and how it is undone. */
enum Fault {
    KILL_ROUTER,
    FREEZE_ROUTER,
    KILL_SHARD,
    FREEZE_SHARD,
    CUT_SOME_CONNECTIONS,
    CUT_ALL_CONNECTIONS;

    boolean hitsRouter() {
        return this == KILL_ROUTER || this == FREEZE_ROUTER;
    }

    void strike(Fleet fleet, int victim, Random random) throws IOException {
        switch (this) {
            case KILL_ROUTER -> fleet.process(victim).destroyForcibly().onExit().join();
            case FREEZE_ROUTER ->
                Command.signal("STOP", List.of(fleet.process(victim).toHandle()));
            case KILL_SHARD -> {
                TestServer server = fleet.servers.get(victim);
                // A backend that started during the kill would keep the server from starting again.
                server.signal("STOP");
                server.kill();
            }
            case FREEZE_SHARD -> fleet.servers.get(victim).signal("STOP");
            case CUT_SOME_CONNECTIONS -> fleet.wires.get(victim).cut(0.25, random);
            case CUT_ALL_CONNECTIONS -> fleet.wires.get(victim).cut(1, random);
        }
    }

    void heal(Fleet fleet, int victim) throws IOException {
        switch (this) {
            case KILL_ROUTER -> fleet.startRouter(victim);
            case FREEZE_ROUTER ->
                Command.signal("CONT", List.of(fleet.process(victim).toHandle()));
            case KILL_SHARD -> fleet.servers.get(victim).start();
            case FREEZE_SHARD -> fleet.servers.get(victim).signal("CONT");
            case CUT_SOME_CONNECTIONS, CUT_ALL_CONNECTIONS -> {}
        }
    }
}
