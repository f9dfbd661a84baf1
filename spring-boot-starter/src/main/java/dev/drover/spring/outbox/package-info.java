/**
 * The transactional outbox, and the relay that hands its events to the application.
 * Order and leases are rows beside the key's own, so they move with it.
 */
package dev.drover.spring.outbox;
