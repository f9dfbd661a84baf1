/**
 * COPY over several shards: rows coming in are cut apart and sent on by key, as they were written. Rows going out are
 * joined into one stream.
 */
package dev.drover.router.copy;
