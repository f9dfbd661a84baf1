package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Block.Target;
import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Loose;
import dev.drover.planner.query.Term.Output;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Shared;
import dev.drover.planner.query.Term.Text;
import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.schema.Column;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Writes a query as one step's SQL, and notes what that reads. */
final class Printer {
    private final Source source;
    private final List<Template> pieces = new ArrayList<>();
    private final List<StepSql.Hole> holes = new ArrayList<>();
    private final Map<Integer, Step.Input> inputs = new LinkedHashMap<>();
    private Template.Builder piece;
    private int emptyRows;
    private boolean afterWord;
    private boolean readsTables;
    private boolean waitsForRows;
    private boolean needsHome;

    record Printed(StepSql sql, List<Step.Input> inputs, Step.Site site) {}

    private Printer(Source source) {
        this.source = source;
        piece = Template.builder(source);
    }

    static Printed print(Source source, Block block, boolean needsDomains) {
        Printer printer = new Printer(source);
        printer.block(block);
        printer.pieces.add(printer.piece.build());
        return new Printed(
                new StepSql(
                        List.copyOf(printer.pieces),
                        List.copyOf(printer.holes),
                        printer.readsTables,
                        printer.waitsForRows,
                        storedColumns(block),
                        needsDomains),
                List.copyOf(printer.inputs.values()),
                printer.needsHome ? Step.Site.HOME : Step.Site.ANY);
    }

    private static List<Column> storedColumns(Block block) {
        if (!(block instanceof Select select)) {
            return List.of();
        }
        List<Alias> tables = Terms.leaves(select.from()).stream()
                .filter(From.Table.class::isInstance)
                .map(From.Leaf::alias)
                .toList();
        List<Column> columns = new ArrayList<>();
        for (Term value : select.values()) {
            Column stored = value instanceof Ref ref && tables.contains(ref.alias())
                    ? ref.attribute().stored()
                    : null;
            if (stored == null) {
                return List.of();
            }
            columns.add(stored);
        }
        return List.copyOf(columns);
    }

    /** Keeps a name apart from a keyword that the client wrote right beside a quoted one. */
    private Printer text(String sql) {
        if (!sql.isEmpty()) {
            piece.text(afterWord && isWord(sql.charAt(0)) ? " " + sql : sql);
            afterWord = isWord(sql.charAt(sql.length() - 1));
        }
        return this;
    }

    private static boolean isWord(char c) {
        return Character.isLetterOrDigit(c) || c == '_' || c == '"' || c == '$' || c > '\u007f';
    }

    private Printer hole(StepSql.Hole hole) {
        pieces.add(piece.build());
        piece = Template.builder(source);
        holes.add(hole);
        afterWord = false;
        return this;
    }

    private <T> Printer list(String before, List<T> items, String separator, Consumer<T> print) {
        for (int i = 0; i < items.size(); i++) {
            text(i == 0 ? before : separator);
            print.accept(items.get(i));
        }
        return this;
    }

    private Printer terms(String before, List<Term> terms) {
        return list(before, terms, ", ", this::term);
    }

    private Printer conditions(String before, List<Term> conditions) {
        return list(before, conditions, " AND ", condition -> {
            boolean loose = condition.is(Kind.OR);
            text(loose ? "(" : "").term(condition).text(loose ? ")" : "");
        });
    }

    private Printer term(Term term) {
        switch (term) {
            case Text text -> text(text.sql());
            case Term.Literal literal -> {
                piece.literal(literal.index());
                afterWord = true;
            }
            case Ref ref
            when ref.isTableName() -> text(ref.alias().name() + ".tableoid::pg_catalog.regclass::pg_catalog.text");
            case Ref ref -> text(ref.alias().name() + (ref.isWholeRow() ? "" : "." + Quote.identifier(ref.column())));
            case Loose loose -> text(loose.sql());
            case Output output -> text(Integer.toString(output.index() + 1));
            case Form form -> {
                notice(form);
                for (Term part : form.parts()) {
                    term(part);
                }
            }
            case Aggregate call -> aggregate(call);
            case Term.TypeOf type -> hole(new StepSql.Hole.ColumnType(type.input(), type.column()));
            case Block block -> block(block);
            case From from -> from(from);
            case Shared shared -> throw new IllegalStateException("a shared subquery has no input");
        }
        return this;
    }

    private void notice(Term term) {
        if (term instanceof From.Table table) {
            readsTables = true;
            needsHome |= table.footprint() == null && !table.isEverywhere();
        }
        readsTables |= term.has(Trait.READS_TABLES) || term.has(Trait.HOME_ONLY);
        needsHome |= term.has(Trait.HOME_ONLY);
    }

    private void aggregate(Aggregate call) {
        text("pg_catalog." + call.name() + (call.distinct() ? "(DISTINCT " : "("));
        terms("", call.args()).text(call.args().isEmpty() ? "*)" : ")");
        conditions(" FILTER (WHERE ", call.filter()).text(call.filter().isEmpty() ? "" : ")");
    }

    private Printer block(Block block) {
        switch (block) {
            case Select select -> select(select);
            case Block.Values values -> terms("VALUES ", values.rows()).order(values.order());
            case Block.SetOperation operation -> {
                String operator = " " + operation.kind() + (operation.all() ? " ALL " : " ");
                list(
                        "",
                        operation.operands(),
                        operator,
                        operand -> text("(").block(operand).text(")"));
                order(operation.order());
            }
            case Block.With with -> {
                text(with.recursive() ? "WITH RECURSIVE " : "WITH ");
                for (int i = 0; i < with.names().size(); i++) {
                    text(i == 0 ? "" : ", ").text(with.names().get(i).name());
                    term(with.definitions().get(i));
                }
                text(" ").block(with.body());
            }
        }
        return this;
    }

    private void select(Select select) {
        text(select.distinct().present() ? "SELECT DISTINCT" : "SELECT");
        terms(" ON (", select.distinct().on()).text(select.distinct().on().isEmpty() ? "" : ")");
        list(" ", select.outputs(), ", ", this::target);
        list(" FROM ", select.from().items(), ", ", this::from);
        conditions(" WHERE ", select.from().conditions());
        Block.Grouping grouping = select.grouping();
        terms(grouping.distinct() ? " GROUP BY DISTINCT " : " GROUP BY ", grouping.keys());
        conditions(" HAVING ", grouping.having());
        terms(" WINDOW ", select.windows());
        order(select.order());
        select.locks().forEach(this::lock);
    }

    private void target(Target target) {
        term(target.value());
        String name = target.name();
        if (name != null && !(target.value() instanceof Ref ref && ref.column().equals(name))) {
            text(" AS " + Quote.identifier(name));
        }
    }

    private void order(Order order) {
        list(" ORDER BY ", order.keys(), ", ", key -> term(key.value()).text(key.direction()));
        Term limit = order.limit();
        Term offset = order.offset();
        if (limit != null && order.withTies()) {
            text(" FETCH FIRST (").term(limit).text(") ROWS WITH TIES");
        } else if (limit != null) {
            text(" LIMIT ").term(limit);
        }
        if (offset != null) {
            text(" OFFSET ").term(offset);
        }
    }

    private void lock(Block.Lock lock) {
        text(" FOR " + lock.strength().name().replace('_', ' '));
        list(" OF ", lock.of(), ", ", alias -> text(alias.name()));
        if (lock.waiting() == Part.Locking.Wait.BLOCK) {
            waitsForRows = true;
        } else {
            text(" " + lock.waiting().name().replace('_', ' '));
        }
    }

    private Printer from(From from) {
        switch (from) {
            case From.Table table -> {
                notice(table);
                text(table.name() + " AS " + table.alias().name());
                text(table.alias().isOpen() ? table.alias().columnList() : "").terms(" ", table.sample());
            }
            case From.View view -> {
                Terms.findAll(view.definition(), Term.class).forEach(this::notice);
                text(view.relation().name().sql()).alias(view.alias());
            }
            case From.Derived derived ->
                text(Terms.isClosed(derived.query()) ? "(" : "LATERAL (")
                        .term(derived.query())
                        .text(")")
                        .alias(derived.alias());
            case From.Functions functions when functions.alias().isOpen() -> term(functions.text());
            case From.Functions functions ->
                text("LATERAL (SELECT * FROM ").term(functions.text()).text(")").alias(functions.alias());
            case From.CteUse use -> text(use.cte().name() + " AS " + use.alias().name() + use.columnList());
            case From.Input input -> {
                if (input.step() != null) {
                    inputs.putIfAbsent(input.id(), new Step.Input(input.id(), input.step(), input.lookupColumns()));
                }
                hole(new StepSql.Hole.Rows(input.id())).alias(input.alias());
            }
            case From.Inner inner -> inner(inner);
            case From.Outer outer -> {
                text("(").from(outer.left()).text(outer.full() ? " FULL JOIN " : " LEFT JOIN ");
                from(outer.right()).on(outer.conditions()).text(")");
            }
            case From.Unit unit -> throw new IllegalStateException("a unit has no input");
        }
        return this;
    }

    private void alias(Alias alias) {
        text(" AS " + alias.name() + alias.columnList());
    }

    /** One side of an outer join. Its conditions need a join to belong to, so a lone item is joined to an empty row. */
    private void inner(From.Inner inner) {
        List<From> items = inner.items();
        if (items.size() == 1 && inner.conditions().isEmpty()) {
            from(items.getFirst());
        } else if (items.size() == 1) {
            text("(").from(items.getFirst()).text(" JOIN (SELECT) AS _e" + ++emptyRows);
            on(inner.conditions()).text(")");
        } else {
            list("(", items.subList(0, items.size() - 1), " CROSS JOIN ", this::from);
            text(" JOIN ").from(items.getLast()).on(inner.conditions()).text(")");
        }
    }

    private Printer on(List<Term> conditions) {
        return conditions(" ON ", conditions.isEmpty() ? List.of(Terms.TRUE) : conditions);
    }
}
