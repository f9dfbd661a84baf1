package dev.drover.router.login;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolConfig.Protocol;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectedListenerFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectorFailureBehavior;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import java.nio.file.Path;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;

/** The certificate that the router shows its clients, over TLS 1.2 or 1.3. */
public final class ServerTls {
    static final String ALPN_NAME = "postgresql";

    private final SslContext context;

    private ServerTls(SslContext context) {
        this.context = context;
    }

    /** Reads a PEM certificate chain and its unencrypted PKCS#8 key, or says what is wrong with them. */
    public static ServerTls fromPem(Path certificate, Path key) {
        try {
            return new ServerTls(SslContextBuilder.forServer(certificate.toFile(), key.toFile())
                    .sslProvider(SslProvider.JDK)
                    .protocols("TLSv1.3", "TLSv1.2")
                    .applicationProtocolConfig(new ApplicationProtocolConfig(
                            Protocol.ALPN,
                            SelectorFailureBehavior.FATAL_ALERT,
                            SelectedListenerFailureBehavior.FATAL_ALERT,
                            ALPN_NAME))
                    .build());
        } catch (SSLException | IllegalArgumentException e) {
            throw SqlError.of(SqlState.INVALID_PARAMETER_VALUE, "could not load the TLS certificate: " + e.getMessage())
                    .with(
                            SqlError.HINT,
                            "Both files must be PEM, and the key must start with BEGIN PRIVATE KEY;"
                                    + " `openssl pkey -in KEY -out NEW_KEY` converts other keys.");
        }
    }

    /** The same certificate, for a server that isn't Netty's. */
    public SSLContext jdkContext() {
        return ((JdkSslContext) context).context();
    }

    SslHandler newHandler(ByteBufAllocator allocator) {
        return context.newHandler(allocator);
    }
}
