/**
 * The commands: each reads its options, calls SQL or starts a process's parts, and prints the result as text or JSON.
 * A user's mistake ends in a message and an exit status, never a stack trace.
 */
package dev.drover.server.cli;
