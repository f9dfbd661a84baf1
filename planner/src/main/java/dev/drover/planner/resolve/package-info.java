/** What the names in a statement mean: tables, views, CTEs, columns and functions, by PostgreSQL's rules. */
package dev.drover.planner.resolve;
