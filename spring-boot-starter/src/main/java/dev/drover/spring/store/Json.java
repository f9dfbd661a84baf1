package dev.drover.spring.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.cfg.JsonNodeFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;

/** Values as the application's mapper writes them, and digests that are the same in every JVM. */
public final class Json {
    private static final int MAX_CHARS = 16 << 20;

    private final JsonMapper mapper;
    private final JsonMapper canonical;

    Json(JsonMapper mapper) {
        this.mapper = mapper;
        this.canonical = mapper.rebuild()
                .disable(SerializationFeature.INDENT_OUTPUT)
                .enable(JsonNodeFeature.WRITE_PROPERTIES_SORTED)
                .addModule(new SimpleModule("drover-sorted-sets").addSerializer(new SortedSets()))
                .build();
    }

    public JsonMapper mapper() {
        return mapper;
    }

    public String write(@Nullable Object value) {
        String text = mapper.writeValueAsString(value);
        if (text.length() > MAX_CHARS) {
            throw new IllegalArgumentException(
                    "a stored value may have " + MAX_CHARS + " characters of JSON, and this has " + text.length());
        }
        return text;
    }

    public byte[] digest(@Nullable Object value) {
        try {
            return MessageDigest.getInstance("SHA-256")
                    .digest(canonicalText(value).getBytes(UTF_8));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    private String canonicalText(@Nullable Object value) {
        return canonical.writeValueAsString(canonical.valueToTree(value));
    }

    /** Set.of iterates in another order after each restart, which would make a retry look like another command. */
    private final class SortedSets extends ValueSerializer<Set<?>> {
        @Override
        public Class<?> handledType() {
            return Set.class;
        }

        @Override
        public void serialize(Set<?> set, JsonGenerator out, SerializationContext context) {
            out.writeStartArray();
            set.stream().map(Json.this::canonicalText).sorted().forEach(out::writeString);
            out.writeEndArray();
        }
    }
}
