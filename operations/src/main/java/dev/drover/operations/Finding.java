package dev.drover.operations;

/**
 * Something to change on a server.
 *
 * @param required false if Drover runs without the change, and only moving data needs it
 * @param fix the SQL or the step that mends it
 * @param restart whether PostgreSQL must restart afterwards
 */
public record Finding(boolean required, String problem, String fix, boolean restart) {
    @Override
    public String toString() {
        return problem + "\n    " + fix + (restart ? "  -- then restart PostgreSQL" : "");
    }
}
