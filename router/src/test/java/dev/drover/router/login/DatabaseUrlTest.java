package dev.drover.router.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.planner.SqlError;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DatabaseUrlTest {
    @Test
    void libpqsVariablesGiveWhatTheUrlLeavesOut() {
        Map<String, String> environment = Map.of(
                "PGHOST", "db9", "PGPORT", "7", "PGDATABASE", "shop", "PGSSLMODE", "require", "PGSSLROOTCERT", "");

        assertThat(DatabaseUrl.parse("postgresql://", environment).address())
                .isEqualTo(new ShardAddress("db9", 7, "shop", SslMode.REQUIRE, null));
        assertThat(DatabaseUrl.parse("postgresql://db1:5/app?sslmode=disable", environment)
                        .address())
                .isEqualTo(new ShardAddress("db1", 5, "app", SslMode.DISABLE, null));
    }

    @Test
    void keepsTheLoginApartFromTheAddress() {
        DatabaseUrl url = DatabaseUrl.parse(" postgres://me:p%2Fa+s:s@w@db_1.example:6543/shop?sslmode=Require\r\n");
        assertThat(url)
                .isEqualTo(new DatabaseUrl(
                        new ShardAddress("db_1.example", 6543, "shop", SslMode.REQUIRE, null), "me", "p/a+s:s@w"))
                .hasToString("postgresql://db_1.example:6543/shop?sslmode=require");
    }

    @Test
    void aServerThatNeverAnswersIsNamed() throws IOException {
        try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            ShardAddress address =
                    new ShardAddress(silent.getInetAddress().getHostAddress(), silent.getLocalPort(), "app");
            Properties impatient = new Properties();
            impatient.setProperty("loginTimeout", "0.1");

            assertThatThrownBy(() -> address.open("me", null, impatient))
                    .hasMessage(address.hostAndPort() + ": Connection attempt timed out.");
        }
    }

    @Test
    void hasTheDefaultsOfLibpq() {
        assertThat(DatabaseUrl.parse("postgresql://me@[::1]").address()).isEqualTo(new ShardAddress("::1", 5432, "me"));
        assertThat(DatabaseUrl.parse("postgresql://h/d?sslrootcert=system&password=a%26b"))
                .isEqualTo(
                        new DatabaseUrl(new ShardAddress("h", 5432, "d", SslMode.VERIFY_FULL, "system"), null, "a&b"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mysql://me:hunter2@h/d",
                "postgresql://me:hunter2%@h/d",
                "postgresql://me:12/hunter2@h/d",
                "postgresql://me:hunter2@h:70000/d",
                "postgresql://me:hunter2@a,b/d",
                "postgresql://h/d?pasword=hunter2",
                "postgresql://me:hunter2@h/d?sslmode=yes",
                "postgresql://me:hunter2@h/d?sslmode=require&sslrootcert=system"
            })
    void refusesWithoutRepeatingThePassword(String url) {
        SqlError error = catchThrowableOfType(SqlError.class, () -> DatabaseUrl.parse(url));
        assertThat(error.code()).isEqualTo("22023");
        assertThat(error.fields().toString()).doesNotContain("hunter2");
    }

    @Test
    void readsBackAnyAddress() {
        Random random = new Random(3);
        List<SslMode> modes = List.of(SslMode.values());
        for (int round = 0; round < 500; round++) {
            SslMode mode = modes.get(random.nextInt(modes.size()));
            ShardAddress address =
                    new ShardAddress("h", 1 + round, oddText(random), mode, round % 2 == 0 ? null : oddText(random));
            assertThat(DatabaseUrl.parse(address.toString()).address()).isEqualTo(address);
        }
    }

    private static String oddText(Random random) {
        String alphabet = "aZ9 +%/?&=@:#'é語";
        StringBuilder text = new StringBuilder();
        random.ints(random.nextInt(1, 9), 0, alphabet.length()).forEach(at -> text.append(alphabet.charAt(at)));
        return text.toString();
    }
}
