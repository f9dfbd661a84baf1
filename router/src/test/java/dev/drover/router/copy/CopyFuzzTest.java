package dev.drover.router.copy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.schema.Column;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Utility;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * COPY data is dealt alike however it is cut into messages, and no byte of a row is lost or changed. An input's first
 * three bytes pick the options, the key's type and its place.
 */
class CopyFuzzTest {
    private static final int CHOICES = 3;
    private static final int FIELDS = 2;
    private static final List<CopyOptions> OPTIONS = Stream.of(
                    "FORMAT text",
                    "FORMAT csv",
                    "FORMAT binary",
                    "HEADER, DELIMITER '|', NULL '', DEFAULT 'D'",
                    "FORMAT csv, HEADER, ESCAPE '\\', NULL 'N', FORCE_NULL (k)",
                    "FORMAT csv, DEFAULT 'D', FORCE_NOT_NULL (k), ENCODING 'BIG5'",
                    "ENCODING 'SJIS'")
            .map(options -> (Utility.Copy) Parser.parse(Source.of("COPY t FROM STDIN (" + options + ")")))
            .map(copy -> new CopyOptions(copy.options(), UTF_8))
            .toList();
    private static final List<Column> KEYS = List.of(
            column(Oids.INT8, "bigint", -1),
            column(Oids.TEXT, "text", -1),
            column(Oids.VARCHAR, "character varying(3)", 7),
            column(Oids.UUID, "uuid", -1));
    private static final String BINARY_HEADER = "PGCOPY\n\377\r\n\0" + "\0".repeat(8);

    private static Column column(int type, String sql, int typmod) {
        return new Column("k", type, sql, typmod, null, null, Column.Generation.NONE, false);
    }

    static Stream<byte[]> seeds() {
        return Stream.of(
                        "\0\0\0" + "1\ta\\\nb\n\\N\tc\n0x1F\t\\t\n\\.\n",
                        "\1\1\1" + "a,\"b\"\"\r\n\"\r\n,\r\n\\.\r\n",
                        "\2\0\0" + BINARY_HEADER + "\0\2\0\0\0\10" + "12345678" + "\377".repeat(6),
                        "\3\2\2" + "v\rD|\\x41\\101\r",
                        "\4\3\3" + "k,v\n\"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11\",\"\\\"\"\n\"N\",1\n",
                        "\5\1\4" + "1,D\n\244,,\244\"\n",
                        "\6\1\0" + "\225\\\t\261\n")
                .map(seed -> seed.getBytes(ISO_8859_1));
    }

    @MethodSource("seeds")
    @FuzzTest
    void fuzz(byte[] input) {
        if (input.length <= CHOICES) {
            return;
        }
        CopyOptions options = OPTIONS.get(Math.floorMod(input[0], OPTIONS.size()));
        int place = Math.floorMod(input[2], 2 * (FIELDS + 1));
        KeyField key =
                new KeyField(KEYS.get(Math.floorMod(input[1], KEYS.size())), (place + 1) % (FIELDS + 1) - 1, options);
        int version = place > FIELDS ? 15 : 18;
        byte[] data = Arrays.copyOfRange(input, CHOICES, input.length);

        Dealt whole = new Dealt(options, key, version, data, data.length);
        Dealt inPieces = new Dealt(options, key, version, data, 1 + data.length % 7);

        assertThat(inPieces.keys).isEqualTo(whole.keys);
        assertThat(inPieces.error).isEqualTo(whole.error);
        // Malformed binary data is passed on with as much as has arrived, for a shard to reject.
        assertThat(options.isBinary() ? whole.text.substring(0, inPieces.text.length()) : whole.text)
                .isEqualTo(inPieces.text);
        if (!key.isOmitted() && options.defaultMarker() == null) {
            String sent = unquoteMarkers(options, new String(data, ISO_8859_1));
            String dealt = unquoteMarkers(options, whole.text);
            assertThat(sent).startsWith(dealt);
            String rest = sent.substring(dealt.length());
            // PostgreSQL takes binary data that ends within a row's count of fields as complete.
            boolean isEnd = rest.isEmpty()
                    || (options.isBinary() ? rest.length() == 1 || rest.equals("\377\377") : rest.startsWith("\\."));
            assertThat(isEnd || !whole.error.isEmpty()).as("dropped: %s", rest).isTrue();
        }
    }

    /** A CSV row that an older shard would take for the end marker is sent in quotes. */
    private static String unquoteMarkers(CopyOptions options, String data) {
        return data.replaceAll(options.isCsv() ? "\"*\\\\+\\.\"*" : "\\\\+\\.", "\\\\.");
    }

    private static final class Dealt implements CopySplitter.Recipients {
        final List<Key> keys = new ArrayList<>();
        final String text;
        String error = "";

        private final ByteBuf rows = Unpooled.buffer();
        private final CopySplitter splitter;

        Dealt(CopyOptions options, KeyField key, int version, byte[] data, int messageBytes) {
            splitter = CopySplitter.of(options, List.of(key), FIELDS, version);
            try {
                for (int at = 0; at < data.length; at += messageBytes) {
                    splitter.add(Unpooled.wrappedBuffer(data, at, Math.min(messageBytes, data.length - at)));
                    deal();
                }
                splitter.end();
                deal();
            } catch (SqlError e) {
                error = e.getMessage() + " in line " + splitter.currentLine();
            }
            text = new String(splitter.header(), ISO_8859_1) + rows.toString(ISO_8859_1);
        }

        private void deal() {
            for (CopySplitter.Questions asked = splitter.deal(this); asked != null; asked = splitter.deal(this)) {
                splitter.answer(
                        asked.field(),
                        asked.spellings().stream()
                                .map(spelling -> Key.of(Arrays.hashCode(spelling)))
                                .toList(),
                        Collections.nCopies(
                                asked.defaults(), new RowReader.Filling(asked.field(), Key.of(7), new byte[] {'7'})));
            }
        }

        @Override
        public int recipient(Key key, Key bucket) {
            keys.add(key);
            return 0;
        }

        @Override
        public ByteBuf buffer(int recipient) {
            return rows;
        }

        @Override
        public boolean isFresh(int recipient) {
            return !rows.isReadable();
        }
    }
}
