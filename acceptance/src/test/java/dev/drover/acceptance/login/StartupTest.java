package dev.drover.acceptance.login;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.router.login.ScramVerifier;
import dev.drover.router.login.ShardAddress;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Start-up messages that no driver sends. Bytes are written as Latin-1 text. No login gets as far as a shard. */
class StartupTest {
    private static final int V3 = 3 << 16;
    private static final String SSL_REQUEST = packet(80_877_103, "");
    private static final String GSS_REQUEST = packet(80_877_104, "");
    private static final ShardAddress UNUSED = new ShardAddress("127.0.0.1", 1, "app");

    private static LoginRelay relay;

    @BeforeAll
    static void start(@TempDir Path folder) throws IOException {
        relay = new LoginRelay(
                UNUSED,
                Map.of("alice", ScramVerifier.of("secret")),
                LoginRelay.policy(Certificate.create(folder, "router").tls(), false, Duration.ofMinutes(5)));
    }

    @AfterAll
    static void stop() {
        relay.close();
    }

    private static String int32(int value) {
        return new String(ByteBuffer.allocate(4).putInt(value).array(), ISO_8859_1);
    }

    private static String packet(int code, String body) {
        return int32(8 + body.length()) + int32(code) + body;
    }

    private static String startup(String role) {
        return packet(V3, "user\0" + role + "\0database\0app\0\0");
    }

    private static String sasl(String body) {
        return "p" + int32(4 + body.length()) + body;
    }

    private static String saslFirst(String mechanism, String message) {
        return sasl(mechanism + "\0" + int32(message.length()) + message);
    }

    /** Sends each text in turn, and returns the message that answers the last. */
    private static String answerTo(String... texts) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), relay.port())) {
            socket.setSoTimeout(60_000);
            DataInputStream in = new DataInputStream(socket.getInputStream());
            String answer = "";
            for (String text : texts) {
                socket.getOutputStream().write(text.getBytes(ISO_8859_1));
                char type = (char) in.readByte();
                answer = type + (type == 'N' ? "" : new String(in.readNBytes(in.readInt() - 4), ISO_8859_1));
            }
            return answer;
        }
    }

    private static void assertRefused(String code, String... texts) throws IOException {
        assertThat(answerTo(texts)).startsWith("ESFATAL").contains("\0C" + code + "\0");
    }

    @Test
    void malformedPacketsAreRefusedAtOnce() throws IOException {
        assertRefused("08P01", "GET / HTTP/1.1\r\n\r\n");
        assertRefused("08P01", int32(10_001));
        assertRefused("08P01", int32(-1));
        assertRefused("08P01", int32(4));
        assertRefused("08P01", packet(V3, "user\0alice"));
        assertRefused("08P01", packet(V3, "user\0alice\0\0more"));
        assertRefused("08P01", packet(80_877_102, ""));
        assertRefused("28000", packet(V3, "database\0app\0\0"));
        assertRefused("0A000", packet(2 << 16, "\0"));
        assertRefused("42601", packet(V3, "user\0alice\0options\0-c work_mem\0\0"));
    }

    @Test
    void plaintextAfterAnSslRequestIsRefused() throws IOException {
        assertRefused("08P01", SSL_REQUEST + startup("alice"));
    }

    @Test
    void gssEncryptionIsDeclinedOnce() throws IOException {
        assertThat(answerTo(GSS_REQUEST, startup("alice"))).isEqualTo("R" + int32(10) + "SCRAM-SHA-256\0\0");
        assertRefused("0A000", GSS_REQUEST, GSS_REQUEST);
    }

    @Test
    void newerVersionsAndExtensionsAreNegotiatedDown() throws IOException {
        assertThat(answerTo(packet(V3 + 9, "user\0alice\0_pq_.new\0on\0\0")))
                .isEqualTo("v" + int32(V3 + 2) + int32(1) + "_pq_.new\0");
        assertThat(answerTo(packet(V3 + 2, "user\0alice\0\0"))).startsWith("R");
    }

    @Test
    void optionsAsLongAsAPacketAllowsAreRead() throws IOException {
        assertThat(answerTo(packet(V3, "user\0alice\0options\0-c a.b=" + "x\\ ".repeat(3200) + "\0\0")))
                .startsWith("R");
    }

    @Test
    void nothingButScramFollowsTheStartup() throws IOException {
        assertRefused("08P01", startup("alice"), "Q" + int32(13) + "SELECT 1\0");
        assertRefused("08P01", startup("alice"), "p" + int32(1 << 20));
        assertRefused("08P01", startup("alice"), sasl("secret\0"));
        assertRefused("08P01", startup("alice"), saslFirst("SCRAM-SHA-256-PLUS", "p=tls-server-end-point,,n=,r=a"));
        assertRefused("08P01", startup("alice"), saslFirst("SCRAM-SHA-256", "n,a=admin,n=,r=a"));
        assertRefused(
                "08P01",
                startup("alice"),
                saslFirst("SCRAM-SHA-256", "n,,n=,r=a"),
                sasl("c=biws,r=a,p=" + "A".repeat(43) + "="));
    }

    @Test
    void anUnknownRoleHasASteadySaltOfItsOwn() throws IOException {
        assertThat(saltOf("nobody")).isEqualTo(saltOf("nobody")).isNotEqualTo(saltOf("noone"));
        assertThat(saltOf("nobody")).hasSameSizeAs(saltOf("alice")).endsWith(",i=4096");
    }

    private static String saltOf(String role) throws IOException {
        String challenge = answerTo(startup(role), saslFirst("SCRAM-SHA-256", "n,,n=,r=abc"));
        return challenge.substring(challenge.indexOf(",s="));
    }

    @Test
    void damagedMessagesGetAnAnswerAndNeverALogin() throws IOException {
        Random random = new Random(7);
        for (int round = 0; round < 300; round++) {
            char[] first = saslFirst("SCRAM-SHA-256", "n,,n=,r=abcdef").toCharArray();
            first[random.nextInt(5, first.length)] = (char) random.nextInt(256);
            assertThat(answerTo(startup("alice"), new String(first)))
                    .as("round %d", round)
                    .matches("(?s)ESFATAL.*C08P01.*|R\0\0\0\13r=.*".replace("\0", "\\x00"));
        }
    }

    @Test
    void aSilentClientIsDisconnected() throws IOException {
        try (LoginRelay impatient =
                        new LoginRelay(UNUSED, Map.of(), LoginRelay.policy(null, false, Duration.ofMillis(50)));
                Socket socket = new Socket(InetAddress.getLoopbackAddress(), impatient.port())) {
            socket.setSoTimeout(60_000);
            assertThat(new String(socket.getInputStream().readAllBytes(), ISO_8859_1))
                    .contains("C57014");
        }
    }
}
