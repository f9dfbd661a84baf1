package dev.drover.benchmarks;

/** What is measured, in the order of the report's columns. */
enum Target {
    POSTGRES("PostgreSQL"),
    PGBOUNCER("PgBouncer"),
    FDW("postgres_fdw"),
    DROVER("Drover");

    private final String title;

    Target(String title) {
        this.title = title;
    }

    @Override
    public String toString() {
        return title;
    }
}
