package dev.drover.planner.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.RowPlaces;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Query;

/**
 * Plans a SELECT over several shards. It binds the statement to {@link Term}s, asks {@link Locality} what the shards
 * can run, and has {@link Lowering} turn that into inputs for the rest.
 */
public final class QueryPlanner {
    private QueryPlanner() {}

    /** Plans a statement that is a {@link Query}. */
    public static QueryPlan plan(Analysis analysis, boolean pushdown) {
        return plan(analysis, (Query) analysis.statement(), pushdown);
    }

    /**
     * Plans a statement's query, or a query in it that refers to no outer column.
     *
     * @param pushdown false to have the shards do nothing but scan their tables, against which pushdowns are tested
     * @throws SqlError a refusal
     */
    public static QueryPlan plan(Analysis analysis, Query query, boolean pushdown) {
        Planning planning = new Planning(
                analysis, pushdown || query.findAll(Expr.Call.class).stream().anyMatch(RowPlaces::testsWritten));
        Locality locality = new Locality(analysis.context().schema());
        Block bound = new QueryBinder(planning, analysis, analysis.resolution(), FunctionBodies.Call.NONE).root(query);
        Views views = new Views(planning, locality);
        Term late = new LateColumns(planning, locality.afresh(), views).apply(views.expand(bound));
        Block expanded = (Block) UnusedOutputs.remove(late);
        RowLocks.checkSubqueries(expanded);
        planning.survey(expanded);
        return new QueryPlan(new Lowering(planning, locality).step(expanded));
    }
}
