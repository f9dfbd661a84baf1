package dev.drover.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.planner.SqlError;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServeSettingsTest {
    private static final DatabaseUrl HOME = DatabaseUrl.parse("postgresql://admin@localhost/app");

    @TempDir
    Path dir;

    @Test
    void readsAFileAsEditorsSaveIt() throws IOException {
        ServeSettings settings = read("\uFEFFPort=7000\r\n\r\n# note\r\n  pool_wait = '2 min' # long\r\n"
                + "max_message_size = 4mb\r\ncatalog = postgresql://me:a#b@db/app  # home\r\nhost = \"::1\"");
        RouterConfig config = settings.routerConfig(HOME, InetAddress.getLoopbackAddress());
        assertThat(settings.port()).contains(7000);
        assertThat(settings.host()).contains("::1");
        assertThat(settings.catalog().map(DatabaseUrl::password)).contains("a#b");
        assertThat(config.poolWait()).isEqualTo(Duration.ofMinutes(2));
        assertThat(config.maxMessageBytes()).isEqualTo(4 << 20);
        assertThat(config.poolSize()).isEqualTo(RouterConfig.of(HOME).poolSize());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            pool_sise = 5                  | unknown setting "pool_sise"       | Did you mean "pool_size"?
            tls_cert = a                   | unknown setting "tls_cert"        | Did you mean "tls_certificate"?
            colour = red                   | unknown setting "colour"          | The settings are catalog,
            pool_size = 0                  | invalid value for pool_size       | from 1 to 10000
            pool_wait = 30                 | invalid value for pool_wait       | in ms, s, min or h
            max_message_size = 9999999999GB| invalid value for max_message_size| 1kB to 1GB
            require_tls = maybe            | invalid value for require_tls     | on or off
            tls_key = absent.pem           | invalid value for tls_key         | no readable file
            tls_key = drover.conf          | invalid value for tls_key         | Set tls_certificate too
            tls_certificate = drover.conf  | invalid value for tls_certificate | Set tls_key too
            log_format = xml               | invalid value for log_format      | one of text, json
            log_min_duration = 5           | invalid value for log_min_duration| in ms, s, min or h
            port = 2                       | port is already set on line 1     | Remove one
            host =                         | the value is missing              | Give one
            host = 'a                      | quotes don't match                | End the value
            catalog: postgres://a:hunter2@h| isn't a setting                   | name = value
            catalog = x://a:hunter2@h      | invalid database URL              | postgresql://
            """)
    void aMistakeIsNamedWithItsLine(String line, String message, String hint) {
        assertThatThrownBy(() -> read("port = 1\n\n" + line)).isInstanceOfSatisfying(SqlError.class, error -> {
            assertThat(error.getMessage()).contains("drover.conf, line 3: ", message);
            assertThat(error.fields().get(SqlError.HINT)).contains(hint);
            assertThat(error.fields().toString()).doesNotContain("hunter2");
        });
    }

    @Test
    void offLoopbackTlsIsRequiredUnlessSwitchedOff() throws IOException {
        InetAddress everywhere = InetAddress.getByAddress(new byte[4]);
        assertThatThrownBy(() -> ServeSettings.read(null).routerConfig(HOME, everywhere))
                .hasMessageContaining("must use TLS");
        assertThat(read("require_tls = OFF").routerConfig(HOME, everywhere).tlsRequired())
                .isFalse();
    }

    private ServeSettings read(String text) throws IOException {
        return ServeSettings.read(Files.writeString(dir.resolve("drover.conf"), text));
    }
}
