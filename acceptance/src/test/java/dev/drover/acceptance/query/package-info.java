/**
 * Queries over several shards that a case file can't show: TPC-H, row locks and the rights of views.
 */
package dev.drover.acceptance.query;
