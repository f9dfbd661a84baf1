/**
 * The monthly report, read from all shards or from a projection.
 * The outbox feeds the projection, and can rebuild it.
 */
package dev.drover.shop.report;
