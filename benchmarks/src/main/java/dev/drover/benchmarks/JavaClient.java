package dev.drover.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.sql.DataSource;

/**
 * One application in a JVM of its own, so that no other's code shapes what is compiled. It reads its settings and then
 * a line for each run from standard input, and answers each run with a line of figures.
 */
final class JavaClient implements AutoCloseable {
    static final int POOL_SIZE = 64;
    private static final String ENDED = "an application has ended, with the error above";

    /** The processor time is the application's, with any router in it, and not the servers'. */
    record Figures(double perSecond, double cpuMicrosEach) {}

    private final Process process;

    /** The URL is ShardingSphere's if it names a YAML file. It holds the login, and so is no argument. */
    JavaClient(String url) throws IOException {
        process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:+UseParallelGC",
                        "-Xms512m",
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                        "-Dorg.jboss.logging.provider=slf4j",
                        "-cp",
                        System.getProperty("java.class.path"),
                        JavaClient.class.getName())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        send(url);
    }

    Figures run(JavaWork.Kind kind, int threads, Duration length) throws IOException {
        send(kind + " " + threads + " " + length.toMillis());
        String answer = process.inputReader(UTF_8).readLine();
        if (answer == null) {
            throw new IOException(ENDED);
        }
        String[] figures = answer.split(" ", -1);
        return new Figures(Double.parseDouble(figures[0]), Double.parseDouble(figures[1]));
    }

    private void send(String line) throws IOException {
        if (!process.isAlive()) {
            throw new IOException(ENDED);
        }
        process.outputWriter(UTF_8).append(line).append('\n').flush();
    }

    @Override
    public void close() throws IOException {
        process.outputWriter(UTF_8).close();
        process.onExit().join();
    }

    public static void main(String[] arguments) throws Exception {
        PrintStream answers = System.out;
        System.setOut(System.err);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace(System.err);
            System.exit(1);
        });
        DataSource source = open(input.readLine());
        JavaWork work = new JavaWork(source);
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ", -1);
            Figures figures = measure(
                    work,
                    JavaWork.Kind.valueOf(words[0]),
                    Integer.parseInt(words[1]),
                    Duration.ofMillis(Long.parseLong(words[2])));
            answers.println(figures.perSecond() + " " + figures.cpuMicrosEach());
        }
        ((AutoCloseable) source).close();
        System.exit(0);
    }

    /** ShardingSphere pools each shard's connections itself. It is called by name, so that only a run needs its jars. */
    private static DataSource open(String url) throws ReflectiveOperationException {
        if (url.endsWith(".yaml")) {
            return (DataSource)
                    Class.forName("org.apache.shardingsphere.driver.api.yaml.YamlShardingSphereDataSourceFactory")
                            .getMethod("createDataSource", File.class)
                            .invoke(null, new File(url));
        }
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(POOL_SIZE);
        return pool;
    }

    private static Figures measure(JavaWork work, JavaWork.Kind kind, int threads, Duration length)
            throws InterruptedException, ExecutionException {
        long cpuNanos = cpuNanos();
        long startNanos = System.nanoTime();
        Callable<Long> repeat = () -> {
            long count = 0;
            do {
                work.once(kind);
                count++;
            } while (System.nanoTime() - startNanos < length.toNanos());
            return count;
        };
        try (ExecutorService pool = Executors.newFixedThreadPool(threads)) {
            List<Future<Long>> counts = pool.invokeAll(Collections.nCopies(threads, repeat));
            double seconds = (System.nanoTime() - startNanos) / 1e9;
            long total = 0;
            for (Future<Long> count : counts) {
                total += count.get();
            }
            return new Figures(total / seconds, (cpuNanos() - cpuNanos) / 1e3 / total);
        }
    }

    private static long cpuNanos() {
        return ProcessHandle.current()
                .info()
                .totalCpuDuration()
                .orElse(Duration.ZERO)
                .toNanos();
    }
}
