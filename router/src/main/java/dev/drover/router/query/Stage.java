package dev.drover.router.query;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.query.Step.Site;
import dev.drover.planner.query.StepSql;
import dev.drover.planner.route.Footprint;
import dev.drover.router.exec.Execution;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One query of a plan, and where it runs. Every event loop that runs the plan shares it. */
final class Stage implements Program.Task {
    /** The id of the stage whose rows are the statement's. */
    static final int RESULT = -1;

    // PostgreSQL fixes the value of a literal such as 'now' when it parses the statement.
    private static final Pattern MOMENT = Pattern.compile("(?i)'[^']*\\b(now|today|tomorrow|yesterday)\\b");

    private record Text(String sql, boolean timeless) {}

    private final int id;
    private final String kind;
    private final StepSql sql;
    private final List<Integer> inputs;
    private final Site site;
    private final @Nullable Footprint footprint;
    private volatile Text last = new Text("", false);

    Stage(int id, String kind, StepSql sql, Site site, @Nullable Footprint footprint) {
        this.id = id;
        this.kind = kind;
        this.sql = sql;
        this.inputs = sql.inputs();
        this.site = site;
        this.footprint = footprint;
    }

    /** The input that its rows become. */
    int id() {
        return id;
    }

    String kind() {
        return kind;
    }

    StepSql sql() {
        return sql;
    }

    List<Integer> inputs() {
        return inputs;
    }

    boolean readsTables() {
        return sql.readsTables();
    }

    /** The shards that must run it; none if any one will do. */
    List<Shard> shards(Execution execution) {
        if (footprint != null) {
            return footprint.shards(execution.map(), execution.arguments()).list();
        }
        return site == Site.HOME ? List.of(execution.map().home()) : List.of();
    }

    /** If the text is the same as last time and may stay prepared, the earlier string, whose hash is known. */
    @Nullable
    String repeated(String text) {
        Text known = last;
        if (!known.sql().equals(text)) {
            last = new Text(text, false);
            return null;
        }
        if (!known.timeless()) {
            if (MOMENT.matcher(text).find()) {
                return null;
            }
            last = new Text(known.sql(), true);
        }
        return known.sql();
    }
}
