package dev.drover.planner;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An error or notice as a client sees it: the fields of PostgreSQL's ErrorResponse, by their one-letter codes. */
public final class SqlError extends RuntimeException {
    public static final char SEVERITY = 'S';
    public static final char SEVERITY_UNTRANSLATED = 'V';
    public static final char CODE = 'C';
    public static final char MESSAGE = 'M';
    public static final char DETAIL = 'D';
    public static final char HINT = 'H';
    public static final char POSITION = 'P';
    public static final char CONTEXT = 'W';
    public static final char ROUTINE = 'R';

    private static final long serialVersionUID = 1;

    private final transient Map<Character, String> fields;

    public SqlError(Map<Character, String> fields) {
        // These are answers to clients, not faults in Drover, so a stack trace would only cost time.
        super(fields.get(MESSAGE), null, false, false);
        this.fields = Collections.unmodifiableMap(new LinkedHashMap<>(fields));
    }

    public static SqlError of(SqlState state, String message) {
        Map<Character, String> fields = new LinkedHashMap<>();
        fields.put(SEVERITY, "ERROR");
        fields.put(SEVERITY_UNTRANSLATED, "ERROR");
        fields.put(CODE, state.code());
        fields.put(MESSAGE, message);
        return new SqlError(fields);
    }

    /** The one form of refusal: "Drover can't {@code what}", why that is, and what would work. */
    public static SqlError refusal(String what, String reason, String wayOut) {
        return of(SqlState.FEATURE_NOT_SUPPORTED, "Drover can't " + what)
                .with(DETAIL, reason)
                .with(HINT, wayOut);
    }

    /** A copy with one field set, or left out if the value is null. */
    public SqlError with(char field, @Nullable String value) {
        Map<Character, String> changed = new LinkedHashMap<>(fields);
        if (value == null) {
            changed.remove(field);
        } else {
            changed.put(field, value);
        }
        return new SqlError(changed);
    }

    /** A copy with another severity, such as FATAL, WARNING or NOTICE. */
    public SqlError withSeverity(String severity) {
        return with(SEVERITY, severity).with(SEVERITY_UNTRANSLATED, severity);
    }

    public Map<Character, String> fields() {
        return fields;
    }

    public String code() {
        return fields.getOrDefault(CODE, SqlState.INTERNAL_ERROR.code());
    }

    public boolean is(SqlState state) {
        return state.code().equals(code());
    }

    /** Whether the connection ends with this error. */
    public boolean isFatal() {
        String severity = fields.get(SEVERITY_UNTRANSLATED);
        return "FATAL".equals(severity) || "PANIC".equals(severity);
    }

    @Override
    public String getMessage() {
        return fields.getOrDefault(MESSAGE, "");
    }
}
