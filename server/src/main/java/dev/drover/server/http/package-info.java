/** The HTTP port of a dev or serve process, on which the console, the probes and the metrics are offered. */
package dev.drover.server.http;
