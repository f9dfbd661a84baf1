/**
 * Customers, whose ids are the shard key of most tables.
 * An email is unique over all shards.
 */
package dev.drover.shop.customer;
