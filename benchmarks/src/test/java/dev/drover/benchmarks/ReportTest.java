package dev.drover.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.benchmarks.Report.Unit;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ReportTest {
    @Test
    void showsMediansAndTheirRatiosAndSaysWhyAFigureIsAbsent() {
        Report report = new Report();
        Map<Target, Double> medians = Map.of(
                Target.POSTGRES, Turns.median(List.of(9_000.0, 1.0, 2_000.0)),
                Target.DROVER, Turns.median(List.of(4_000.0, 2_000.0)));
        report.compare("keyed select", Unit.PER_SECOND, medians, "can't prepare");
        assertThat(report.toString().lines().skip(1))
                .startsWith(
                        "| --- | ---: | ---: | ---: | ---: | ---: |",
                        "| keyed select | 2,000 | can't prepare | 3,000 | 1.50 |  |");
    }
}
