package dev.drover.acceptance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.ongres.scram.client.ScramClient;
import com.ongres.scram.common.exception.ScramException;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A blocking client that sends any sequence of protocol messages, valid or not, and hands back the server's messages.
 * Messages gather in a buffer and leave in one write at the next read or {@link #send}.
 *
 * <pre>client.parse("", "SELECT $1::int").bind("", "", "7").execute("").sync().transcript()</pre>
 */
public final class WireClient implements AutoCloseable {
    public static final int TEXT = 0;
    public static final int BINARY = 1;

    private static final int PROTOCOL_3_0 = 3 << 16;
    private static final int CANCEL_REQUEST = 80_877_102;
    private static final int READ_LIMIT_MILLIS = 60_000;

    private final Endpoint endpoint;
    private final Socket socket;
    private final DataInputStream in;
    private final ByteArrayOutputStream unsent = new ByteArrayOutputStream();
    private byte[] cancelKey = {};

    private WireClient(Endpoint endpoint) throws IOException {
        this.endpoint = endpoint;
        socket = new Socket(endpoint.host(), endpoint.port());
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(READ_LIMIT_MILLIS);
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    }

    public static WireClient connect(Endpoint endpoint) throws IOException {
        return connect(endpoint, Map.of());
    }

    /** Logs in, with further start-up parameters such as options, and reads up to the first ReadyForQuery. */
    public static WireClient connect(Endpoint endpoint, Map<String, String> startupParameters) throws IOException {
        WireClient client = new WireClient(endpoint);
        try {
            client.logIn(startupParameters);
            return client;
        } catch (IOException | ScramException e) {
            client.close();
            throw new IOException("Can't log in to " + endpoint.urlWithoutPassword() + ": " + e.getMessage(), e);
        }
    }

    public WireClient query(String sql) {
        return message('Q', sql);
    }

    public WireClient parse(String statement, String sql, int... typeOids) {
        return message(
                'P',
                statement,
                sql,
                (short) typeOids.length,
                Arrays.stream(typeOids).boxed().toList());
    }

    /** Binds parameters in text, for results in text. */
    public WireClient bind(String portal, String statement, @Nullable String... values) {
        List<byte @Nullable []> bytes = new ArrayList<>();
        for (String value : values) {
            bytes.add(value == null ? null : value.getBytes(UTF_8));
        }
        return bind(portal, statement, List.of(), bytes, List.of());
    }

    /** A list of formats has none (all text), one (for all) or one for each, as in the protocol. */
    public WireClient bind(
            String portal,
            String statement,
            List<Integer> valueFormats,
            List<byte @Nullable []> values,
            List<Integer> resultFormats) {
        List<Object> sized = new ArrayList<>();
        for (byte[] value : values) {
            sized.add(value == null ? -1 : List.of(value.length, value));
        }
        return message(
                'B', portal, statement, formats(valueFormats), (short) values.size(), sized, formats(resultFormats));
    }

    public WireClient describeStatement(String statement) {
        return message('D', 'S', statement);
    }

    public WireClient describePortal(String portal) {
        return message('D', 'P', portal);
    }

    public WireClient execute(String portal) {
        return execute(portal, 0);
    }

    public WireClient execute(String portal, int maxRows) {
        return message('E', portal, maxRows);
    }

    public WireClient closeStatement(String statement) {
        return message('C', 'S', statement);
    }

    public WireClient closePortal(String portal) {
        return message('C', 'P', portal);
    }

    /** The protocol's Flush message. */
    public WireClient flush() {
        return message('H');
    }

    public WireClient sync() {
        return message('S');
    }

    public WireClient copyData(String text) {
        return copyData(text.getBytes(UTF_8));
    }

    public WireClient copyData(byte[] data) {
        return message('d', data);
    }

    public WireClient copyDone() {
        return message('c');
    }

    public WireClient copyFail(String reason) {
        return message('f', reason);
    }

    /** Any message. A part is a String (ended by zero), Character, Short, Integer, byte[] or a List of these. */
    public WireClient message(char type, Object... parts) {
        unsent.write(type);
        return raw(sized(parts));
    }

    /** Bytes without framing. */
    public WireClient raw(byte[] bytes) {
        unsent.writeBytes(bytes);
        return this;
    }

    /** Writes what has gathered. */
    public WireClient send() throws IOException {
        if (unsent.size() > 0) {
            unsent.writeTo(socket.getOutputStream());
            unsent.reset();
        }
        return this;
    }

    /** The next message; EOFException if the server has closed the connection. */
    public WireMessage read() throws IOException {
        send();
        char type = (char) in.readUnsignedByte();
        byte[] body = new byte[in.readInt() - Integer.BYTES];
        in.readFully(body);
        WireMessage message = new WireMessage(type, body);
        if (type == 'K') {
            cancelKey = body;
        }
        return message;
    }

    /** Messages up to and including the first of one of these types, such as "ZG", or up to the connection's end. */
    public List<WireMessage> readUntil(String types) throws IOException {
        List<WireMessage> messages = new ArrayList<>();
        try {
            do {
                messages.add(read());
            } while (types.indexOf(messages.getLast().type()) < 0);
            return messages;
        } catch (EOFException e) {
            return messages;
        }
    }

    /** The messages up to the next ReadyForQuery or CopyInResponse, as text. */
    public List<String> transcript() throws IOException {
        return transcript("ZG");
    }

    public List<String> transcript(String lastTypes) throws IOException {
        return readUntil(lastTypes).stream().map(WireMessage::toString).toList();
    }

    /** Sends a cancel request on a connection of its own, and waits until the server has taken it. */
    public void cancel() throws IOException {
        try (WireClient other = new WireClient(endpoint)) {
            other.raw(sized(CANCEL_REQUEST, cancelKey)).readUntil("");
        }
    }

    /** Drops the connection without a Terminate message. */
    @Override
    public void close() throws IOException {
        socket.close();
    }

    private void logIn(Map<String, String> extra) throws IOException, ScramException {
        Map<String, String> startup = new HashMap<>(Map.of("user", endpoint.user(), "database", endpoint.database()));
        startup.putAll(extra);
        List<List<String>> pairs = startup.entrySet().stream()
                .map(entry -> List.of(entry.getKey(), entry.getValue()))
                .toList();
        raw(sized(PROTOCOL_3_0, pairs, ""));
        ScramClient scram = ScramClient.builder()
                .advertisedMechanisms(List.of("SCRAM-SHA-256"))
                .username("*")
                .password(endpoint.password().toCharArray())
                .build();
        for (WireMessage reply = read(); reply.type() != 'Z'; reply = read()) {
            if (reply.type() == 'E') {
                throw new IOException(reply.field('C') + " " + reply.field('M'));
            } else if (reply.type() == 'R') {
                authenticate(scram, reply.body());
            }
        }
    }

    private void authenticate(ScramClient scram, ByteBuffer request) throws IOException, ScramException {
        int step = request.getInt();
        String data = UTF_8.decode(request).toString();
        switch (step) {
            case 0 -> {}
            case 10 -> {
                byte[] first = scram.clientFirstMessage().toString().getBytes(UTF_8);
                message('p', "SCRAM-SHA-256", first.length, first);
            }
            case 11 -> {
                scram.serverFirstMessage(data);
                message('p', scram.clientFinalMessage().toString().getBytes(UTF_8));
            }
            case 12 -> scram.serverFinalMessage(data);
            default -> throw new IOException("the server asks for authentication method " + step);
        }
    }

    private static List<Object> formats(List<Integer> formats) {
        return List.of(
                (short) formats.size(),
                formats.stream().map(Integer::shortValue).toList());
    }

    private static byte[] sized(Object... parts) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        write(out, List.of(0, List.of(parts)));
        return ByteBuffer.wrap(out.toByteArray()).putInt(out.size()).array();
    }

    private static void write(ByteArrayOutputStream out, Object part) {
        switch (part) {
            case String text -> out.writeBytes((text + '\0').getBytes(UTF_8));
            case Character letter -> out.write(letter);
            case Short number ->
                out.writeBytes(ByteBuffer.allocate(2).putShort(number).array());
            case Integer number ->
                out.writeBytes(ByteBuffer.allocate(4).putInt(number).array());
            case byte[] bytes -> out.writeBytes(bytes);
            case List<?> parts -> parts.forEach(each -> write(out, each));
            default -> throw new IllegalArgumentException("not a part of a message: " + part);
        }
    }
}
