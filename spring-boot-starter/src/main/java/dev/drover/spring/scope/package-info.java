/**
 * Puts key scopes around beans' methods, and makes the application's DataSource follow them.
 * The scopes themselves are the JDBC module's.
 */
package dev.drover.spring.scope;
