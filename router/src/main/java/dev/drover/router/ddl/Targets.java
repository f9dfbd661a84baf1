package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.JsonSource;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The relations that a statement names, as the home shard finds them.
 *
 * @param temporaryObjects how many the session has
 */
record Targets(long temporaryObjects, List<Target> relations) {
    record Target(int oid, boolean temporary, boolean owned) {}

    /** @param names as SQL */
    static Targets find(Shards shards, List<String> names) {
        String array = names.stream()
                .map(JsonSource::text)
                .collect(Collectors.joining(", ", "ARRAY[", "]::pg_catalog.text[]"));
        return shards.atHome().read("drover.describe_targets(" + array + ")", Targets.class);
    }

    List<Integer> lastingAndOwned() {
        return relations.stream()
                .filter(target -> target.owned() && !target.temporary())
                .map(Target::oid)
                .toList();
    }

    boolean areTemporary(DdlText statement) {
        long temporary = relations.stream().filter(Target::temporary).count();
        if (statement.saysTemporary() || temporary == 0 || statement.makesItsTarget()) {
            return statement.saysTemporary();
        } else if (temporary < relations.size()) {
            throw SqlError.refusal(
                    "change temporary and ordinary relations in one statement",
                    "Only the home shard has the temporary ones.",
                    "Use one statement for each kind.");
        }
        return true;
    }
}
