package dev.drover.planner.sql;

/**
 * Any other statement, known by its first words alone; PostgreSQL checks the rest.
 *
 * @param verb in lower case: create, alter, drop, grant, vacuum, analyze, comment, security label, ...
 * @param objectKind in lower case, without modifiers such as UNIQUE: table, index, materialized view, role (also for
 *     USER and GROUP, and for GRANT of a role), system, ...; empty if the statement names none
 * @param temporary whether it creates something with TEMP or in pg_temp
 * @param outsideTransaction whether PostgreSQL refuses it in a transaction block, as far as its words show; DROP
 *     SUBSCRIPTION is taken to have a slot
 */
public record Ddl(
        Span span, String verb, String objectKind, boolean temporary, boolean concurrently, boolean outsideTransaction)
        implements Statement {}
