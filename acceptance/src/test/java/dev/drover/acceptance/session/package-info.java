/** Whether a client can tell a pooled connection through the router from one of its own to PostgreSQL. */
package dev.drover.acceptance.session;
