/** The web console: its files, and calls that each run SQL through the router as the role that has signed in. */
package dev.drover.server.console;
