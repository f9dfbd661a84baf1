package dev.drover.planner.placement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class KeyReaderTest {
    private static final KeyReader INTEGERS = KeyReader.comparing(KeyType.INTEGER);
    private static final KeyReader UUIDS = KeyReader.comparing(KeyType.UUID);
    private static final KeyReader TEXTS = KeyReader.comparing(KeyType.TEXT);

    @Test
    void slotsAreThoseThatPostgresComputes() throws IOException {
        Map<String, KeyReader> readers = Map.of("bigint", INTEGERS, "uuid", UUIDS, "text", TEXTS);
        List<String> lines = Files.readAllLines(Path.of("src/test/resources/slot-vectors.csv"));
        assertThat(lines).hasSizeGreaterThan(30);
        for (String line : lines.subList(1, lines.size())) {
            String[] fields = line.replace("\"", "").split(",", -1);
            assertThat(readers.get(fields[0]).ofString(fields[1]).hash())
                    .as(line)
                    .isEqualTo(Integer.parseInt(fields[3]));
        }
    }

    @Property(seed = "1")
    void everyFormOfAnIntegerHasOneSlot(@ForAll long key) {
        byte[] wide = ByteBuffer.allocate(8).putLong(key).array();
        assertThat(INTEGERS.ofString(" " + key + " ")).isEqualTo(Key.of(key));
        assertThat(INTEGERS.ofBinaryFormat(wide, 0, 8, UTF_8)).isEqualTo(Key.of(key));
        assertThat(INTEGERS.ofBinaryFormat(wide, 4, 4, UTF_8)).isEqualTo(Key.of(key << 32 >> 32));
        assertThat(INTEGERS.ofBinaryFormat(wide, 6, 2, UTF_8)).isEqualTo(Key.of((short) key));
    }

    @Test
    void oddIntegersAreLeftToPostgres() {
        assertThat(List.of("", "-", "0x10", "1_000", "1.0", "1e3", "9223372036854775808", "-9223372036854775809"))
                .allMatch(spelling -> INTEGERS.ofString(spelling).equals(Key.UNSURE));
    }

    @Test
    void uuidSpellingsAgree() {
        assertThat(UUIDS.ofString("{0193F1C27a4e7b3d9c551e2f3a4b-5c6d}").hash()).isEqualTo(3115);
        assertThat(UUIDS.ofString("0193f1c2-7a4e-7b3d-9c55-1e2f3a4b5c6d-")).isEqualTo(Key.UNSURE);
    }

    @Test
    void textIsHashedAsItIsStored() {
        assertThat(new KeyReader(KeyType.TEXT, 3).ofString("Zoë   ").hash()).isEqualTo(2344);
        assertThat(TEXTS.ofTextFormat("Zoë".getBytes(ISO_8859_1), 0, 3, ISO_8859_1)
                        .hash())
                .isEqualTo(2344);
        assertThat(TEXTS.ofString("李", Charset.forName("Shift_JIS"))).isEqualTo(Key.UNSURE);
    }
}
