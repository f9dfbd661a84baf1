package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.ForeignKey;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Template;
import dev.drover.planner.write.WritePlan.Input;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Plans a statement whose WITH writes. Unless they are {@link LocalWrites}, its writes run one after another. In PostgreSQL
 * none of them sees another's changes, so whatever a later part reads of a changed table is read before the first.
 */
final class WritingCtes {
    private final Analysis analysis;
    private final Resolution resolution;
    private final Schema schema;
    private final Sharing sharing;
    private final Part.With with;
    private final List<Dml> writes;
    private final ForeignKeyOrder foreignKeys;
    private final Overlaps overlaps;
    private final StepEffects effects;

    /** Names for the tables that a foreign key's action may have changed, which PostgreSQL would put off until the end. */
    private final Set<String> cascaded = new HashSet<>();

    private boolean triggersHaveRun;

    WritingCtes(Analysis analysis, Part.With with) {
        this.analysis = analysis;
        this.with = with;
        resolution = analysis.resolution();
        schema = resolution.names().schema();
        sharing = new Sharing(resolution);
        effects = new StepEffects(analysis, sharing);
        writes = Stream.concat(with.ctes().stream().map(Part.Cte::statement), Stream.of(resolution.statement()))
                .filter(Dml.class::isInstance)
                .map(Dml.class::cast)
                .toList();
        overlaps = new Overlaps(resolution, sharing, writes);
        foreignKeys = new ForeignKeyOrder(resolution, writes);
    }

    WritePlan plan() {
        WritePlan whole = new LocalWrites(analysis).plan(writes);
        return whole != null ? whole : inSteps();
    }

    private WritePlan inSteps() {
        Sharing.Need unchanged = new Sharing.Need(this::mayHaveChanged, false);
        Contents contents = new Contents(resolution);
        for (Part.Cte cte : with.ctes()) {
            if (cte.statement() instanceof Dml write) {
                requireNoSideEffects(write);
                sharing.take(readers(parts(write)), unchanged);
                effects.step(write);
                sharing.replaceCte(
                        cte, cte.columns(), true, input(write).checkingEarly(foreignKeys.mendedAfter(write)));
                noteChanges(resolution.range(write.table()), write);
            } else if (contents.uses(cte) > 1 && contents.mustRunOnce(cte)) {
                sharing.take(cte.statement().children(), unchanged);
                if (sharing.followsWrite(cte)) {
                    effects.step(cte.statement());
                }
                sharing.shareCte(cte);
            }
        }
        Statement main = resolution.statement();
        if (!(main instanceof Dml write)) {
            sharing.take(Sharing.partsOf(main), unchanged);
            effects.step(main);
            return checked(new WritePlan.Shared(sharing.inputs(), sharing.rest(), null));
        }
        requireNoSideEffects(write);
        sharing.take(readers(Sharing.partsOf(write)), unchanged);
        effects.step(write);
        WriteSql rest = sharing.rest(overlaps.edits(write));
        return checked(new WritePlan.Shared(sharing.inputs(), rest, WritePlanner.reply(write)));
    }

    private WritePlan checked(WritePlan plan) {
        return effects.ifSafe(overlaps.ifAllowed(plan));
    }

    /** An INSERT's query stays in place, where its bare literals take their columns' types. */
    private static List<Node> readers(List<Node> parts) {
        return parts.stream()
                .flatMap(part -> part instanceof Query source ? source.children().stream() : Stream.of(part))
                .toList();
    }

    private static List<Node> parts(Dml write) {
        List<Node> parts = new ArrayList<>(Sharing.partsOf(write));
        if (write.with() != null) {
            parts.add(write.with());
        }
        return parts;
    }

    private boolean mayHaveChanged(Range range) {
        return (range.origin() instanceof Range.Stored || range.origin() instanceof Range.Unlisted)
                && (triggersHaveRun || effects.mayHaveChanged(range));
    }

    private void requireNoSideEffects(Dml write) {
        boolean onlyAdds = write instanceof Dml.Insert insert && insert.onConflict() == null;
        String family = overlaps.family(resolution.range(write.table()));
        if (!onlyAdds && cascaded.contains(family)) {
            throw Overlaps.refusal(
                    write, "An earlier write cascades to it, which in PostgreSQL happens only at the end.");
        }
    }

    private void noteChanges(Range range, Dml write) {
        WriteTarget target = WriteTarget.of(range);
        if (target != null) {
            noteEffects(
                    target.relation(),
                    key -> (key.onDelete().writes() && Listings.deletes(write))
                            || (key.onUpdate().writes()
                                    && new TargetRows(resolution, write, sharing)
                                            .mayAssign(target.relation(), key.referencedColumns())));
        }
    }

    private void noteEffects(Relation table, Predicate<ForeignKey> acts) {
        noteTriggers(table);
        for (Relation child : schema.referrers(table)) {
            boolean reached = child.constraints().foreignKeys().stream()
                    .anyMatch(key -> key.referenced().equals(table.name()) && acts.test(key));
            if (reached && cascaded.add(overlaps.family(child))) {
                effects.cascadesTo(child);
                noteEffects(
                        child, key -> key.onDelete().writes() || key.onUpdate().writes());
            }
        }
    }

    private void noteTriggers(Relation table) {
        triggersHaveRun |= !table.behavior().triggers().isEmpty();
        schema.children(table).forEach(this::noteTriggers);
    }

    private Input input(Dml write) {
        Span body = new Span(
                write.span().start(), write.returning().targets().span().start());
        Template.Builder sql = sharing.select(parts(write), "");
        if (write.with() != null && !sql.build().toString().isEmpty()) {
            throw SqlError.refusal(
                    "run this WITH inside a WITH over several shards",
                    "A write that has a WITH of its own also uses the outer one.",
                    "Move its queries to the outer WITH.");
        }
        Outputs outputs = resolution.outputs(write);
        List<Part.Target> targets = write.returning().targets().items();
        if (!outputs.complete()
                && otherItems(write).isEmpty()
                && targets.size() == 1
                && resolution.source().text(targets.getFirst().span()).equals("*")) {
            Template row = Template.builder(resolution.source())
                    .text("SELECT * FROM ")
                    .copy(write.table().span())
                    .build();
            // Only a temporary table's columns are unknown, and two writes to one of those are refused.
            WriteSql statement = new WriteSql(
                    sql.copy(body, sharing.edits(overlaps.edits(write))).build());
            return new Input(sharing.nextHole(), new WriteSql(row), statement, Input.WHOLE_ROW);
        }
        List<WriteSql> returning = new ArrayList<>();
        Template.Builder columns = sharing.select(parts(write), "");
        if (write.with() != null) {
            columns.copy(write.with().span(), sharing.edits());
        }
        columns.text(" SELECT ");
        for (Outputs.Output output : outputs.columns()) {
            columns.text(returning.isEmpty() ? "" : ", ")
                    .append(expression(output, true))
                    .text(" AS " + Quote.identifier(output.name()));
            returning.add(new WriteSql(expression(output, false)));
        }
        if (write.returning().targets().isPresent() && !outputs.complete()) {
            throw unlistedColumns();
        }
        columns.text(" FROM ").copy(write.table().span());
        otherItems(write).forEach(item -> columns.text(", ").copy(item.span(), sharing.edits()));
        sql.copy(body, sharing.edits(overlaps.edits(write)));
        overlaps.note(write).ifPresent(note -> {
            if (returning.isEmpty()) {
                sql.text(" RETURNING " + note);
            } else {
                returning.set(0, after(note, returning.getFirst()));
            }
        });
        return new Input(sharing.nextHole(), new WriteSql(columns.build()), new WriteSql(sql.build()), returning);
    }

    private WriteSql after(String note, WriteSql value) {
        return new WriteSql(Template.builder(resolution.source())
                .text("(CASE WHEN " + note + " IS NOT NULL THEN ")
                .append(value.template())
                .text(" END)")
                .build());
    }

    static List<FromItem> otherItems(Dml write) {
        return switch (write) {
            case Dml.Insert insert -> List.of();
            case Dml.Update update -> update.from().items();
            case Dml.Delete delete -> delete.using().items();
            case Dml.Merge merge -> List.of(merge.source());
        };
    }

    /** @param forSelect whether to replace what only RETURNING may say with something of the same type */
    private Template expression(Outputs.Output output, boolean forSelect) {
        Expr value = output.value();
        if (value == null) {
            if (!(output.binding() instanceof Binding.Field field)
                    || field.range().name().isEmpty()) {
                throw unlistedColumns();
            }
            return Template.of(column(field, forSelect));
        }
        List<Template.Edit> edits = new ArrayList<>();
        value.walk(node -> {
            if (node instanceof Expr.Special special && special.keyword().equals("merge_action")) {
                edits.add(new Template.Edit(node.span(), "''::pg_catalog.text"));
            } else if (node instanceof Expr.Column name
                    && resolution.binding(name) instanceof Binding.Field field
                    && field.range().origin() instanceof Range.TargetRow) {
                edits.add(new Template.Edit(node.span(), column(field, true)));
            }
            return true;
        });
        return Template.builder(resolution.source())
                .text("(")
                .copy(value.span(), sharing.edits(forSelect ? edits : List.of()))
                .text(")")
                .build();
    }

    private static String column(Binding.Field field, boolean forSelect) {
        Range range = forSelect && field.range().origin() instanceof Range.TargetRow row ? row.target() : field.range();
        return Quote.qualified(range.name(), range.columns().get(field.index()));
    }

    private static SqlError unlistedColumns() {
        return SqlError.refusal(
                "expand this * in the RETURNING of a WITH over several shards",
                "It can't tell which table each column comes from.",
                "List the columns.");
    }
}
