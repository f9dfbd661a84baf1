package dev.drover.planner.write;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * SQL with which a statement that runs as several keeps from the rows that it has written. written.sql is the shard's side.
 *
 * @param noted what identifies a row in RETURNING
 * @param test whether the row at hand has been noted
 */
public record WrittenRows(String noted, String test) {
    private static final String RUN = WriteSql.hole(WriteSql.RUN);

    /** The parts of an upsert can themselves be one of the writes of a WITH, so each kind has notes of its own. */
    public enum Steps {
        WRITES_OF_WITH,
        PARTS_OF_UPSERT,
        /** Not rows, but the keys that they have given up. */
        VACATED_KEYS;

        /** What fills the hole {@link WriteSql#RUN}. */
        public String newRun() {
            return Quote.literal(name().charAt(0)
                    + Long.toHexString(ThreadLocalRandom.current().nextLong() | Long.MIN_VALUE));
        }
    }

    /** The columns must tell apart the rows that are tested. */
    static WrittenRows byColumns(Range target, List<String> columns) {
        String identity = columns.stream()
                .map(column -> Quote.qualified(target.name(), column))
                .collect(Collectors.joining(", ", "drover.exact_text(ROW(", "))"));
        return new WrittenRows(identity, "drover.was_written(" + RUN + ", " + identity + ")");
    }

    /** @param movable the target, if a write may take a row out of its shard or partition */
    static WrittenRows byPlace(Range target, @Nullable Relation movable) {
        String name = Quote.identifier(target.name());
        String place = name + ".tableoid, " + name + ".ctid";
        String table =
                movable == null ? "" : ", " + Quote.literal(movable.name().sql());
        return new WrittenRows(
                "drover.place_of(" + place + ")",
                "drover.was_written_at(" + RUN + ", " + place + ", " + name + ".xmax" + table + ")");
    }

    /** For RETURNING. Its value is the text 0. */
    String note() {
        return "drover.note_written(" + RUN + ", " + noted + ")";
    }

    /** Has DO UPDATE fail at a written row, as it does in one statement; or else pass over it. */
    Template.Edit guard(Source source, Part.OnConflict conflict, List<Template.Edit> inner, boolean fails) {
        Template.Builder sql = Template.builder(source)
                .text(" WHERE CASE WHEN " + test() + " THEN " + (fails ? "drover.conflicts_twice()" : "false")
                        + " ELSE ");
        if (conflict.where().isPresent()) {
            sql.copy(conflict.where().content(), inner);
        } else {
            sql.text("true");
        }
        return new Template.Edit(conflict.where().span(), sql.text(" END").build());
    }
}
