package dev.drover.planner.route;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.sql.Node;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Finds the code that uses tables in parts of a client's statement, for a plan that runs them one after another. */
public final class CodeUses {
    private final CodeSurvey code;
    private final Inputs inputs;
    private final Pruning pruning;

    public CodeUses(Analysis analysis) {
        code = new CodeSurvey(analysis.context());
        inputs = Inputs.ofClient(analysis.resolution(), analysis.context());
        pruning = analysis.pruning();
    }

    /** In a node and its views, as far as the test lets it go. It doesn't follow the name of a CTE. */
    public List<CodeUse> in(Node node, Predicate<Node> enters) {
        return found(survey -> survey.part(node, inputs, enters));
    }

    /** The policies that reading a table brings in. */
    public List<CodeUse> ofReading(Range table) {
        return found(survey -> survey.policies(table));
    }

    private List<CodeUse> found(Consumer<Survey> search) {
        Conduct conduct = new Conduct();
        search.accept(new Survey(code, new Survey.Place(true, null, Set.of()), pruning, conduct));
        return conduct.code;
    }
}
