package dev.drover.router.catalog;

import dev.drover.planner.schema.Cast;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Operator;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Schema;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/** One reading of the home shard's schema, from which the next is made by reading only what has changed. */
final class Definitions {
    private static final AtomicLong SCHEMA_VERSIONS = new AtomicLong();

    private final Versions versions;
    private final Objects objects;
    private final Placement placement;
    private final Schema schema;

    private record Objects(
            Described<Relation> relations,
            Described<Routine> routines,
            Described<Operator> operators,
            Described<DataType> types,
            Described<Cast> casts) {

        Objects reread(JsonSource home, Versions versions, Set<String> oldNames) {
            return new Objects(
                    relations.reread(home, versions, oldNames),
                    routines.reread(home, versions, oldNames),
                    operators.reread(home, versions, oldNames),
                    types.reread(home, versions, oldNames),
                    casts.reread(home, versions, oldNames));
        }

        Set<String> namesLostSince(Objects earlier) {
            Set<String> names = new HashSet<>(relations.namesLostSince(earlier.relations));
            names.addAll(routines.namesLostSince(earlier.routines));
            names.addAll(operators.namesLostSince(earlier.operators));
            names.addAll(types.namesLostSince(earlier.types));
            return names;
        }
    }

    private Definitions(Versions versions, Objects objects, Placement placement) {
        this.versions = versions;
        this.objects = objects;
        this.placement = placement;
        schema = new Schema(
                SCHEMA_VERSIONS.incrementAndGet(),
                placement.place(objects.relations().all()),
                placement.declare(objects.routines().all()),
                objects.operators().all(),
                objects.types().all(),
                objects.casts().all());
    }

    /** The schema, and so every plan, stays when slots move. */
    private Definitions(Definitions same, Placement placement) {
        versions = same.versions;
        objects = same.objects;
        schema = same.schema;
        this.placement = placement;
    }

    static Definitions builtIn(JsonSource home) {
        return new Definitions(
                Versions.NONE,
                new Objects(
                        Described.RELATIONS.withBuiltIns(home),
                        Described.ROUTINES.withBuiltIns(home),
                        Described.OPERATORS,
                        Described.TYPES.withBuiltIns(home),
                        Described.CASTS),
                Placement.NONE);
    }

    /** This same object if nothing has changed. */
    Definitions reread(JsonSource home, Changes changes) {
        Versions current = versions.reread(home, changes);
        Objects read = objects.reread(home, current, Set.of());
        Set<String> oldNames = read.namesLostSince(objects);
        if (!oldNames.isEmpty()) {
            read = read.reread(home, current, oldNames);
        }
        Placement placed = placement.reread(home, changes);
        if (read.equals(objects) && placed.declaresSameAs(placement)) {
            return placed.equals(placement) ? this : new Definitions(this, placed);
        }
        return new Definitions(current, read, placed);
    }

    /** Whether no relation or type has changed, so that each shard's OIDs are as they were. */
    boolean hasTypesOf(Definitions other) {
        return objects.relations().equals(other.objects.relations())
                && objects.types().equals(other.objects.types());
    }

    Versions versions() {
        return versions;
    }

    Schema schema() {
        return schema;
    }

    Placement placement() {
        return placement;
    }

    /** The relations that someone's lock kept from being read in full. */
    Set<Integer> unreadRelations() {
        return objects.relations().incomplete();
    }

    boolean isComplete() {
        return List.of(objects.relations(), objects.routines(), objects.types()).stream()
                .allMatch(kind -> kind.incomplete().isEmpty());
    }
}
