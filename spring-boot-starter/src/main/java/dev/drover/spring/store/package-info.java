/**
 * What the patterns share: the application's connections, transactions and JSON, and background threads.
 * Applications don't call it.
 */
package dev.drover.spring.store;
