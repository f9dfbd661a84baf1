/**
 * Cursors for Spring Data's keyset scrolling, as text that a client can hand back.
 * A keyset page reads one page from each shard, however deep it is.
 */
package dev.drover.spring.paging;
