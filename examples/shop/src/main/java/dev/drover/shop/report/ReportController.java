package dev.drover.shop.report;

import dev.drover.spring.counter.Counters;
import java.time.LocalDate;
import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
class ReportController {
    record Month(LocalDate month, long orders, long cents) {}

    private final JdbcClient sql;
    private final SalesProjection projection;
    private final Counters counters;

    ReportController(JdbcClient sql, SalesProjection projection, Counters counters) {
        this.sql = sql;
        this.projection = projection;
        this.counters = counters;
    }

    /** Exact: every shard sums its own orders. */
    @GetMapping("/reports/monthly")
    List<Month> byFanOut() {
        return byMonth("sales");
    }

    /** A moment behind, and no work for the other shards. */
    @GetMapping("/reports/monthly/projected")
    List<Month> fromProjection() {
        return byMonth("projected_sales");
    }

    @PostMapping("/reports/monthly/rebuild")
    @ResponseStatus(HttpStatus.ACCEPTED)
    void rebuild() {
        projection.rebuild();
    }

    @GetMapping("/reports/units-sold")
    long unitsSold() {
        return counters.sum("units sold");
    }

    private List<Month> byMonth(String source) {
        return sql.sql("SELECT month, sum(orders), sum(cents) FROM " + source + " GROUP BY month ORDER BY month")
                .query((row, number) -> new Month(row.getObject(1, LocalDate.class), row.getLong(2), row.getLong(3)))
                .list();
    }
}
