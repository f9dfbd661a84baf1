package dev.drover.router.constraint;

import dev.drover.planner.schema.ForeignKey;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Name;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The foreign keys that Drover adds beside those on an id alone, which must be deferred whenever their originals are. */
public final class Twins {
    private Twins() {}

    /** The statement, naming the twins of its constraints too. */
    public static String include(Command.SetConstraints set, Source source, Schema schema, List<String> searchPath) {
        String twins = set.constraints().stream()
                .flatMap(name -> twinsOf(name, schema, searchPath))
                .distinct()
                .map(twin -> ", " + twin)
                .collect(Collectors.joining());
        int end = set.constraints().getLast().span().end();
        return source.text().substring(0, end) + twins + source.text().substring(end);
    }

    /** A name stands for every constraint so called in the first schema that has one. */
    private static Stream<String> twinsOf(Name name, Schema schema, List<String> searchPath) {
        for (String candidate : name.schema() == null ? searchPath : List.of(name.schema())) {
            List<Relation> tables = schema.relations().stream()
                    .filter(table -> table.name().schema().equals(candidate))
                    .filter(table -> named(table, name).findAny().isPresent())
                    .toList();
            if (!tables.isEmpty()) {
                return tables.stream()
                        .flatMap(table -> named(table, name)
                                .flatMap(original -> keys(table).filter(key -> key.isTwinOf(original))))
                        .map(twin -> Quote.qualified(candidate, twin.name()));
            }
        }
        return Stream.empty();
    }

    private static Stream<ForeignKey> named(Relation table, Name name) {
        return keys(table).filter(key -> key.name().equals(name.name()));
    }

    private static Stream<ForeignKey> keys(Relation table) {
        return table.constraints().foreignKeys().stream();
    }
}
