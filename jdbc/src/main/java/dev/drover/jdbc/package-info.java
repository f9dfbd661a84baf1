/**
 * The router inside a Java application, as a JDBC driver and a data source, and key scopes over either kind of URL.
 * Connections are pgjdbc's own; nothing here routes a statement.
 */
package dev.drover.jdbc;
