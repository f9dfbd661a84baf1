package com.example.quickstart;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.junit.DroverTest;
import dev.drover.junit.TestCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the packaged jar, which has none of the tests' libraries. */
@DroverTest(shards = 2)
class QuickstartIT {
    @Test
    void theJarRunsOverBothUrlsAndEndsByItself(TestCluster cluster, @TempDir Path folder) throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Path log = folder.resolve("log");
        for (String url : List.of(cluster.inProcessUrl(), cluster.proxyUrl())) {
            ProcessBuilder command = new ProcessBuilder(java, "-jar", "target/quickstart.jar");
            command.environment().put("SPRING_DATASOURCE_URL", url);
            command.environment().put("SPRING_DATASOURCE_USERNAME", cluster.user());
            command.environment().put("SPRING_DATASOURCE_PASSWORD", cluster.password());
            Process process = command.redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
            boolean ended = process.waitFor(3, TimeUnit.MINUTES);
            process.destroyForcibly();

            assertThat(Files.readString(log)).contains("Spent 900, announced 900");
            assertThat(ended).as("ended by itself").isTrue();
        }
    }
}
