/** The program's log: one line on standard error for each event, as text or as JSON. */
package dev.drover.server.log;
