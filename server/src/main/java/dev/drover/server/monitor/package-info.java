/** The probes and the metrics on the HTTP port. Micrometer is loaded by the first scrape, and not at start-up. */
package dev.drover.server.monitor;
