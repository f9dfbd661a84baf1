package dev.drover.planner.query;

import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Block.Target;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Binds the WITH clauses of one resolved statement. A CTE that PostgreSQL would put in place of its use goes there. */
@SuppressWarnings("IdentityHashMapUsage") // equal nodes in different places mean different things
final class CteBinder {
    private final Planning planning;
    private final Resolution resolution;
    private final ExprBinder exprs;
    private final IdentityHashMap<Part.Cte, Alias> cteNames = new IdentityHashMap<>();
    private final IdentityHashMap<Part.Cte, Block> cteQueries = new IdentityHashMap<>();

    CteBinder(Planning planning, Resolution resolution, ExprBinder exprs) {
        this.planning = planning;
        this.resolution = resolution;
        this.exprs = exprs;
    }

    /** Null if its query belongs in place of its use. */
    @Nullable
    Alias name(Part.Cte cte) {
        return cteNames.get(cte);
    }

    /** Null until it has been bound, as it is where it reads itself. */
    @Nullable
    Block query(Part.Cte cte) {
        return cteQueries.get(cte);
    }

    private Block bind(Query query) {
        return (Block) exprs.term(query);
    }

    /** Tells the CTEs that a query reads, directly or through one another. */
    Predicate<Part.Cte> usedBy(Query query) {
        Set<Part.Cte> used = Collections.newSetFromMap(new IdentityHashMap<>());
        List<Statement> readers = new ArrayList<>(List.of(query));
        while (!readers.isEmpty()) {
            for (FromItem.Table table : readers.removeLast().findAll(FromItem.Table.class)) {
                if (resolution.range(table).origin() instanceof Range.Cte cte && used.add(cte.definition())) {
                    readers.add(cte.definition().statement());
                }
            }
        }
        return used::contains;
    }

    Block with(Part.@Nullable With with, Predicate<Part.Cte> wanted, Supplier<Block> body) {
        if (with == null) {
            return body.get();
        }
        List<Part.Cte> ctes = with.ctes().stream().filter(wanted).toList();
        ctes.forEach(cte -> cteNames.put(cte, new Alias(planning.newAliasName(), List.of(), null)));
        List<Alias> names = new ArrayList<>();
        List<Term> definitions = new ArrayList<>();
        for (Part.Cte cte : ctes) {
            if (!(cte.statement() instanceof Query query)) {
                throw Refusals.writingCte(cte.name());
            }
            Block block = with.recursive() ? withoutTypeModifiers(bind(query)) : bind(query);
            cteQueries.put(cte, block);
            if (!with.recursive() && canInline(cte, block)) {
                cteNames.remove(cte);
            } else {
                Source source = resolution.source();
                int nameLength = Lexer.tokens(source.text(cte.span()), source.standardConformingStrings())
                        .getFirst()
                        .end();
                Span rest = new Span(cte.span().start() + nameLength, cte.span().end());
                names.add(Objects.requireNonNull(cteNames.get(cte)));
                definitions.add(new Form(Kind.OTHER, Set.of(), exprs.splice(rest, List.of(query), node -> block)));
            }
        }
        return names.isEmpty() ? body.get() : new Block.With(with.recursive(), names, definitions, body.get());
    }

    /**
     * A recursion's first term may have a type modifier only if the other has the same, and an input's columns have
     * none. A CASE keeps a value and drops its modifier.
     */
    private static Block withoutTypeModifiers(Block block) {
        if (!(block instanceof Block.SetOperation union)
                || !(union.operands().getFirst() instanceof Select first)
                || first.isOpaque()
                || first.returnsSets()
                || first.distinct().present()
                || first.isAggregated()
                || !Terms.readsDistributed(union.operands().getLast())) {
            return block;
        }
        List<Target> targets = new ArrayList<>();
        for (Target target : first.outputs()) {
            Term value = target.value();
            Column stored = value instanceof Ref ref ? ref.attribute().stored() : null;
            boolean bare = value.is(Kind.UNTYPED) || (stored != null && stored.typmod() < 0);
            Term plain = Form.of("CASE WHEN true THEN ? END", value).with(Trait.POLYMORPHIC);
            targets.add(bare ? target : new Target(plain, target.name()));
        }
        List<Block> operands = new ArrayList<>(union.operands());
        operands.set(0, first.withOutputs(targets));
        return new Block.SetOperation(union.kind(), union.all(), operands, union.order());
    }

    /** In an aggregate's argument, a correlated query could make that the aggregate of the query further out. */
    @SuppressWarnings("ReferenceEquality")
    private boolean isAggregated(Part.Cte cte) {
        return resolution.statement().findAll(Expr.Call.class).stream()
                .filter(resolution.names()::isAggregate)
                .flatMap(call -> call.findAll(FromItem.Table.class).stream())
                .anyMatch(
                        table -> resolution.range(table).origin() instanceof Range.Cte use && use.definition() == cte);
    }

    /** PostgreSQL's own rule. A CTE that nothing reads never runs. */
    @SuppressWarnings("ReferenceEquality")
    private boolean canInline(Part.Cte cte, Block block) {
        long uses = resolution.ranges().stream()
                .filter(range -> range.origin() instanceof Range.Cte use && use.definition() == cte)
                .count();
        if (uses == 0) {
            return true;
        }
        return uses == 1
                && (Terms.isClosed(block) || !isAggregated(cte))
                && !Boolean.TRUE.equals(cte.materialized())
                && !Terms.isVolatile(block)
                && !block.contains(
                        term -> term instanceof Select select && !select.locks().isEmpty());
    }
}
