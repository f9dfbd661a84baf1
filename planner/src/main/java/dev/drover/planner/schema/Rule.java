package dev.drover.planner.schema;

/**
 * A rewrite rule other than a view's own.
 *
 * @param definition from pg_get_ruledef
 */
public record Rule(String name, Operation operation, String definition) {}
