/**
 * The settings file of {@code drover serve}: its syntax, its names, and what each value may be. A mistake is reported
 * with its line.
 */
package dev.drover.server.config;
