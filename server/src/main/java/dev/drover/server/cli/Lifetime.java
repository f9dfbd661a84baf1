package dev.drover.server.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.ExitCode;

/** The parts of a long-running command. They stop in reverse order, on Ctrl-C, SIGTERM or a failure to start. */
final class Lifetime implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Lifetime.class);

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private boolean closed;
    private volatile boolean served;

    Lifetime() {
        Runtime.getRuntime().addShutdownHook(new Thread(this::onExit, "stop"));
    }

    synchronized <T extends AutoCloseable> T add(T part) {
        parts.push(part);
        return part;
    }

    void awaitSignal() throws InterruptedException {
        served = true;
        new CountDownLatch(1).await();
    }

    @Override
    public synchronized void close() {
        closed = true;
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                LOG.warn("could not stop cleanly", e);
            }
        }
    }

    /** Tells bin/drover to keep the classes that the JVM is about to save. */
    private void markServed() {
        String mark = System.getProperty("drover.served");
        if (served && mark != null) {
            try {
                Files.writeString(Path.of(mark), "");
            } catch (IOException e) {
                LOG.debug("The next start will be no faster than this one", e);
            }
        }
    }

    private synchronized void onExit() {
        if (!closed) {
            close();
            markServed();
            // A stop that was asked for is a success, where the JVM would report 128 plus the signal.
            Runtime.getRuntime().halt(ExitCode.OK);
        }
    }
}
