package dev.drover.acceptance.commit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** A relay to one server on loopback that can pause the next connection to send a given text. */
public final class Tripwire implements AutoCloseable {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private final ServerSocket listener = new ServerSocket(0, 50, LOOPBACK);
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final AtomicReference<Pause> armed = new AtomicReference<>();

    /** Holds back either the statement or, once the server has run it, the answer. */
    public static final class Pause {
        private final String mark;
        private final String text;
        private final boolean holdsAnswer;
        private final CompletableFuture<Pause> reached = new CompletableFuture<>();
        private final CompletableFuture<Boolean> passes = new CompletableFuture<>();

        private Pause(String mark, String text, boolean holdsAnswer) {
            this.mark = mark;
            this.text = text;
            this.holdsAnswer = holdsAnswer;
        }

        void await() {
            reached.orTimeout(1, TimeUnit.MINUTES).join();
        }

        /** Whether the text comes in time. */
        public boolean await(Duration limit) {
            reached.copy()
                    .completeOnTimeout(this, limit.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
            return reached.isDone();
        }

        public void resume() {
            passes.complete(true);
        }

        /** Ends the connection, without what was held back. */
        public void cut() {
            passes.complete(false);
        }

        private void hold() {
            reached.complete(this);
            if (!passes.join()) {
                throw new IllegalStateException("cut");
            }
        }
    }

    public Tripwire(int serverPort) throws IOException {
        Thread.startVirtualThread(() -> {
            while (!listener.isClosed()) {
                accept(serverPort);
            }
        });
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** Pauses at the text, on a connection that sends the mark first. */
    public Pause pauseAt(String mark, String text, boolean holdsAnswer) {
        Pause pause = new Pause(mark, text, holdsAnswer);
        armed.set(pause);
        return pause;
    }

    private void accept(int serverPort) {
        try {
            Socket client = listener.accept();
            sockets.add(client);
            Thread.startVirtualThread(() -> relay(client, serverPort));
        } catch (IOException closed) {
            // The loop ends.
        }
    }

    private void relay(Socket client, int serverPort) {
        try (client;
                Socket server = new Socket(LOOPBACK, serverPort)) {
            AtomicReference<Pause> onAnswer = new AtomicReference<>();
            AtomicReference<Pause> marked = new AtomicReference<>();
            Thread.startVirtualThread(() -> pump(server, client, answer -> {
                Pause pause = onAnswer.getAndSet(null);
                if (pause != null) {
                    pause.hold();
                }
            }));
            pump(client, server, sent -> {
                Pause pause = armed.get();
                if (pause != null && sent.contains(pause.mark)) {
                    marked.set(pause);
                }
                if (pause != null
                        && marked.get() == pause
                        && sent.contains(pause.text)
                        && armed.compareAndSet(pause, null)) {
                    if (pause.holdsAnswer) {
                        onAnswer.set(pause);
                    } else {
                        pause.hold();
                    }
                }
            });
        } catch (IOException serverIsDown) {
            // The client sees its connection close.
        } finally {
            sockets.remove(client);
        }
    }

    private static void pump(Socket from, Socket to, Consumer<String> inspect) {
        byte[] bytes = new byte[16_384];
        try (from;
                to) {
            to.setTcpNoDelay(true);
            for (int count; (count = from.getInputStream().read(bytes)) > 0; ) {
                inspect.accept(new String(bytes, 0, count, ISO_8859_1));
                to.getOutputStream().write(bytes, 0, count);
            }
        } catch (IOException | IllegalStateException ended) {
            // Both sockets are closed by now.
        }
    }

    /** Ends this share of the connections, without a word to either side. */
    public void cut(double share, Random random) throws IOException {
        for (Socket socket : sockets) {
            if (random.nextDouble() < share) {
                socket.close();
            }
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cut(1, new Random());
    }
}
