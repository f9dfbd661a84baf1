/**
 * The cluster of {@code drover dev}: which PostgreSQL it runs, what it keeps in its folder, and the shop that it can
 * load as a demo.
 */
package dev.drover.server.dev;
