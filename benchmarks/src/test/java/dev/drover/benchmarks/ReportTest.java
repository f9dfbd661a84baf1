package dev.drover.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ReportTest {
    @Test
    void newFiguresReplaceTheirRowsAndLeaveTheRestOfThePage() {
        Report report = new Report();
        double median = Turns.median(List.of(9_000.0, 1.0, 2_000.0));
        report.table("Work (rate)", "Rate", "Ratio").add("select", Table.whole(median), Table.ratio(3_000.0, median));
        report.table("Memory", "MB").add("idle", Table.tenths(1.25e3));

        assertThat(report.into("""
                Before.

                | Work (rate) | Rate | Ratio |
                | --- | ---: | ---: |
                | select | 1 | 1.00 |
                | update | 7 |  |

                After.
                """)).isEqualTo("""
                Before.

                | Work (rate) | Rate | Ratio |
                | --- | ---: | ---: |
                | select | 2,000 | 1.50 |
                | update | 7 |  |

                After.

                | Memory | MB |
                | --- | ---: |
                | idle | 1,250.0 |
                """);
    }
}
