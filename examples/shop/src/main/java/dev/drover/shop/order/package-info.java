/**
 * Purchases, order lists and refunds.
 * An order is on its customer's shard, and its stock usually on another.
 */
package dev.drover.shop.order;
