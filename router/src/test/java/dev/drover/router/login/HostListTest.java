package dev.drover.router.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class HostListTest {
    @Test
    void eachHostGetsTheLoginTheDatabaseAndTheOptions() {
        List<ShardAddress> hosts = List.of(
                new ShardAddress("a", 5432, "shop", SslMode.REQUIRE, null),
                new ShardAddress("::1", 5433, "shop", SslMode.REQUIRE, null));
        assertThat(HostList.parse(" postgresql://me:x,y@a,[::1]:5433/shop?sslmode=require\r\n"))
                .isEqualTo(HostList.anyOf(hosts, "me", "x,y"));
    }

    @Test
    void aCommaElsewhereMakesNoList() {
        String url = "postgresql://me:x,y@a/sh,op";
        assertThat(HostList.parse(url)).isEqualTo(DatabaseUrl.parse(url));
    }

    @Test
    void aBadHostIsRefusedWithoutThePassword() {
        assertThatThrownBy(() -> HostList.parse("postgresql://me:hunter2@a,b:port/shop"))
                .hasMessageContaining("invalid database URL")
                .hasMessageNotContaining("hunter2");
    }
}
