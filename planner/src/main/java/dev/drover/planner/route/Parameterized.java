package dev.drover.planner.route;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A read with some of its literals as parameters, so that statements of one shape can share a prepared statement.
 * Only literals that an integer column or a key must equal are taken: a generic plan suits those, and their types are
 * certain. Any other literal stays in the text.
 *
 * @param literals the literal for {@code $1}, {@code $2} and so on; {@link Source#literal} is its text-format value
 * @param types their type OIDs
 */
public record Parameterized(Template sql, List<Integer> literals, List<Integer> types) {
    private static final int MAX_PARAMETERS = 32;

    /** Null if the statement has parameters already, or no literal qualifies. */
    static @Nullable Parameterized of(Resolution resolution) {
        Source source = resolution.source();
        if (source.parameterCount() > 0) {
            return null;
        }
        List<Template.Edit> edits = new ArrayList<>();
        List<Integer> literals = new ArrayList<>();
        List<Integer> types = new ArrayList<>();
        // Equal expressions in a select list and in GROUP BY must stay equal, so only the outermost WHERE is touched.
        Expr where = resolution.statement() instanceof Query query && query.body() instanceof Query.Select select
                ? select.where().item()
                : null;
        for (Expr conjunct : where == null ? List.<Expr>of() : where.conjuncts()) {
            if (conjunct instanceof Expr.Operator equals
                    && equals.name().equals("=")
                    && equals.left() instanceof Expr.Column column
                    && equals.right() instanceof Expr.Literal literal
                    && literals.size() < MAX_PARAMETERS
                    && qualifies(resolution.binding(column), literal)) {
                literals.add(literal.index());
                types.add(
                        literal.kind() == LiteralKind.INT4
                                ? Oids.INT4
                                : literal.kind() == LiteralKind.INT8 ? Oids.INT8 : Oids.UNSPECIFIED);
                edits.add(new Template.Edit(literal.span(), "$" + literals.size()));
            }
        }
        return literals.isEmpty()
                ? null
                : new Parameterized(
                        Template.builder(source).copy(source.body(), edits).build(),
                        List.copyOf(literals),
                        List.copyOf(types));
    }

    /** A string qualifies only as a text key: any other could be invalid, and fail with other words than a literal. */
    private static boolean qualifies(Binding column, Expr.Literal literal) {
        if (!(column instanceof Binding.Field field) || !(field.range().origin() instanceof Range.Stored stored)) {
            return false;
        }
        KeyType type =
                KeyType.ofOid(stored.relation().columns().get(field.index()).typeOid());
        return literal.kind().isInteger()
                ? type == KeyType.INTEGER
                : literal.kind() == LiteralKind.STRING
                        && type == KeyType.TEXT
                        && field.index() == stored.relation().keyIndex();
    }
}
