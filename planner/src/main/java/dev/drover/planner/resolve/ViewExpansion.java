package dev.drover.planner.resolve;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Resolves the views of one statement, afresh for each use, and bounds how far they expand. */
final class ViewExpansion {
    private static final int MAX_USES = 10_000;
    private static final int MAX_DEPTH = 100;

    private final Names names;
    private final Map<QualifiedName, Resolution> parsed = new HashMap<>();
    private final Set<QualifiedName> open = new HashSet<>();
    private int uses;

    ViewExpansion(Schema schema) {
        names = Names.qualified(schema);
    }

    /** Null for a view that is defined by itself, which PostgreSQL rejects when it is used. */
    @Nullable
    Resolution expand(Relation relation, Relation.View view) {
        if (++uses > MAX_USES || open.size() >= MAX_DEPTH) {
            throw SqlError.of(
                    SqlState.STATEMENT_TOO_COMPLEX,
                    "the statement uses views more than " + MAX_USES + " times or more than " + MAX_DEPTH + " deep");
        }
        if (!open.add(relation.name())) {
            return null;
        }
        Resolution first = parsed.computeIfAbsent(relation.name(), name -> {
            Source source = Source.of(view.definition());
            return new Resolution(source, Parser.parse(source), names);
        });
        Resolution use = new Resolver(new Resolution(first.source(), first.statement(), names), this).resolve();
        open.remove(relation.name());
        return use;
    }
}
