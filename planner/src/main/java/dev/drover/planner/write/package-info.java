/**
 * Plans for writes and COPY that span shards. A hard write is planned as simpler statements, which are planned in turn.
 * The statement must be valid: PostgreSQL has described it.
 */
package dev.drover.planner.write;
