package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Conversions.Conversion;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Operator;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Name;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Token;
import dev.drover.planner.sql.Utility;
import java.util.BitSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds what the functions and operators in a statement's expressions need and do. */
final class CallSurvey {
    private static final String ONE_KEY = "Confine the statement to one key. If the function touches only reference "
            + "tables and one key's rows, say so with create_distributed_function.";

    private static final String CONVERT = "Drover can't tell whether it applies here. Let casts and domains read only "
            + "reference tables, and call other functions by name.";

    private final CodeSurvey code;
    private final Survey survey;
    private final Pruning pruning;
    private final Conduct conduct;
    private final IdentityHashMap<Expr, Analysis.Need> needs = new IdentityHashMap<>();

    CallSurvey(CodeSurvey code, Survey survey, Pruning pruning, Conduct conduct) {
        this.code = code;
        this.survey = survey;
        this.pruning = pruning;
        this.conduct = conduct;
    }

    Analysis.Need need(Expr call) {
        return needs.getOrDefault(call, Analysis.Need.NOTHING);
    }

    /** @param movable whether a plan over several shards can choose where a call runs */
    void expression(Expr expr, Inputs inputs, boolean movable) {
        Names names = inputs.resolution().names();
        switch (expr) {
            case Expr.Call call -> call(call, inputs, movable);
            case Expr.Operator operator -> operator(names, operator.schema(), operator.name());
            case Expr.AnyArray any -> operator(names, any.schema(), any.operator());
            case Expr.AnyQuery any -> operator(names, any.schema(), any.operator());
            case Expr.Cast cast -> cast(cast, names, movable);
            case Expr.Column column
            when !column.qualifier().isEmpty() && inputs.resolution().binding(column) instanceof Binding.NotFound ->
                asField(names, column.span(), column.name());
            case Expr.Field field when field.name() != null -> asField(names, field.span(), field.name());
            default -> {}
        }
    }

    private void cast(Expr.Cast cast, Names names, boolean movable) {
        if (cast.type().name().name().startsWith("reg")) {
            conduct.needs(Footprint.HOME_BY_DEFAULT);
            conduct.add(Conduct.Trait.IMPURE);
        }
        for (Conversion conversion : new Conversions(code, survey.callerNames()).written(cast, names)) {
            Footprint footprint = conversion.footprint();
            boolean moves =
                    movable && onlyReads(conversion.body()) && footprint.parts().isEmpty();
            note(cast, footprint);
            survey.runs(conversion.what(), conversion.body(), footprint, moves ? null : CONVERT);
        }
    }

    /** No plan can choose where these run, since nothing in the statement shows where they apply. */
    void automaticConversions(Resolution resolution) {
        Statement statement = resolution.statement();
        if (!code.schema().convertsWithCode()
                || !(statement instanceof Utility.Call
                        || !statement.findAll(Query.class).isEmpty()
                        || !statement.findAll(Dml.class).isEmpty())) {
            return;
        }
        List<Token> tokens = Lexer.tokens(resolution.source());
        BitSet written = new BitSet();
        for (Expr.Cast cast : statement.findAll(Expr.Cast.class)) {
            written.set(cast.type().span().start(), cast.type().span().end());
        }
        List<Token> others =
                tokens.stream().filter(token -> !written.get(token.start())).toList();
        boolean unlisted = resolution.ranges().stream().anyMatch(range -> range.origin() instanceof Range.Unlisted);
        Conversions conversions = new Conversions(code, survey.callerNames());
        Stream.concat(
                        conversions.automaticCasts(Conversions.words(tokens), unlisted).stream(),
                        conversions.automaticChecks(Conversions.words(others)).stream())
                .forEach(found -> survey.runs(found.what(), found.body(), found.footprint(), CONVERT));
    }

    private static boolean onlyReads(Conduct body) {
        return !body.has(Conduct.Trait.WRITES) && !body.has(Conduct.Trait.UNREADABLE);
    }

    private void operator(Names names, @Nullable String qualifier, String symbol) {
        for (Operator operator : names.operators(qualifier, symbol)) {
            code.schema()
                    .routines(operator.function())
                    .forEach(function -> unseenArguments(function, "operator " + symbol));
        }
    }

    /** {@code row.name} calls a function if the row has no such field. */
    private void asField(Names names, Span span, String name) {
        for (Routine function : names.routines(new Name(span, List.of(name)))) {
            if (function.accepts(1)
                    && !function.parameters().isEmpty()
                    && !DataType.isFixedOid(function.parameters().getFirst().typeOid())) {
                unseenArguments(function, "function " + function.name());
            }
        }
    }

    private void unseenArguments(Routine function, String what) {
        Conduct body = code.routine(function, survey.callerNames(), null);
        volatility(function);
        survey.runs(
                what,
                body,
                body.footprint().replace(leaf -> leaf instanceof KeyFilter.Symbol ? KeyFilter.ALL : leaf),
                ONE_KEY);
    }

    private void call(Expr.Call call, Inputs inputs, boolean movable) {
        String name = call.name().name();
        List<Expr> args = inputs.arguments(call);
        List<Routine> routines = inputs.resolution().names().routines(call, args.size());
        routines.forEach(this::volatility);
        if ("drover".equals(call.name().schema()) && BuiltIns.STAND_INS.contains(name)) {
            builtIn(call, inputs, movable);
            return;
        }
        if (BuiltIns.CATALOG_CALLS.contains(name) || routines.stream().anyMatch(CallSurvey::isDrovers)) {
            catalogCall(call, routines);
            return;
        }
        if (Names.isInTemporarySchema(call.name())) {
            Conduct body = new Conduct();
            body.unreadable(code.schema(), "is temporary, so Drover can't read it");
            CodeSurvey.mayDoAnything(body);
            survey.runs("function " + call.name(), body, body.footprint(), "Make it an ordinary function.");
        }
        if (routines.isEmpty()) {
            conduct.add(Conduct.Trait.IMPURE);
        }
        if (routines.isEmpty() || routines.stream().anyMatch(CallSurvey::isNative)) {
            builtIn(call, inputs, movable);
        }
        for (Routine routine : routines) {
            Conduct body = code.routine(routine, survey.callerNames(), null);
            Footprint footprint = body.footprint().replace(leaf -> argument(call, args, routine, leaf));
            boolean inlinable =
                    routine.code() != null && routine.code().language().equals("sql");
            boolean moves = movable
                    && onlyReads(body)
                    && (inlinable || footprint.parts().isEmpty());
            note(call, footprint);
            String kind = routine.kind() == Routine.Kind.PROCEDURE ? "procedure " : "function ";
            survey.runs(kind + routine.name(), body, footprint, moves ? null : ONE_KEY);
        }
    }

    private static boolean isNative(Routine routine) {
        return routine.code() == null || routine.code().language().equals("c");
    }

    private static boolean isDrovers(Routine routine) {
        return routine.name().schema().equals("drover")
                && !List.of("uuidv7", "exact_text", "exact_value")
                        .contains(routine.name().name());
    }

    private void catalogCall(Expr.Call call, List<Routine> routines) {
        if (BuiltIns.CARRIERS.contains(call.name().name())) {
            throw SqlError.of(SqlState.INSUFFICIENT_PRIVILEGE, "only a router can call " + call.name());
        }
        Conduct body = new Conduct();
        body.add(Conduct.Trait.IMPURE);
        if (routines.isEmpty() || routines.stream().anyMatch(r -> r.volatility() == Routine.Volatility.VOLATILE)) {
            body.add(Conduct.Trait.WRITES, Conduct.Trait.CALLS_CATALOG);
        }
        body.needs(Footprint.HOME, "uses Drover's catalog on the home shard");
        survey.runs("function " + call.name(), body, Footprint.HOME, "Call it in a statement of its own.");
    }

    private void volatility(Routine routine) {
        if (routine.volatility() == Routine.Volatility.VOLATILE) {
            conduct.add(Conduct.Trait.IMPURE);
        }
    }

    private void note(Expr call, Footprint footprint) {
        Analysis.Need need = !footprint.parts().isEmpty()
                ? Analysis.Need.DISTRIBUTED_TABLES
                : footprint.needsHome() ? Analysis.Need.HOME : Analysis.Need.NOTHING;
        needs.merge(call, need, (a, b) -> a.compareTo(b) > 0 ? a : b);
    }

    /** A leaf of a routine's footprint in the caller's terms. */
    private KeyFilter argument(Expr.Call call, List<Expr> args, Routine routine, KeyFilter leaf) {
        if (!(leaf instanceof KeyFilter.Symbol symbol)) {
            return leaf;
        }
        int index = Integer.parseInt(symbol.name().substring(1)) - 1;
        // The OUT parameters of a procedure have arguments too, which may come first.
        boolean shifted = routine.kind() == Routine.Kind.PROCEDURE
                && args.size() > routine.parameters().size();
        Expr argument = null;
        for (int i = 0; i < args.size(); i++) {
            if (args.get(i) instanceof Expr.NamedArg named) {
                argument = named.name().equals(routine.parameters().get(index).name()) ? named.value() : argument;
            } else if (i == index && (!shifted || isAfterInputs(call, routine))) {
                argument = args.get(i);
            }
        }
        return argument == null ? KeyFilter.ALL : pruning.argumentKeys(call, argument, symbol.type());
    }

    /** Whether the placeholders for OUT parameters, written as NULL by custom, are exactly the last arguments. */
    private static boolean isAfterInputs(Expr.Call call, Routine routine) {
        return IntStream.range(0, call.args().size())
                .allMatch(i -> call.args().get(i) instanceof Expr.Null
                        == (i >= routine.parameters().size()));
    }

    private void builtIn(Expr.Call call, Inputs inputs, boolean movable) {
        String name = call.name().name();
        List<Expr> args = call.args();
        Conduct body = new Conduct();
        if (name.equals("set_config") && args.size() == 3) {
            Operand setting = inputs.operand(args.get(0));
            conduct.settings.add(new Effects.SettingChange(setting, inputs.operand(args.get(2))));
        }
        Effects.Kind effect = BuiltIns.effect(name);
        if (effect != null) {
            body.effects.add(effect);
        }
        if (BuiltIns.writes(name)) {
            body.add(Conduct.Trait.WRITES);
        }
        boolean runsSql = BuiltIns.runsSql(name, args.size());
        if (runsSql) {
            body.unreadable(code.schema(), "runs SQL of its own");
        } else if (!name.equals("nextval") || args.size() != 1 || !isDivided(args.getFirst(), inputs)) {
            body.needs(BuiltIns.footprint(name), "only has a meaning on the home shard");
        }
        Footprint footprint = body.footprint();
        if (!footprint.isAnywhere()) {
            body.add(Conduct.Trait.IMPURE);
        }
        note(call, footprint);
        String wayOut = runsSql ? "Send that SQL as a statement." : "Call it in a statement of its own.";
        survey.runs("function " + name, body, footprint, movable && !runsSql ? null : wayOut);
    }

    private boolean isDivided(Expr sequence, Inputs inputs) {
        String name = inputs.pinnedText(sequence);
        if (name == null || !name.matches("(\\w+|\"[^\"]+\")(\\.(\\w+|\"[^\"]+\"))?")) {
            return false;
        }
        List<String> parts = Lexer.tokens(name, true).stream()
                .filter(Token::isName)
                .map(Token::text)
                .toList();
        Relation relation =
                parts.isEmpty() ? null : inputs.resolution().names().relation(new Name(sequence.span(), parts));
        return relation != null && code.isDivided(relation);
    }
}
