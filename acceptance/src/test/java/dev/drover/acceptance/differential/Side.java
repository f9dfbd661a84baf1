package dev.drover.acceptance.differential;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.acceptance.differential.Request.Parameter;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.WireClient;
import dev.drover.acceptance.harness.WireMessage;
import dev.drover.acceptance.harness.WireMessage.Column;
import java.io.EOFException;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** One side of a comparison: a connection to Drover or to plain PostgreSQL. */
public final class Side implements AutoCloseable {
    /** Small and odd, so that rows, quotes and characters are cut across messages. */
    private static final int COPY_CHUNK_BYTES = 7;

    private final WireClient client;
    private final UserTypes types;

    public Side(Endpoint database) throws IOException {
        client = WireClient.connect(database);
        types = new UserTypes(database);
    }

    public Outcome run(Request request) throws IOException, SQLException {
        try {
            return outcome(exchange(request));
        } catch (IOException e) {
            throw new IOException(e.getMessage() + " in: " + request.sql(), e);
        }
    }

    private List<WireMessage> exchange(Request request) throws IOException {
        send(request);
        List<WireMessage> messages = client.readUntil("ZG");
        if (!messages.isEmpty() && messages.getLast().type() == 'G') {
            sendInput(request);
            messages.addAll(client.readUntil("Z"));
        }
        if (messages.isEmpty() || messages.getLast().type() != 'Z') {
            throw new EOFException("the connection ended after " + messages);
        }
        return messages;
    }

    /** Runs statements that must succeed. */
    public void require(String sql) throws IOException, SQLException {
        Outcome outcome = run(Request.simple(sql));
        if (outcome.error().isPresent()) {
            throw new AssertionError(outcome.verdict() + " in: " + sql);
        }
    }

    @Override
    public void close() throws IOException {
        client.message('X').send().close();
    }

    private void send(Request request) {
        if (request.protocol() == Protocol.SIMPLE) {
            client.query(request.sql());
            return;
        }
        boolean binary = request.protocol() == Protocol.EXTENDED_BINARY;
        List<Parameter> parameters = request.parameters();
        client.parse(
                "",
                request.sql(),
                parameters.stream().mapToInt(Parameter::typeOid).toArray());
        if (binary) {
            client.describeStatement("");
        }
        client.bind(
                        "",
                        "",
                        parameters.stream().map(Parameter::format).toList(),
                        parameters.stream().map(Parameter::value).toList(),
                        binary ? List.of(WireClient.BINARY) : List.of())
                .describePortal("")
                .execute("")
                .sync();
    }

    private void sendInput(Request request) {
        byte[] input = request.stdin().getBytes(UTF_8);
        for (int at = 0; at < input.length; at += COPY_CHUNK_BYTES) {
            client.copyData(Arrays.copyOfRange(input, at, Math.min(input.length, at + COPY_CHUNK_BYTES)));
        }
        client.copyDone();
        if (request.protocol() != Protocol.SIMPLE) {
            client.sync();
        }
    }

    private Outcome outcome(List<WireMessage> messages) throws SQLException {
        List<String> envelope = new ArrayList<>();
        List<String> asides = new ArrayList<>();
        List<String> rows = new ArrayList<>();
        List<Column> columns = List.of();
        for (WireMessage message : messages) {
            switch (message.type()) {
                case 'T' -> {
                    columns = message.columns();
                    envelope.add(describe(columns));
                }
                case 't' -> envelope.add(describeParameters(message.parameterTypes()));
                case 'D' -> rows.add(row(columns, message.values()));
                case 'd' -> rows.add(message.toString());
                // The protocol lets these come at any point.
                case 'N', 'S', 'A' -> asides.add(message.toString());
                default -> envelope.add(message.toString());
            }
        }
        asides.stream().sorted().forEach(envelope::add);
        Optional<WireMessage> error =
                messages.stream().filter(message -> message.type() == 'E').findFirst();
        return new Outcome(
                envelope, rows, error, (char) messages.getLast().body().get());
    }

    private String describe(List<Column> columns) throws SQLException {
        List<Column> comparable = new ArrayList<>();
        for (Column column : columns) {
            comparable.add(new Column(
                    column.name(), types.comparable(column.typeOid()), column.typeModifier(), column.format()));
        }
        return "Columns " + comparable;
    }

    private String describeParameters(List<Integer> oids) throws SQLException {
        List<Integer> comparable = new ArrayList<>();
        for (int oid : oids) {
            comparable.add(types.comparable(oid));
        }
        return "Parameters " + comparable;
    }

    private String row(List<Column> columns, List<byte[]> values) throws SQLException {
        for (int i = 0; i < Math.min(columns.size(), values.size()); i++) {
            if (values.get(i) != null) {
                types.makeComparable(columns.get(i), values.get(i));
            }
        }
        return values.stream().map(WireMessage::show).collect(Collectors.joining(", ", "(", ")"));
    }
}
