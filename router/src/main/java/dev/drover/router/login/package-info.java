/**
 * How connections begin, on both sides of the router: addresses, TLS, start-up messages and SCRAM.
 * A channel leaves this package logged in, with none of this package's handlers but TLS.
 */
package dev.drover.router.login;
