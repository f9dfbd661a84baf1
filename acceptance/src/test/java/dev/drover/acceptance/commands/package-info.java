/**
 * The {@code drover} commands as a user runs them: each in a process of its own, judged by its output, its exit status
 * and what it leaves behind.
 */
package dev.drover.acceptance.commands;
