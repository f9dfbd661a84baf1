package dev.drover.planner.query;

import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Loose;
import dev.drover.planner.query.Term.Output;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Text;
import dev.drover.planner.query.Term.Trait;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Questions about terms, and changes to them. */
final class Terms {
    static final Term TRUE = Form.of(Kind.CONSTANT, "true");
    static final Term ONE = Form.of(Kind.CONSTANT, "1");

    private static final int MAX_COPIED_TERMS = 500;

    private Terms() {}

    static List<Term> mapAll(List<Term> terms, UnaryOperator<Term> change) {
        List<Term> changed = new ArrayList<>(terms.size());
        for (Term term : terms) {
            changed.add(change.apply(term));
        }
        return changed;
    }

    /** Collects the outermost terms that pass the test, without looking into subqueries. */
    static void collectOwn(Term term, Predicate<Term> test, List<Term> found) {
        if (test.test(term)) {
            found.add(term);
        } else if (!(term instanceof Block)) {
            for (Term child : term.children()) {
                collectOwn(child, test, found);
            }
        }
    }

    /** Every term of a type, in subqueries too. */
    static <T> List<T> findAll(Term term, Class<T> type) {
        List<T> found = new ArrayList<>();
        visit(term, each -> {
            if (type.isInstance(each)) {
                found.add(type.cast(each));
            }
        });
        return found;
    }

    private static void visit(Term term, Consumer<Term> visitor) {
        visitor.accept(term);
        for (Term child : term.children()) {
            visit(child, visitor);
        }
    }

    static Term replace(Term term, Term old, Term replacement) {
        return term.equals(old) ? replacement : term.map(child -> replace(child, old, replacement));
    }

    /** Maps each value to the column in its place. */
    static Map<Term, Term> columnsFor(List<? extends Term> values, Alias alias) {
        Map<Term, Term> columns = new HashMap<>();
        for (int i = 0; i < values.size(); i++) {
            columns.put(values.get(i), alias.column(i));
        }
        return columns;
    }

    /** Replaces columns, in subqueries too. */
    static Term substitute(Term term, Map<? extends Term, ? extends Term> replacements) {
        if (term instanceof Ref) {
            Term replacement = replacements.get(term);
            return replacement != null ? replacement : term;
        }
        return term.map(child -> substitute(child, replacements));
    }

    /** The aliases that a term refers to without defining them. */
    static Set<Alias> free(Term term) {
        Set<Alias> used = new HashSet<>();
        Set<Alias> defined = new HashSet<>();
        visit(term, each -> {
            switch (each) {
                case Ref ref -> used.add(ref.alias());
                case Loose loose -> used.addAll(loose.candidates());
                case From.CteUse use -> used.add(use.cte());
                case Block.With with -> defined.addAll(with.names());
                default -> {}
            }
            if (each instanceof From.Leaf leaf) {
                defined.add(leaf.alias());
            }
        });
        used.removeAll(defined);
        return used;
    }

    /** Whether it means the same wherever it stands. */
    static boolean isClosed(Term term) {
        return free(term).isEmpty();
    }

    /** The items that a FROM makes visible. */
    static List<From.Leaf> leaves(From from) {
        return switch (from) {
            case From.Leaf leaf -> List.of(leaf);
            case From.Unit unit -> leaves(unit.items());
            case From.Inner inner ->
                inner.items().stream().flatMap(item -> leaves(item).stream()).toList();
            case From.Outer outer ->
                Stream.concat(leaves(outer.left()).stream(), leaves(outer.right()).stream())
                        .toList();
        };
    }

    static Set<Alias> aliases(From from) {
        return leaves(from).stream().map(From.Leaf::alias).collect(Collectors.toSet());
    }

    /** The columns of these aliases that a term refers to, each once. */
    static List<Ref> refs(Term term, Set<Alias> aliases) {
        return findAll(term, Ref.class).stream()
                .filter(ref -> aliases.contains(ref.alias()))
                .distinct()
                .toList();
    }

    static boolean readsDistributed(Term term) {
        return term.contains(each -> each instanceof From.Table table && table.footprint() != null);
    }

    static boolean isVolatile(Term term) {
        return term.contains(each -> each.has(Trait.VOLATILE));
    }

    static boolean hasSubquery(Term term) {
        return term.contains(Block.class::isInstance);
    }

    /** Whether it has one value, which any shard can work out. */
    static boolean isConstant(Term term) {
        return runsAnywhere(term) && !term.contains(Ref.class::isInstance);
    }

    /** Whether it can be evaluated for rows that PostgreSQL would leave out: it raises no error short of overflow. */
    static boolean isHarmless(Term term) {
        return term instanceof Ref
                || term.is(Kind.CONSTANT)
                || (term instanceof Form form
                        && form.kind() == Kind.ARITHMETIC
                        && form.operands().stream().allMatch(Terms::isHarmless));
    }

    /** Whether any shard can evaluate it, any number of times, from its columns alone. */
    static boolean runsAnywhere(Term term) {
        return !term.contains(each -> each instanceof Loose
                || each instanceof Block
                || each.has(Trait.VOLATILE)
                || each.has(Trait.HOME_ONLY));
    }

    /** Whether two shards would give it different values for equal rows, as they would {@code now() - joined}. */
    static boolean showsClock(Term term) {
        return term.has(Trait.CLOCK)
                || (term.is(Kind.ARITHMETIC) && term.children().stream().anyMatch(Terms::showsClock));
    }

    /** Whether it may tell a domain's value from its base type's, as array_agg and users' functions can. */
    static boolean mayShowDomain(Term term) {
        return (term instanceof Aggregate call && call.name().equals("array_agg"))
                || term.has(Trait.POLYMORPHIC)
                || term.has(Trait.RECORD)
                || term.has(Trait.READS_TABLES)
                || term.has(Trait.HOME_ONLY);
    }

    /** Whether a condition refers to some of these aliases and to no other, and may be tested wherever they are. */
    static boolean filters(Term condition, Set<Alias> aliases) {
        Set<Alias> free = free(condition);
        return !free.isEmpty() && aliases.containsAll(free) && !isVolatile(condition);
    }

    /** Each level of subqueries can double the size of a term that is copied through it. */
    static boolean mayBeCopied(Term term) {
        return findAll(term, Term.class).size() <= MAX_COPIED_TERMS;
    }

    static Term parenthesized(Term value) {
        return value instanceof Ref ? value : Form.of("(?)", value).with(Trait.POLYMORPHIC);
    }

    static boolean isAggregate(Term term) {
        return term instanceof Aggregate || term.is(Kind.AGGREGATE);
    }

    /** Whether its value may be of a type that can't be an input's column. */
    static boolean isRecord(Term term) {
        return switch (term) {
            case Ref ref -> ref.attribute().record();
            case Block block -> block.outputs().stream().anyMatch(target -> isRecord(target.value()));
            case Aggregate call when call.name().equals("count") || call.name().contains("json") -> false;
            case Aggregate call -> call.args().stream().anyMatch(Terms::isRecord);
            default ->
                term.has(Trait.RECORD)
                        || (term.has(Trait.POLYMORPHIC)
                                && term.children().stream().anyMatch(Terms::isRecord));
        };
    }

    /** Whether a query's rows can be an input. */
    static boolean canCross(Block block) {
        return !block.outputs().isEmpty()
                && block.outputs().stream().allMatch(target -> target.name() != null && !isRecord(target.value()));
    }

    /** The column that has a term as its value. */
    static Alias.Attribute attribute(String name, Term value) {
        return new Alias.Attribute(
                name, value instanceof Ref ref ? ref.attribute().stored() : null, isRecord(value));
    }

    static boolean hasExactEquality(Term term) {
        return term instanceof Ref ref && ref.attribute().hasExactEquality();
    }

    static boolean haveSameType(Term first, Term second) {
        return first instanceof Ref a
                && second instanceof Ref b
                && a.attribute().hasSameTypeAs(b.attribute());
    }

    /** The first value that isn't null, in the type that both convert to. */
    static Term firstOf(Term first, Term second) {
        return Form.of("COALESCE(?, ?)", first, second).with(Trait.POLYMORPHIC);
    }

    /** A true condition that PostgreSQL tests only for a role that may run this SELECT, which must give no rows. */
    static Term privilegeCheck(String afterSelect) {
        return new Form(
                Kind.OTHER, Set.of(Trait.READS_TABLES), List.of(new Text("NOT EXISTS (SELECT " + afterSelect + ")")));
    }

    /** The two sides of an equality, each way round; nothing for any other condition. */
    static List<Equality> equalities(Term condition) {
        if (!(condition instanceof Form form) || form.kind() != Kind.EQUALS) {
            return List.of();
        }
        List<Term> sides = form.operands();
        return List.of(new Equality(sides.get(0), sides.get(1)), new Equality(sides.get(1), sides.get(0)));
    }

    record Equality(Term left, Term right) {}

    /** The keys 1, 2 and so on, of a GROUP BY over the first output columns. */
    static List<Term> firstOutputs(int count) {
        return IntStream.range(0, count).<Term>mapToObj(Output::new).toList();
    }

    /** The place of a term in a list, to which it is added if it isn't there. */
    static int placeIn(List<Term> terms, Term term) {
        int index = terms.indexOf(term);
        if (index < 0) {
            terms.add(term);
        }
        return index < 0 ? terms.size() - 1 : index;
    }
}
