package dev.drover.planner.write;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.route.Arguments;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import java.util.function.IntUnaryOperator;

/** The key or the split column in a row of VALUES, as far as the router can read it. */
public sealed interface KeyOperand {
    record Digits(int literal, boolean negated) implements KeyOperand {}

    record Text(int literal) implements KeyOperand {}

    record Parameter(int number) implements KeyOperand {}

    record Expression() implements KeyOperand {}

    /** The value as it will be stored, or {@link Key#UNSURE} if PostgreSQL must work it out. */
    default Key read(KeyReader reader, Arguments arguments, IntUnaryOperator typeOfParameter) {
        return switch (this) {
            case Digits digits ->
                Key.of((digits.negated ? -1 : 1) * arguments.source().literalLong(digits.literal));
            case Text text -> reader.ofString(arguments.source().literal(text.literal), arguments.charset());
            case Parameter parameter -> {
                Arguments.Parameter bound = arguments.parameter(parameter.number);
                byte[] value = bound.value();
                if (value == null
                        || KeyType.ofOrderedOid(typeOfParameter.applyAsInt(parameter.number)) != reader.type()) {
                    yield Key.UNSURE;
                }
                yield bound.binary()
                        ? reader.ofBinaryFormat(value, 0, value.length, arguments.charset())
                        : reader.ofTextFormat(value, 0, value.length, arguments.charset());
            }
            case Expression expression -> Key.UNSURE;
        };
    }

    static KeyOperand of(Expr key, KeyType type, Names names) {
        return switch (key) {
            case Expr.Literal literal when literal.kind() == LiteralKind.STRING -> new Text(literal.index());
            case Expr.Literal literal
            when literal.kind().isInteger() && type == KeyType.INTEGER -> new Digits(literal.index(), false);
            case Expr.Operator minus
            when minus.left() == null
                    && minus.schema() == null
                    && minus.name().equals("-")
                    && minus.right() instanceof Expr.Literal
                    && of(minus.right(), type, names) instanceof Digits digits -> new Digits(digits.literal, true);
            case Expr.Param param -> new Parameter(param.number());
            case Expr.Cast cast
            when !cast.type().modified() && !cast.type().array() -> {
                DataType target = names.type(cast.type().name());
                yield target != null && KeyType.ofOrderedOid(target.oid()) == type
                        ? of(cast.value(), type, names)
                        : new Expression();
            }
            default -> new Expression();
        };
    }
}
