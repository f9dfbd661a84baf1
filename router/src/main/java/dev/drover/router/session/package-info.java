/**
 * A client's connection after login: its messages, settings, transaction and statements. Only its event loop touches
 * it.
 */
package dev.drover.router.session;
