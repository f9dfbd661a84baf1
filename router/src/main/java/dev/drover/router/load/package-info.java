/**
 * Load by shard, slot and key: counting it on the event loops, reporting it to the catalog, and holding back the keys
 * that ask for more than their share.
 */
package dev.drover.router.load;
