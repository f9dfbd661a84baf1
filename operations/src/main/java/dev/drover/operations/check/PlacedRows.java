package dev.drover.operations.check;

import dev.drover.operations.Member;
import dev.drover.operations.rows.Comparer;
import dev.drover.operations.rows.Cut;
import dev.drover.operations.rows.Rows;
import dev.drover.router.catalog.AdminSession;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Whether one table is guarded, and each shard holds the rows of it that it should.
 *
 * @param kind distributed, reference or local
 */
record PlacedRows(String name, String kind, @Nullable Integer keyspaceId, String columns) implements Subject {
    static final String ALL = "SELECT drover.checked_tables()";
    static final String GUARD = "guard";
    static final String COPY = "reference copy";

    private static final String ONE_GROUP = "0::int";

    @Override
    public List<String> tables() {
        return List.of(name);
    }

    @Override
    public List<Problem> inspect(Cut cut) {
        List<Problem> problems = new ArrayList<>();
        Rows whole = new Rows(name, columns, "true", ONE_GROUP, false);
        boolean copied = kind.equals("reference");
        Map<Integer, Comparer.Sum> original = copied ? Comparer.sums(cut.home(), whole) : Map.of();
        for (Member member : cut.members()) {
            AdminSession shard = cut.on(member);
            if (!shard.isTrue(
                    "to_regclass(?) IS NOT NULL AND drover.copied_columns(to_regclass(?)) = ?", name, name, columns)) {
                problems.add(Problem.of(
                        "schema",
                        member.name(),
                        name,
                        null,
                        "The table is missing, or has other columns than on the home shard.",
                        "\"drover schema check\" shows the differences."));
                continue;
            }
            if (!shard.isTrue("drover.is_guarded(?::regclass, ?, ?::int)", name, kind, keyspaceId)) {
                problems.add(Problem.of(
                        GUARD,
                        member.name(),
                        name,
                        null,
                        "Drover's triggers are missing or disabled, so the shard accepts rows that it shouldn't.",
                        Problem.REPAIR));
            }
            if (keyspaceId != null) {
                unowned(cut, member, keyspaceId).ifPresent(problems::add);
            } else if (member.id() != 0 && copied) {
                Comparer.difference(whole, original, Comparer.sums(shard, whole))
                        .map(found -> unequalCopy(member, found))
                        .ifPresent(problems::add);
            } else if (member.id() != 0) {
                misplaced(cut, member, "true").ifPresent(problems::add);
            }
        }
        return problems;
    }

    /** Without its guard, a table has no known key. */
    private Optional<Problem> unowned(Cut cut, Member member, int keyspace) {
        return cut
                .on(member)
                .column(
                        "SELECT drover.rows_under(relation, ?::jsonb, ?::int4multirange + drover.slots_on_the_move(keyspace_id))"
                                + " FROM drover.guarded_table WHERE relation = ?::regclass AND keyspace_id = ?",
                        Owners.mapping(cut, keyspace),
                        Owners.slotsOf(cut, keyspace, member),
                        name,
                        keyspace)
                .stream()
                .findFirst()
                .flatMap(held -> misplaced(cut, member, held + " IS NOT TRUE"));
    }

    private Optional<Problem> misplaced(Cut cut, Member member, String condition) {
        return Comparer.sums(cut.on(member), new Rows(name, "", condition, ONE_GROUP, false)).values().stream()
                .findFirst()
                .map(sum -> Problem.of(
                        "misplaced rows",
                        member.name(),
                        name,
                        sum.count(),
                        "The shard holds rows that it doesn't own: SELECT * FROM ONLY " + name + " WHERE " + condition,
                        "Save them, and delete them there under session_replication_role = replica. Then insert through"
                                + " a router those that their owner lacks."));
    }

    private Problem unequalCopy(Member member, Comparer.Difference found) {
        return Problem.of(
                COPY,
                member.name(),
                name,
                found.rightCount(),
                found.leftCount() == found.rightCount()
                        ? "Its copy has as many rows as the home shard's, but other values."
                        : "Its copy has %d rows, and the home shard's %d."
                                .formatted(found.rightCount(), found.leftCount()),
                Problem.REPAIR + " It copies the home shard's rows.");
    }
}
