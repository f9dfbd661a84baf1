package dev.drover.planner.route;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.schema.Family;
import dev.drover.planner.schema.Schema;
import org.jspecify.annotations.Nullable;

/** Finds the {@link Family} of a statement's columns. */
public final class Kinship {
    private Kinship() {}

    static @Nullable Family of(Schema schema, Binding column) {
        return column instanceof Binding.Field field && field.range().origin() instanceof Range.Stored stored
                ? Family.of(
                        schema, stored.relation(), stored.relation().columns().get(field.index()))
                : null;
    }

    /** Whether two rows that are equal in these columns have equal shard keys. Both are then columns of tables. */
    public static boolean tiesKeys(Schema schema, Binding one, Binding other) {
        Family family = of(schema, one);
        return family != null && family.equals(of(schema, other));
    }

    /** The shard key of the distributed table that has the column. */
    public static Binding keyBeside(Binding column) {
        Range table = ((Binding.Field) column).range();
        return new Binding.Field(
                table, ((Range.Stored) table.origin()).relation().keyIndex());
    }
}
