package dev.drover.planner.resolve;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The names that one place in a query can see, and those of the queries around it. */
record Namespace(@Nullable Namespace outer, List<Entry> entries, Map<String, Part.Cte> ctes) {
    private static final int MAX_NAMES = 2000;
    private static final Set<String> SYSTEM_COLUMNS = Set.of("ctid", "xmin", "xmax", "cmin", "cmax", "tableoid");

    /**
     * @param range null if no name can qualify its columns, as with a join without an alias
     * @param unqualified whether its columns can be named alone, which those inside a join can't
     */
    record Entry(@Nullable Range range, Outputs columns, boolean unqualified) {
        static Entry of(Range range) {
            List<Outputs.Output> columns = new ArrayList<>();
            for (String name : range.columns()) {
                columns.add(new Outputs.Output(name, null, new Binding.Field(range, columns.size())));
            }
            return new Entry(range, new Outputs(columns, range.isComplete()), true);
        }

        Entry qualifiedOnly() {
            return new Entry(range, columns, false);
        }
    }

    Namespace {
        if (entries.size() > MAX_NAMES || ctes.size() > MAX_NAMES) {
            throw SqlError.of(
                    SqlState.STATEMENT_TOO_COMPLEX, "a query has more than " + MAX_NAMES + " FROM items or CTEs");
        }
    }

    static Namespace inside(@Nullable Namespace outer) {
        return new Namespace(outer, List.of(), Map.of());
    }

    Namespace with(List<Entry> more) {
        return new Namespace(
                outer, Stream.concat(entries.stream(), more.stream()).toList(), ctes);
    }

    Namespace withCte(Part.Cte cte) {
        Map<String, Part.Cte> more = new HashMap<>(ctes);
        more.put(cte.name(), cte);
        return new Namespace(outer, entries, more);
    }

    Namespace withoutEntries() {
        return new Namespace(outer, List.of(), ctes);
    }

    Part.@Nullable Cte cte(String name) {
        Part.Cte cte = ctes.get(name);
        return cte != null || outer == null ? cte : outer.cte(name);
    }

    Binding find(Expr.Column column) {
        boolean bare = column.qualifier().isEmpty();
        for (Namespace at = this; bare && at != null; at = at.outer) {
            Binding binding = at.findHere(column.name());
            if (!(binding instanceof Binding.NotFound)) {
                return binding;
            }
        }
        for (Namespace at = this; at != null; at = at.outer) {
            Entry entry = at.named(bare ? column.names() : column.qualifier());
            if (entry != null && entry.range() != null) {
                Binding found = bare ? new Binding.WholeRow(entry.range()) : findIn(List.of(entry), column.name());
                return found instanceof Binding.NotFound ? new Binding.NotFound(entry.range()) : found;
            }
        }
        return Binding.NOT_FOUND;
    }

    /** An unqualified name among this level's columns. */
    Binding findHere(String name) {
        return findIn(entries.stream().filter(Entry::unqualified).toList(), name);
    }

    Outputs expand(Expr.Star star) {
        if (star.qualifier().isEmpty()) {
            List<Outputs> parts = entries.stream()
                    .filter(Entry::unqualified)
                    .map(Entry::columns)
                    .toList();
            return new Outputs(
                    parts.stream().flatMap(part -> part.columns().stream()).toList(),
                    parts.stream().allMatch(Outputs::complete));
        }
        Entry entry = named(star.qualifier());
        if (entry != null) {
            return entry.columns();
        }
        return outer == null ? Outputs.UNKNOWN : outer.expand(star);
    }

    @Nullable
    Entry named(List<String> qualifier) {
        for (Entry entry : entries) {
            Range range = entry.range();
            if (range != null
                    && range.name().equals(qualifier.getLast())
                    && (qualifier.size() == 1 || isIn(range, qualifier.get(qualifier.size() - 2)))) {
                return entry;
            }
        }
        return null;
    }

    private static boolean isIn(Range range, String schema) {
        Relation relation = range.relation();
        return range.item().alias() == null
                && (relation == null
                        ? range.origin() instanceof Range.Unlisted
                        : relation.name().schema().equals(schema));
    }

    /** A known column is the answer even beside unknown ones: if one of those has its name too, PostgreSQL fails. */
    static Binding findIn(List<Entry> entries, String name) {
        Binding found = null;
        Binding otherwise = Binding.NOT_FOUND;
        for (Entry entry : entries) {
            for (Outputs.Output column : entry.columns().columns()) {
                if (column.name().equals(name)) {
                    found = found == null ? column.binding() : Binding.UNKNOWN;
                }
            }
            Range range = entry.range();
            if (!entry.columns().complete()) {
                otherwise = Binding.UNKNOWN;
            } else if (range != null && range.origin() instanceof Range.Stored && SYSTEM_COLUMNS.contains(name)) {
                otherwise = new Binding.SystemColumn(range, name);
            }
        }
        return found != null ? found : otherwise;
    }
}
