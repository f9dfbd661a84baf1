/** Tests of the guard, the gate and routing while slots are in transit, with moves that are taken step by step. */
@NullMarked
package dev.drover.acceptance.ownership;

import org.jspecify.annotations.NullMarked;
