package dev.drover.acceptance.clients;

import dev.drover.acceptance.harness.TestCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Gives a class three shards. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class OnClients {
    TestCluster cluster;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(3);
    }

    @AfterAll
    void stop() throws Exception {
        cluster.close();
    }
}
