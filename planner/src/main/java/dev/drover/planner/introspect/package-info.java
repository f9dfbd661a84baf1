/** Rewrites clients' queries on PostgreSQL's catalogs, so that tools and pg_dump see the schema as its owner wrote it. */
package dev.drover.planner.introspect;
