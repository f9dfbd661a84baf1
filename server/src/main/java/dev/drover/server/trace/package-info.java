/** Statements as OpenTelemetry spans and as log lines. Neither holds a key, a value or SQL. */
package dev.drover.server.trace;
