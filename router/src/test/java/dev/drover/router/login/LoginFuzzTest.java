package dev.drover.router.login;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromClient;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A client without the password is never let in, and always told so. An input has four lines: the start-up parameters,
 * the mechanism and SCRAM's two messages. NONCE stands for the one that the router gave.
 */
class LoginFuzzTest implements ClientLogin.Host {
    private static final ScramVerifier VERIFIER = ScramVerifier.of("no input holds this");
    private static final ClientLogin.Policy POLICY =
            new ClientLogin.Policy("app", null, false, new byte[32], Duration.ofMinutes(1));

    private boolean admitted;

    static Stream<byte[]> seeds() {
        return Stream.of(String.join(
                        "\n",
                        "user\0ann\0database\0app\0options\0-c a=b\\ c --d-e=f\0_pq_.x\0y\0\0",
                        "SCRAM-SHA-256",
                        "n,,n=,r=abc",
                        "c=biws,r=NONCE,p=" + "A".repeat(43) + "=")
                .getBytes(ISO_8859_1));
    }

    @MethodSource("seeds")
    @FuzzTest
    void fuzz(byte[] input) {
        String[] lines = Arrays.copyOf((new String(input, ISO_8859_1) + "\n\n\n").split("\n", -1), 4);
        EmbeddedChannel channel = new EmbeddedChannel(new ClientLogin(POLICY, this));

        String answer = exchange(
                channel,
                Handshake.packet(
                        Unpooled.buffer(), Handshake.VERSION_3_0, out -> out.writeCharSequence(lines[0], ISO_8859_1)));
        if (channel.isOpen()) {
            String length = Unpooled.copyInt(lines[2].length()).toString(ISO_8859_1);
            answer = exchange(channel, password(lines[1] + "\0" + length + lines[2]));
        }
        if (channel.isOpen()) {
            String nonce = answer.substring(answer.indexOf("r=") + 2, answer.indexOf(",s="));
            answer = exchange(channel, password(lines[3].replace("NONCE", nonce)));
        }

        assertThat(admitted).isFalse();
        assertThat(channel.isOpen()).isFalse();
        assertThat(answer).startsWith(Character.toString(FromServer.ERROR)).doesNotContain("can't check logins");
    }

    private static ByteBuf password(String body) {
        ByteBuf out = Unpooled.buffer();
        int mark = Frames.begin(out, FromClient.PASSWORD);
        out.writeCharSequence(body, ISO_8859_1);
        Frames.end(out, mark);
        return out;
    }

    /** Returns the last message of the answer. */
    private static String exchange(EmbeddedChannel channel, ByteBuf message) {
        channel.writeInbound(message);
        channel.runPendingTasks();
        String last = "";
        for (ByteBuf sent = channel.readOutbound(); sent != null; sent = channel.readOutbound()) {
            last = sent.toString(ISO_8859_1);
            sent.release();
        }
        return last;
    }

    @Override
    public CompletableFuture<Optional<ScramVerifier>> verifier(String role) {
        return CompletableFuture.completedFuture(Optional.of(VERIFIER).filter(any -> role.equals("ann")));
    }

    @Override
    public void loggedIn(ClientLogin.Client client) {
        admitted = true;
    }

    @Override
    public CompletableFuture<?> cancel(int processId, byte[] key) {
        throw new AssertionError("no input is a cancel request");
    }
}
