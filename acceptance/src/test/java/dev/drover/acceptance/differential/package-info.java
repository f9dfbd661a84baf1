/**
 * Runs statements on Drover and on one plain PostgreSQL, and compares all that a client sees. The statements come from
 * the case files among this package's resources.
 */
package dev.drover.acceptance.differential;
