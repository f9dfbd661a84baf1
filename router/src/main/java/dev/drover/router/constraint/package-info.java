/** Global indexes at run time: carrying their entries between shards. The shards' side is in this package's SQL. */
@NullMarked
package dev.drover.router.constraint;

import org.jspecify.annotations.NullMarked;
