package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * A part of a parsed statement. Names are folded and truncated as PostgreSQL does it. A span leaves out parentheses
 * that only group the node, so text moved into another expression needs its own. The tree is at most {@link
 * Parser#MAX_DEPTH} deep, so walking it by recursion is safe.
 */
public sealed interface Node permits Statement, Expr, FromItem, Query.Body, Part {
    Span span();

    /** The nodes directly below this one. */
    default List<Node> children() {
        return Children.of(this);
    }

    /** Visits this node and, wherever the visitor answers true, the nodes below; parents come first. */
    default void walk(Predicate<Node> visitor) {
        if (visitor.test(this)) {
            for (Node child : children()) {
                child.walk(visitor);
            }
        }
    }

    /** Every node of a type, from this one down, subqueries included. */
    default <T> List<T> findAll(Class<T> type) {
        List<T> found = new ArrayList<>();
        walk(node -> {
            if (type.isInstance(node)) {
                found.add(type.cast(node));
            }
            return true;
        });
        return found;
    }
}
