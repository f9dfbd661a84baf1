/** An immutable picture of the database's definitions, as the home shard's catalogs give them. */
package dev.drover.planner.schema;
