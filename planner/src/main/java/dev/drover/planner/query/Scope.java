package dev.drover.planner.query;

import dev.drover.planner.placement.Oids;
import dev.drover.planner.query.Block.Target;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Loose;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Quote;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gives the terms that the names of one resolved statement stand for, while its queries are being bound. */
@SuppressWarnings("IdentityHashMapUsage") // equal nodes in different places mean different things
final class Scope {
    private final Resolution resolution;
    private final Map<Range, Alias> aliases = new HashMap<>();
    private final IdentityHashMap<Binding.Merged, Term> merged = new IdentityHashMap<>();

    /** The ranges of each query that is being bound, outermost first. */
    private final List<List<Range>> levels = new ArrayList<>();

    Scope(Resolution resolution) {
        this.resolution = resolution;
    }

    void enter() {
        levels.add(new ArrayList<>());
    }

    void leave() {
        levels.removeLast();
    }

    void add(Range range, Alias alias) {
        aliases.put(range, alias);
        levels.getLast().add(range);
    }

    /** Whether the alias is of the innermost query. */
    boolean isOwn(Alias alias) {
        return !levels.isEmpty() && levels.getLast().stream().map(this::alias).anyMatch(alias::equals);
    }

    private List<Range> visible() {
        return levels.reversed().stream().flatMap(List::stream).toList();
    }

    private Alias alias(Range range) {
        Alias alias = aliases.get(range);
        if (alias == null) {
            throw Refusals.wholeRow(range.name());
        }
        return alias;
    }

    private Range range(String name) {
        return visible().stream()
                .filter(range -> range.name().equals(name))
                .findFirst()
                .orElseThrow(() -> Refusals.wholeRow(name));
    }

    Alias named(String name) {
        return alias(range(name));
    }

    Term column(Expr.Column column) {
        Term bound = term(resolution.binding(column));
        return bound != null ? bound : loose(column);
    }

    private @Nullable Term term(Binding binding) {
        return switch (binding) {
            case Binding.Field field -> alias(field.range()).column(field.index());
            case Binding.Merged column -> merged.get(column);
            case Binding.WholeRow row -> wholeRow(row.range());
            case Binding.SystemColumn column -> {
                Ref ref = alias(column.range()).use(column.name());
                yield ref.isTableName()
                        ? Form.of("(?::pg_catalog.regclass::pg_catalog.oid)", ref)
                                .with(Trait.HOME_ONLY)
                        : ref;
            }
            case Binding.OutputColumn output -> null;
            case Binding.Unknown unknown -> null;
            case Binding.NotFound missing -> null;
        };
    }

    /** {@code name.*} as one value. */
    Term wholeRow(Expr.Star star) {
        return wholeRow(range(star.qualifier().getLast()));
    }

    private Term wholeRow(Range range) {
        Alias alias = alias(range);
        if (range.origin() instanceof Range.Computed computed && computed.scalar()) {
            return alias.column(0);
        }
        List<String> names = range.columns();
        if (!range.isComplete() || Set.copyOf(names).size() == names.size()) {
            return alias.use("");
        }
        // Its alias has other names for the repeated columns. An outer join makes the row itself null.
        List<Term> fields = new ArrayList<>();
        for (String name : names) {
            fields.add(
                    Form.joined(Kind.OTHER, "", List.of(alias.column(fields.size())), " AS " + Quote.identifier(name)));
        }
        Term row = Form.joined(Kind.OTHER, "(SELECT COALESCE(_row.*) FROM (SELECT ", fields, ") AS _row)");
        return Form.of("CASE WHEN pg_catalog.num_nulls(?) = 0 THEN ? END", alias.use(""), row)
                .with(Trait.RECORD);
    }

    /** A name that the resolver couldn't place can stay as it is, unless it may mean something that is renamed. */
    private Term loose(Expr.Column column) {
        String name = column.name();
        if (!column.qualifier().isEmpty()) {
            Range range = range(column.qualifier().getLast());
            return range.isComplete()
                    ? Form.joined(Kind.OTHER, "(", List.of(wholeRow(range)), ")." + Quote.identifier(name))
                            .with(Trait.HOME_ONLY)
                    : alias(range).use(name);
        }
        List<Alias> open = new ArrayList<>();
        for (Range range : visible()) {
            if (!range.isComplete()) {
                open.add(alias(range));
            } else if (range.name().equals(name) || range.columns().contains(name)) {
                if (open.size() != 1) {
                    throw Refusals.unknownColumns(Quote.identifier(name));
                }
                // It is all but surely the nearer table's. If not, PostgreSQL says that the column doesn't exist.
                return open.getFirst().use(name);
            }
        }
        return new Loose(Quote.identifier(name), open);
    }

    /** Notes what a column of USING stands for, and gives the condition that joins on it. */
    Term merge(FromItem.Join join, Binding.Merged column) {
        Term left = side(join.left(), column.left(), column.name());
        Term right = side(join.right(), column.right(), column.name());
        merged.put(
                column,
                switch (join.kind()) {
                    case INNER, CROSS -> isWider(right, left) ? right : preferring(left, right);
                    case LEFT -> preferring(left, right);
                    case RIGHT -> preferring(right, left);
                    case FULL -> Terms.firstOf(left, right);
                });
        return Form.of(Kind.EQUALS, "? = ?", left, right);
    }

    private Term side(FromItem item, Binding binding, String name) {
        Term bound = term(binding);
        if (bound == null && item instanceof FromItem.Join) {
            throw Refusals.unknownColumns("USING (" + Quote.identifier(name) + ")");
        }
        return bound != null ? bound : alias(resolution.range(item)).use(name);
    }

    /** The merged column has the type that both sides convert to. */
    private static Term preferring(Term first, Term second) {
        return Terms.haveSameType(first, second) || isWider(first, second)
                ? first
                : Form.of(Kind.MERGED, "COALESCE(?, ?)", first, second).with(Trait.POLYMORPHIC);
    }

    private static boolean isWider(Term first, Term second) {
        return integerWidth(second) >= 0 && integerWidth(first) > integerWidth(second);
    }

    private static int integerWidth(Term term) {
        Column stored = term instanceof Ref ref ? ref.attribute().stored() : null;
        return stored == null ? -1 : List.of(Oids.INT2, Oids.INT4, Oids.INT8).indexOf(stored.typeOid());
    }

    /** The columns that a star stands for, in a query with these items in FROM. */
    List<Target> expand(Expr.Star star, List<FromItem> from) {
        Outputs expansion = resolution.expansion(star);
        if (!expansion.complete()) {
            return star.qualifier().isEmpty()
                    ? from.stream().flatMap(item -> expand(item).stream()).toList()
                    : expand(range(star.qualifier().getLast()).item());
        }
        List<Target> targets = new ArrayList<>();
        for (Outputs.Output output : expansion.columns()) {
            if (!(output.binding() instanceof Binding.Field field) || field.index() < listedColumns(field.range())) {
                targets.add(new Target(Objects.requireNonNull(term(output.binding())), output.name()));
            }
        }
        return targets;
    }

    /** Where a CTE reads itself, the columns that SEARCH and CYCLE add can be named, but no star has them. */
    private static int listedColumns(Range range) {
        int count = range.columns().size();
        return range.origin() instanceof Range.Cte use && use.recursive()
                ? count - use.definition().addedColumns().size()
                : count;
    }

    List<Target> expand(FromItem item) {
        if (item instanceof FromItem.Join join) {
            if (!resolution.mergedColumns(join).isEmpty() || join.alias() != null) {
                throw Refusals.unknownColumns("*");
            }
            return Stream.concat(expand(join.left()).stream(), expand(join.right()).stream())
                    .toList();
        }
        Range range = resolution.range(item);
        Alias alias = alias(range);
        if (alias.isOpen()) {
            return List.of(new Target(new Loose(alias.name() + ".*", List.of(alias)), null));
        }
        return IntStream.range(0, range.columns().size())
                .mapToObj(i -> new Target(alias.column(i), range.columns().get(i)))
                .toList();
    }
}
