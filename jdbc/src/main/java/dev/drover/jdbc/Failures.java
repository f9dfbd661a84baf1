package dev.drover.jdbc;

import dev.drover.planner.SqlError;
import java.sql.SQLException;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The router's errors as JDBC's. */
final class Failures {
    private Failures() {}

    static SQLException toSqlException(SqlError error) {
        String message = Stream.of(SqlError.MESSAGE, SqlError.DETAIL, SqlError.HINT)
                .map(error.fields()::get)
                .filter(Objects::nonNull)
                .collect(Collectors.joining("\n  "));
        return new SQLException(message, error.code(), error);
    }
}
