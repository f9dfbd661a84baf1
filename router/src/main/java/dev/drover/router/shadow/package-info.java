/** Replays finished transactions on a second cluster, on a thread of its own, and compares the answers. */
package dev.drover.router.shadow;
