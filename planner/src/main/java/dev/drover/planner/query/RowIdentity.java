package dev.drover.planner.query;

import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Text;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.UniqueKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Names a row of a join by one text, with which a later step finds it again. A primary key still finds a row that
 * was updated in between, as PostgreSQL's own locking does. Failing that, a ctid names one version of the row.
 */
final class RowIdentity {
    private final From.Table first;
    private final List<Term> parts = new ArrayList<>();

    /** {@code first} is a distributed table among the tables that is never null. */
    RowIdentity(From.Table first, List<From.Leaf> tables) {
        this.first = first;
        add(first);
        tables.stream().filter(table -> !table.equals(first)).forEach(table -> add((From.Table) table));
        // These tell apart the same ctid on two shards.
        relation(first).placingColumns().forEach(column -> Terms.placeIn(parts, new Ref(first.alias(), column.name())));
    }

    private void add(From.Table table) {
        parts.addAll(locator(table));
        if (primaryKey(table).isEmpty()) {
            parts.add(Form.of("?.tableoid", new Text(table.alias().name())));
        }
    }

    List<Term> parts() {
        return parts;
    }

    Term text() {
        return text(parts);
    }

    static Term text(List<? extends Term> parts) {
        List<Term> texts = Terms.mapAll(List.copyOf(parts), part -> Form.cast(part, "pg_catalog.text"));
        return Form.cast(Form.joined(Kind.OTHER, "ARRAY[", texts, "]"), "pg_catalog.text");
    }

    /** The conditions that keep just the rows whose {@link #text} is in the input, and that an index can serve. */
    List<Term> among(From.Input texts) {
        List<Term> values = new ArrayList<>();
        for (Ref column : locator(first)) {
            Column stored = column.attribute().stored();
            Term part = Form.of(
                    "(CAST(? AS pg_catalog.text[]))[" + (values.size() + 1) + "]",
                    texts.alias().column(0));
            values.add(Form.cast(part, stored == null ? "pg_catalog.tid" : stored.typeSql()));
        }
        return List.of(
                Form.of("? IN (?)", Form.joined(Kind.OTHER, "(", locator(first), ")"), Select.of(values, texts)),
                Form.of("? IN (?)", text(), texts.selectAll()));
    }

    private static List<Ref> locator(From.Table table) {
        List<Ref> key = primaryKey(table);
        return key.isEmpty() ? List.of(new Ref(table.alias(), "ctid")) : key;
    }

    /** None unless it is of integers, uuids and text, whose text depends on no setting. */
    private static List<Ref> primaryKey(From.Table table) {
        List<Ref> key = relation(table).constraints().uniqueKeys().stream()
                .filter(UniqueKey::primary)
                .flatMap(primary -> primary.columns().stream())
                .map(column -> new Ref(table.alias(), column))
                .toList();
        return key.stream().allMatch(column -> column.attribute().keyType() != null) ? key : List.of();
    }

    private static Relation relation(From.Table table) {
        return Objects.requireNonNull(table.relation());
    }
}
