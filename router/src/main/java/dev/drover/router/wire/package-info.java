/** PostgreSQL's wire protocol as bytes: framing, reading and writing messages. What they mean is decided elsewhere. */
package dev.drover.router.wire;
