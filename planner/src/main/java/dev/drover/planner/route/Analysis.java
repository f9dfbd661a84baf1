package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Set;

/** One statement, parsed, resolved and pruned: what a plan over several shards is made from. */
public final class Analysis {
    private final PlanContext context;
    private final Resolution resolution;
    private final Pruning pruning;
    private final Conduct conduct;
    private final CallSurvey calls;
    private final BitSet pinned = new BitSet();

    /** What a call needs besides reference tables, in rising order. */
    public enum Need {
        NOTHING,
        /** Undistributed tables, the catalogs, a sequence, advisory locks or the like. */
        HOME,
        DISTRIBUTED_TABLES
    }

    /**
     * Parses and analyses a statement.
     *
     * @throws SqlError 42601 if the statement doesn't parse
     */
    public Analysis(Source source, PlanContext context) {
        this.context = context;
        conduct = new Conduct();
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

    /** The same analysis, on which more literals can be pinned without changing this one. */
    Analysis(Analysis other) {
        context = other.context;
        resolution = other.resolution;
        pruning = other.pruning;
        conduct = other.conduct;
        calls = other.calls;
        pinned.or(other.pinned);
    }

    public PlanContext context() {
        return context;
    }

    /** The text that the spans refer to. Its literals aren't those of later executions, unless {@link #pin(int) pinned}. */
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
     * What a call or a cast in the statement or its views needs. A statement without a write gets as far as a plan over several
     * shards with calls that need home, and with calls of SQL functions that only read; that plan must run them where
     * they belong, or refuse. Any other code that needs more than its own row's shard has been refused by then.
     */
    public Need need(Expr call) {
        return calls.need(call);
    }

    Conduct conduct() {
        return conduct;
    }

    Pins pins() {
        return Pins.of(source(), pinned.stream().toArray());
    }
}
