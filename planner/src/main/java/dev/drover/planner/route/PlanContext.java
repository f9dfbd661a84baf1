package dev.drover.planner.route;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.schema.Schema;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Everything besides a statement's shape that its plan depends on. A session keeps one until a part changes. */
public final class PlanContext {
    private final Parts parts;
    private final int hash;
    private final Names names;

    private record Parts(
            Schema schema,
            String role,
            List<String> searchPath,
            Set<String> temporaryRelations,
            @Nullable Keyspace scope,
            boolean scopeApplied,
            List<Integer> parameterTypes) {}

    /**
     * For a statement whose parameters have no declared types.
     *
     * @param role the current role
     * @param searchPath with "$user" replaced, and without schemas on which the role lacks USAGE: what
     *     {@code current_schemas(false)} gives. It names pg_temp, if at all, by any name that starts so
     * @param temporaryRelations the names of the session's temporary tables, views and sequences
     * @param scope the keyspace of the key scope, if the session is in one
     */
    public PlanContext(
            Schema schema,
            String role,
            List<String> searchPath,
            Set<String> temporaryRelations,
            @Nullable Keyspace scope) {
        this(new Parts(schema, role, List.copyOf(searchPath), Set.copyOf(temporaryRelations), scope, false, List.of()));
    }

    private PlanContext(Parts parts) {
        this.parts = parts;
        hash = parts.hashCode();
        names = new Names(parts.schema, parts.searchPath, parts.temporaryRelations);
    }

    /** For a statement whose parameters have these types; 0, or a list that ends early, leaves one to PostgreSQL. */
    public PlanContext withParameterTypes(int... oids) {
        return with(parts.scopeApplied, Arrays.stream(oids).boxed().toList());
    }

    /** For planning the text that {@link Plan#scoped()} gave, which needs no second filter. */
    public PlanContext withScopeApplied() {
        return with(true, parts.parameterTypes);
    }

    private PlanContext with(boolean scopeApplied, List<Integer> types) {
        Parts changed = new Parts(
                parts.schema, parts.role, parts.searchPath, parts.temporaryRelations, parts.scope, scopeApplied, types);
        return changed.equals(parts) ? this : new PlanContext(changed);
    }

    public Schema schema() {
        return parts.schema;
    }

    public String role() {
        return parts.role;
    }

    public List<String> searchPath() {
        return parts.searchPath;
    }

    public Names names() {
        return names;
    }

    public @Nullable Keyspace scope() {
        return parts.scope;
    }

    boolean isScopeApplied() {
        return parts.scopeApplied;
    }

    /** The type of {@code $number}, or {@link Oids#UNSPECIFIED}. */
    public int parameterType(int number) {
        int oid = number >= 1 && number <= parts.parameterTypes.size() ? parts.parameterTypes.get(number - 1) : 0;
        return oid == Oids.UNKNOWN ? Oids.UNSPECIFIED : oid;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return this == other
                || (other instanceof PlanContext context && hash == context.hash && parts.equals(context.parts));
    }

    @Override
    public int hashCode() {
        return hash;
    }
}
