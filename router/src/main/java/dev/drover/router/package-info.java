/** The router as a whole: start one, and let clients reach it over TCP or in memory. */
package dev.drover.router;
