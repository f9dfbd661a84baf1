package dev.drover.planner.sql;

/** Turns names and values into SQL. */
public final class Quote {
    private Quote() {}

    /** The name, in double quotes unless it is safe without them. */
    public static String identifier(String name) {
        boolean plain = !name.isEmpty() && !Scanner.isDigit(name.charAt(0)) && !Keywords.isRestricted(name);
        for (int i = 0; plain && i < name.length(); i++) {
            char c = name.charAt(i);
            plain = (c >= 'a' && c <= 'z') || c == '_' || Scanner.isDigit(c);
        }
        return plain ? name : '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String qualified(String schema, String name) {
        return identifier(schema) + '.' + identifier(name);
    }

    /** A string constant that means the same whatever standard_conforming_strings is. */
    public static String literal(String value) {
        String quoted = '\'' + value.replace("'", "''") + '\'';
        return value.indexOf('\\') < 0 ? quoted : " E" + quoted.replace("\\", "\\\\");
    }
}
