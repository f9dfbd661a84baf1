package dev.drover.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.sql.SQLException;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JdbcUrlTest {
    private static JdbcUrl parse(String rest) throws SQLException {
        return JdbcUrl.parse("jdbc:drover:" + rest, new Properties());
    }

    @Test
    void optionsGoToTheRouterOrToTheSession() throws Exception {
        JdbcUrl url = parse("//[::1]/my%20db?user=app&password=p%26w&droverPoolSize=7&currentSchema=shop");
        assertThat(url.router().catalog())
                .isEqualTo(new DatabaseUrl(new ShardAddress("::1", 5432, "my db"), "app", "p&w"));
        assertThat(url.router().poolSize()).isEqualTo(7);
        assertThat(url.session()).containsOnlyKeys("currentSchema", "ApplicationName");
        assertThat(url.toString()).doesNotContain("p&w");
    }

    @ParameterizedTest
    @CsvSource({
        "ssl=true, sslmode=verify-full",
        "sslmode=require&sslrootcert=/ca.pem, sslmode=require&sslrootcert=%2Fca.pem",
        "ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory, sslmode=require",
        "sslmode=require&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory, sslmode=verify-full&sslrootcert=system"
    })
    void tlsOptionsKeepTheirMeaning(String given, String meant) throws Exception {
        assertThat(parse("//db/app?" + given).router().catalog()).hasToString("postgresql://db:5432/app?" + meant);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "//a,/app | a list of its servers",
                "//db | one host",
                "//app:secret@db/app | one host",
                "//db/app?password=secret% | one host",
                "//db:70000/app | one host",
                "//db/app?sslmode=maybe | maybe",
                "//db/app?sslcert=me.pem | sslcert",
                "//db/app?channelBinding=require | channelBinding",
                "//db/app?targetServerType=secondary | targetServerType",
                "//db/app?droverPoolsize=3 | no option droverPoolsize",
                "//db/app?droverThreads=0 | droverThreads is a whole number"
            })
    void whatItCannotDoIsRefusedWithoutThePassword(String rest, String reason) {
        assertThatThrownBy(() -> parse(rest))
                .isInstanceOf(SQLException.class)
                .hasMessageContaining(reason)
                .hasMessageNotContaining("secret");
    }
}
