/**
 * The router inside an application that has only its own login, and key scopes from Java.
 * Tests of scopes run over both kinds of URL.
 */
package dev.drover.acceptance.jdbc;
