package dev.drover.planner.query;

import dev.drover.planner.route.Analysis;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the stages that plan one statement have in common. */
final class Planning {
    private final Analysis analysis;
    private final boolean pushdown;
    private final Set<String> columnNames = new HashSet<>();
    private int aliases;
    private int inputs;
    private boolean showsDomains = true;

    Planning(Analysis analysis, boolean pushdown) {
        this.analysis = analysis;
        this.pushdown = pushdown;
        analysis.resolution().ranges().forEach(range -> columnNames.addAll(range.columns()));
    }

    /** The client's statement. */
    Analysis analysis() {
        return analysis;
    }

    boolean pushdown() {
        return pushdown;
    }

    /** Notes what holds for all the steps of this query. */
    void survey(Block query) {
        showsDomains = query.contains(Terms::mayShowDomain);
    }

    /** Never a column's name, for PostgreSQL would then take the whole row for that column. */
    String newAliasName() {
        String name = "_t" + ++aliases;
        return columnNames.contains(name) ? newAliasName() : name;
    }

    /** Makes a step's rows something to select from; the values are those of the step's columns. */
    From.Input input(@Nullable Step step, List<? extends Term> values, boolean small) {
        return new From.Input(Alias.over(newAliasName(), values), ++inputs, step, List.of(), small);
    }

    /** Makes a query something to select from, with the columns c1, c2 and so on. */
    From.Derived derived(Block query) {
        return new From.Derived(Alias.over(newAliasName(), query.values()), query);
    }

    Printer.Printed print(Block block) {
        return Printer.print(analysis.source(), block, showsDomains);
    }
}
