/** Keys with slots of their own, split keys and range keyspaces. */
package dev.drover.acceptance.placement;
