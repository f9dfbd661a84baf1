/** What a router tells those who watch it. It knows no library for metrics or traces, so in-process use needs none. */
package dev.drover.router.observe;
