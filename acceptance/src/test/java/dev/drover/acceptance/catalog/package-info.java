/** The catalog, epochs, DDL and the guard. */
package dev.drover.acceptance.catalog;
