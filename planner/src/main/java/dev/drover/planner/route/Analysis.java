package dev.drover.planner.route;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One statement, parsed, resolved and pruned: what a plan over several shards is made from. */
public final class Analysis {
    private final PlanContext context;
    private final Resolution resolution;
    private final Pruning pruning;
    private final Conduct conduct = new Conduct();
    private final CallSurvey calls;
    private final BitSet pinned = new BitSet();

    /** What a call needs besides reference tables, in rising order. */
    public enum Need {
        NOTHING,
        /** Undistributed tables, the catalogs, a sequence, advisory locks or the like. */
        HOME,
        DISTRIBUTED_TABLES
    }

    /** @throws SqlError 42601 if the statement doesn't parse */
    public Analysis(Source source, PlanContext context) {
        this.context = context;
        Statement statement = Parser.parse(source);
        resolution = Resolution.of(source, statement, context.names());
        Inputs inputs = Inputs.ofClient(resolution, context);
        pruning = Pruning.of(inputs, context.scope(), Facts.NONE);
        Survey survey = new Survey(new CodeSurvey(context), new Survey.Place(true, null, Set.of()), pruning, conduct);
        calls = survey.calls();
        if (!(statement instanceof Command.Prepare)) {
            survey.within(context.scope()).statement(inputs);
        }
        if (statement instanceof Command && !(statement instanceof Command.Declare)) {
            pinned.set(0, source.literalCount());
        }
        Arrays.stream(Parser.pinnedLiterals(source, statement)).forEach(pinned::set);
        pinned.or(inputs.pinned());
    }

    public PlanContext context() {
        return context;
    }

    /** The text that the spans refer to. Its literals aren't those of later executions, unless {@link #pin pinned}. */
    public Source source() {
        return resolution.source();
    }

    public Statement statement() {
        return resolution.statement();
    }

    public Resolution resolution() {
        return resolution;
    }

    public Pruning pruning() {
        return pruning;
    }

    /** A literal's value, for a plan that depends on it. That plan is then only used where the value is the same. */
    public String pin(int literal) {
        pinned.set(literal);
        return source().literal(literal);
    }

    /**
     * What a call in the statement or its views needs. A statement without a write gets as far as a plan over several
     * shards with calls that need home, and with calls of SQL functions that only read; that plan must run them where
     * they belong, or refuse. Any other code that needs more than its own row's shard has been refused by then.
     */
    public Need need(Expr.Call call) {
        return calls.need(call);
    }

    /** Whether a part of the statement itself may call a volatile function. */
    public boolean isVolatile(Node node) {
        return node.findAll(Expr.Call.class).stream().anyMatch(call -> {
            List<Routine> routines = resolution.names().routines(call);
            return routines.isEmpty() || routines.stream().anyMatch(r -> r.volatility() == Routine.Volatility.VOLATILE);
        });
    }

    /** The key that a literal, a parameter or a cast of one stores in a distributed table; otherwise ALL. */
    public KeyFilter storedKey(Expr value, Relation table) {
        return pruning.storedKey(value, table);
    }

    /**
     * Whether every row of a distributed table that can matter to one row of {@code table} has that row's key, in the
     * same keyspace. Then each shard can run the statement for its own rows of that table.
     *
     * @param table a distributed table that the statement itself updates, deletes from or has in its FROM list
     */
    public boolean isColocatedWith(Range table) {
        Relation relation = Objects.requireNonNull(table.relation());
        KeyFilter key = new KeyFilter.Symbol(CodeSurvey.ROW, relation.keyspace().keyType());
        Facts assumed = Facts.in(new Binding.Field(table, relation.keyIndex()), key);
        return allWithin(Pruning.of(Inputs.ofClient(resolution, context), null, assumed), null, relation.keyspace(), key);
    }

    /**
     * Whether the rows of a query with one key in an output column depend, among distributed tables, only on rows of
     * that key in this keyspace. A shard that runs it then gets all the rows of its own keys, and maybe others.
     */
    public boolean isColocatedOn(Query query, int column, Keyspace keyspace) {
        KeyFilter key = new KeyFilter.Symbol(CodeSurvey.ROW, keyspace.keyType());
        Outputs outputs = resolution.outputs(query);
        return outputs.complete()
                && column < outputs.columns().size()
                && allWithin(
                        Pruning.ofOutput(Inputs.ofClient(resolution, context), query, column, key),
                        statement() instanceof Dml dml ? resolution.range(dml.table()) : null,
                        keyspace,
                        key);
    }

    private boolean allWithin(Pruning anchored, @Nullable Range except, Keyspace keyspace, KeyFilter key) {
        return resolution.withViews().stream()
                .flatMap(part -> part.ranges().stream())
                .filter(range -> !range.equals(except))
                .flatMap(range -> anchored.footprint(range).parts().stream())
                .allMatch(part -> part.keyspace().equals(keyspace) && part.keys().isWithin(key::equals));
    }

    Conduct conduct() {
        return conduct;
    }

    Pins pins() {
        return Pins.of(source(), pinned.stream().toArray());
    }
}
