package dev.drover.acceptance.observe;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.login.Certificate;
import dev.drover.router.login.ServerTls;
import dev.drover.server.http.HttpConfig;
import dev.drover.server.http.HttpPort;
import dev.drover.server.http.Response;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HttpsReloadTest {
    @Test
    void theHttpPortTakesOnANewCertificateAndKeepsItsPaths(@TempDir Path dir) throws Exception {
        Certificate first = Certificate.create(dir, "first");
        Certificate second = Certificate.create(dir, "second");
        try (HttpPort port = HttpPort.open(offLoopback(first), 0)) {
            port.serve("/healthz", request -> Response.text(200, "alive"));
            URI uri = URI.create("https://127.0.0.1:" + URI.create(port.url()).getPort() + "/healthz");
            assertThat(getTrusting(first, uri)).isEqualTo("alive\n");
            port.reconfigure(offLoopback(second));
            assertThat(getTrusting(second, uri)).isEqualTo("alive\n");
        }
    }

    private static HttpConfig offLoopback(Certificate certificate) throws Exception {
        ServerTls tls = ServerTls.fromPem(certificate.file(), certificate.key());
        return new HttpConfig(InetAddress.getByAddress(new byte[4]), Optional.of(0), tls, false);
    }

    private static String getTrusting(Certificate certificate, URI uri) throws Exception {
        KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
        roots.load(null, null);
        try (InputStream pem = Files.newInputStream(certificate.file())) {
            roots.setCertificateEntry(
                    "only", CertificateFactory.getInstance("X.509").generateCertificate(pem));
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(roots);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        try (HttpClient client = HttpClient.newBuilder()
                .proxy(HttpClient.Builder.NO_PROXY)
                .sslContext(context)
                .build()) {
            return client.send(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofString())
                    .body();
        }
    }
}
