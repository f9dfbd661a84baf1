package dev.drover.planner.write;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.CodeUse;
import dev.drover.planner.route.CodeUses;
import dev.drover.planner.route.KeyFilter;
import dev.drover.planner.route.Pruning;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Template;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a router must know to run a change of key where the row is, and carry the row to its new shard afterwards.
 *
 * @param keyspace null unless the statement may change a key
 * @param acrossKeys whether it is an {@link Upsert}, which must first find the shard of the row
 * @param readsBesideRow whether its view, its RETURNING or a cascade would look for rows of the new key on the old shard
 * @param neverInserts whether each row that its shard sees inserted has really changed partitions
 * @param watchesOldKeys whether a row must not be carried to a key that another gives up; see {@link KeyCascades}
 * @param notes null unless it notes its {@link WrittenRows}
 */
public record Carrying(
        @Nullable Keyspace keyspace,
        boolean acrossKeys,
        boolean readsBesideRow,
        boolean neverInserts,
        boolean watchesOldKeys,
        @Nullable Notes notes) {
    private static final Carrying NONE = new Carrying(null, false, false, false, false, null);

    /** The name of the run that they belong to, and whether they give a row by its ctid. */
    public record Notes(Template run, boolean byPlace) {}

    public static Carrying of(Analysis analysis) {
        if (!(analysis.statement() instanceof Dml dml)) {
            return NONE;
        }
        WriteTarget target = rekeyed(analysis.resolution(), dml, analysis.pruning());
        if (target == null) {
            return NONE;
        }
        Contents contents = new Contents(analysis.resolution());
        Relation table = target.relation();
        boolean hasOneNewKey =
                table.splitColumn() == null && analysis.pruning().storedKeys(dml) instanceof KeyFilter.Value;
        boolean watchesOldKeys =
                !hasOneNewKey && KeyCascades.meet(analysis.resolution().names().schema(), table);
        return new Carrying(
                table.keyspace(),
                analysis.pruning().conflictsAcrossKeys(dml),
                contents.hasRange(dml.table(), range -> Contents.isDistributed(range) && !range.equals(target.table()))
                        || dml.returning().targets().items().stream().anyMatch(contents::hasDistributedTable)
                        || callsReaderOnNewRow(analysis, dml)
                        // No trigger sees the old key of a row that changes partitions.
                        || (watchesOldKeys && table.kind() == Relation.Kind.PARTITIONED_TABLE),
                dml instanceof Dml.Update
                        || (dml instanceof Dml.Merge merge
                                && merge.whens().stream()
                                        .noneMatch(when -> when.action() == Part.MergeWhen.Action.INSERT)),
                watchesOldKeys,
                notes(analysis, dml));
    }

    /** RETURNING and a view's definition are worked out for the new row, while it is still on the old shard. */
    private static boolean callsReaderOnNewRow(Analysis analysis, Dml dml) {
        CodeUses uses = new CodeUses(analysis);
        return Stream.<Node>concat(Stream.of(dml.table()), dml.returning().targets().items().stream())
                .flatMap(part -> uses.in(part, node -> true).stream())
                .anyMatch(use -> use.kind() == CodeUse.Kind.EXPRESSION
                        && use.used()
                                .hasDistributed(analysis.resolution().names().schema()));
    }

    private static @Nullable Notes notes(Analysis analysis, Dml dml) {
        return returnedCall(dml, "note_written")
                .flatMap(call -> call.args().stream().findFirst())
                .map(run -> Template.builder(analysis.source()).copy(run.span()).build())
                .map(run -> new Notes(run, returnedCall(dml, "place_of").isPresent()))
                .orElse(null);
    }

    private static Optional<Expr.Call> returnedCall(Dml dml, String function) {
        return dml.returning().targets().items().stream()
                .flatMap(target -> target.findAll(Expr.Call.class).stream())
                .filter(call -> "drover".equals(call.name().schema())
                        && call.name().name().equals(function))
                .findFirst();
    }

    /** The plan that reads the tables in a key change's RETURNING beforehand; null if it has none. */
    static @Nullable WritePlan withReturningShared(Resolution resolution, Dml dml, Pruning pruning) {
        if (rekeyed(resolution, dml, pruning) == null || pruning.conflictsAcrossKeys(dml)) {
            return null;
        }
        Sharing sharing = new Sharing(resolution);
        sharing.take(dml.returning().targets().items(), new Sharing.Need(Contents::isDistributed, true));
        return sharing.inputs().isEmpty()
                ? null
                : new WritePlan.Shared(sharing.inputs(), sharing.rest(), WritePlanner.reply(dml));
    }

    private static @Nullable WriteTarget rekeyed(Resolution resolution, Dml dml, Pruning pruning) {
        WriteTarget target = WriteTarget.of(resolution.range(dml.table()));
        return target != null && target.relation().isDistributed() && pruning.changesKey(dml) ? target : null;
    }
}
