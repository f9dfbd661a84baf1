/** Installs schema {@code drover}, reads the cluster's state from it, and keeps every router at the same epoch. */
package dev.drover.router.catalog;
