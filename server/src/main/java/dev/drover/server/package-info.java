/**
 * The {@code drover} program's entry point. The commands are in {@code cli}, and what they run is in the packages
 * beside it.
 */
package dev.drover.server;
