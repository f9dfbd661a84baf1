package dev.drover.operations.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A program that is running, of whose messages the first are kept. Closing it ends the program. */
final class Child implements AutoCloseable {
    private static final int KEPT_BYTES = 8192;

    private final String what;
    private final Process process;
    private final CompletableFuture<String> messages;

    private Child(String what, Process process) {
        this.what = what;
        this.process = process;
        messages = CompletableFuture.supplyAsync(
                this::readMessages, Thread.ofPlatform().daemon()::start);
    }

    static Child start(String what, ProcessBuilder command) throws IOException {
        return new Child(what, command.start());
    }

    /** The user's own command. It is given no login of Drover's, and fails if any part of a pipeline does. */
    static ProcessBuilder shell(String command) {
        ProcessBuilder builder = new ProcessBuilder(List.of("bash", "-o", "pipefail", "-c", command));
        builder.environment().keySet().removeAll(List.of("PGPASSWORD", "DROVER_URL", "DROVER_CATALOG"));
        return builder;
    }

    OutputStream input() {
        return process.getOutputStream();
    }

    InputStream output() {
        return process.getInputStream();
    }

    boolean isRunning() {
        return process.isAlive();
    }

    /** Passes the bytes on in the background. If the program stops reading, its exit status says whether that is a fault. */
    CompletableFuture<Boolean> feed(InputStream bytes) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (OutputStream in = input()) {
                        bytes.transferTo(in);
                        return true;
                    } catch (IOException e) {
                        return false;
                    }
                },
                Thread.ofPlatform().daemon()::start);
    }

    /** For a program that may need only the first of the bytes. */
    void feedInBackground(InputStream bytes) {
        Thread.ofVirtual().start(() -> feed(bytes).join());
    }

    int awaitStatus() {
        return process.onExit().join().exitValue();
    }

    String messages() {
        return messages.join();
    }

    void awaitSuccess() throws IOException {
        if (awaitStatus() != 0) {
            throw failure();
        }
    }

    IOException failure() {
        return new IOException((what + " failed with exit status " + awaitStatus() + ".\n" + messages()).strip());
    }

    private String readMessages() {
        try (InputStream errors = process.getErrorStream()) {
            String first = new String(errors.readNBytes(KEPT_BYTES), UTF_8);
            errors.transferTo(OutputStream.nullOutputStream());
            return first.strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroy);
        process.destroy();
    }
}
