/**
 * Logins on both sides of the router, with real drivers and a real server.
 * A bare relay stands between the two sides, so that nothing but the login is under test.
 */
package dev.drover.acceptance.login;
