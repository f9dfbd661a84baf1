/**
 * Backups of one cut of the cluster with pg_dump, restores of all shards or of one, restore points, and the copies from
 * which a lost catalog is rebuilt.
 */
package dev.drover.operations.backup;
