/**
 * The narrow interface through which plans reach shards. Everything but {@code BlockingExecution} is called, and
 * completes its futures, on the client's event loop.
 */
package dev.drover.router.exec;
