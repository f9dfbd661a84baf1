package dev.drover.router.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.planner.SqlError;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FanoutSettingsTest {
    @Test
    void readsUnitsAsPostgresDoes() {
        Map<String, String> values = Map.of(
                "drover.shard_timeout", " 1.5 s",
                "drover.max_intermediate_size", "64",
                "drover.max_shards", "3",
                "drover.partial_results", "ON",
                "drover.pushdown", "");

        assertThat(FanoutSettings.read(values::get))
                .isEqualTo(new FanoutSettings(1500, 32, 3, 65_536, true, false, true));
    }

    @ParameterizedTest
    @CsvSource({
        "drover.shard_timeout, -1",
        "drover.shard_timeout, 5 MB",
        "drover.max_shards, many",
        "drover.max_concurrent_shards, 99999999999999999999999",
        "drover.max_intermediate_size, 1e9",
        "drover.single_shard_only, maybe"
    })
    void rejectsAnInvalidValueByName(String name, String value) {
        assertThatThrownBy(() -> FanoutSettings.validate(name, value))
                .isInstanceOfSatisfying(
                        SqlError.class, error -> assertThat(error.code()).isEqualTo("22023"))
                .hasMessageContaining(name);
    }
}
