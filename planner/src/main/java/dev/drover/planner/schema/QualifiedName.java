package dev.drover.planner.schema;

/** The name of an object in a schema, as the catalogs hold it: neither quoted nor folded. */
public record QualifiedName(String schema, String name) {
    /** Both parts, quoted. */
    public String sql() {
        return quote(schema) + "." + quote(name);
    }

    /** An identifier in double quotes. */
    public static String quote(String identifier) {
        return '"' + identifier.replace("\"", "\"\"") + '"';
    }

    /** The name as messages show it. */
    @Override
    public String toString() {
        return schema.equals("public") ? name : schema + "." + name;
    }
}
