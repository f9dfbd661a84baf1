package dev.drover.router.copy;

import dev.drover.planner.sql.Utility.Option;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What a COPY's options mean for the shape of its data. A shard has accepted them, so they are taken to be valid. */
record CopyOptions(List<Option> all, Charset clientCharset) {
    boolean isBinary() {
        return text("format", "text").equals("binary");
    }

    boolean isCsv() {
        return text("format", "text").equals("csv");
    }

    boolean hasHeader() {
        Option header = Option.find(all, "header");
        return header != null && (header.isOn() || is("header", "match"));
    }

    byte delimiter() {
        return character("delimiter", isCsv() ? ',' : '\t');
    }

    byte quote() {
        return character("quote", '"');
    }

    byte escape() {
        return character("escape", (char) quote());
    }

    byte[] nullMarker() {
        return encoding().encode(text("null", isCsv() ? "" : "\\N"));
    }

    byte @Nullable [] defaultMarker() {
        return Option.find(all, "default") == null ? null : encoding().encode(text("default", ""));
    }

    /** Binary data is in the client's encoding, whatever the option says. */
    CopyEncoding encoding() {
        String name = text("encoding", "");
        return isBinary() || name.isEmpty() ? CopyEncoding.ofClient(clientCharset) : CopyEncoding.named(name);
    }

    /** Whether an option such as FORCE_NULL applies to the column. */
    boolean forces(String name, String column) {
        Option option = Option.find(all, name);
        return option != null
                && (option.values().contains(column) || option.values().equals(List.of("*")));
    }

    boolean is(String name, String word) {
        return text(name, "").toLowerCase(Locale.ROOT).equals(word);
    }

    String text(String name, String otherwise) {
        Option option = Option.find(all, name);
        String value = option == null ? null : option.value();
        return value == null ? otherwise : value;
    }

    private byte character(String name, char otherwise) {
        return (byte) text(name, String.valueOf(otherwise)).charAt(0);
    }
}
