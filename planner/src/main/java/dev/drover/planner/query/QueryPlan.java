package dev.drover.planner.query;

/** How to answer a SELECT over several shards. The statement must be valid: PostgreSQL words its mistakes. */
public record QueryPlan(Step root) {}
