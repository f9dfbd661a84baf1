package dev.drover.router.exec;

import dev.drover.router.wire.Column;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's answer to Describe, in the home shard's OIDs. {@code columns} is null if no rows are returned. */
public record Description(int[] parameterTypes, @Nullable List<Column> columns) {}
