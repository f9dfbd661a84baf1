package dev.drover.server.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.OffsetDateTime;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.slf4j.event.KeyValuePair;
import org.slf4j.event.Level;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class LogFormatTest {
    @Property(tries = 200, seed = "8")
    void anyTextStaysInItsLineAndItsField(@ForAll String any) {
        String text = any + "\r\n\"";
        LogFormat.Event event = new LogFormat.Event(
                OffsetDateTime.parse("2026-03-02T09:14:07Z"),
                Level.WARN,
                "Router",
                text,
                List.of(new KeyValuePair("slot", 7), new KeyValuePair("role", text)),
                null);

        assertThat(LogFormat.TEXT.line(event))
                .startsWith("2026-03-02T09:14:07.000Z WARN Router - ")
                .contains(" slot=7 role=\"")
                .doesNotContainPattern("\\p{Cc}");
        String json = LogFormat.JSON.line(event);
        JsonNode object = JsonMapper.shared().readTree(json);
        assertThat(json).hasLineCount(1);
        assertThat(object.get("message").asString()).isEqualTo(text);
        assertThat(object.get("role").asString()).isEqualTo(text);
        assertThat(object.get("slot").isNumber()).isTrue();
    }
}
