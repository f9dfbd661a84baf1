package dev.drover.router.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromClient;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * The first handler of a client's channel. After {@link TlsOffer}:
 *
 * <pre>
 * CancelRequest        → (closed)
 * StartupMessage       → [NegotiateProtocolVersion] AuthenticationSASL
 * SASLInitialResponse  → AuthenticationSASLContinue
 * SASLResponse         → AuthenticationSASLFinal AuthenticationOk
 * </pre>
 */
public final class ClientLogin extends ByteToMessageDecoder {
    private static final Logger LOG = LoggerFactory.getLogger(ClientLogin.class);
    private static final int NEWEST_MINOR_VERSION = 2;

    /**
     * Who may come in, and how.
     *
     * @param database the one database name that clients may ask for
     * @param decoySecret makes the salts shown for unknown roles; the same on every router and over restarts, or
     *     comparing salts would tell which roles exist
     * @param timeout for the whole login, from the connection's start
     */
    public record Policy(
            String database, @Nullable ServerTls tls, boolean tlsRequired, byte[] decoySecret, Duration timeout) {}

    /**
     * A client that has proved who it is.
     *
     * @param settings by lower-case name; without user, database and options, whose settings are among them
     * @param minorVersion of protocol 3; a cancel key has 4 bytes below 2, and up to 256 from 2 on
     */
    public record Client(
            Channel channel, String role, Map<String, String> settings, int minorVersion, ShardSecret keys) {}

    /** What a login needs of the router. Every call is on the channel's loop. */
    public interface Host {
        /** Empty if the role is unknown, has no password or its password has expired. */
        CompletableFuture<Optional<ScramVerifier>> verifier(String role);

        /**
         * AuthenticationOk has been sent. Add the session's handler before returning: it gets any bytes that are left.
         * A {@link SqlError} thrown here goes to the client, and ends the connection.
         */
        void loggedIn(Client client);

        /** The connection closes when the future completes, which tells the client that its request was handled. */
        CompletableFuture<?> cancel(int processId, byte[] key);
    }

    private sealed interface Stage {}

    private record Offered(Startup startup) implements Stage {}

    private record Challenged(Startup startup, ScramChallenge challenge) implements Stage {}

    private enum Plain implements Stage {
        NEW,
        WAITING_FOR_HOST,
        ENDED
    }

    private final Policy policy;
    private final Host host;
    private final @Nullable DatabaseUrl proven;
    private final TlsOffer tlsOffer;
    private Stage stage = Plain.NEW;
    private int minorVersion;
    private byte @Nullable [] certificateHash;
    private @Nullable Future<?> deadline;

    public ClientLogin(Policy policy, Host host) {
        this(policy, host, null);
    }

    /** For a channel inside this process, whose client is known to have the {@code proven} login, and gets no other. */
    public ClientLogin(Policy policy, Host host, @Nullable DatabaseUrl proven) {
        this.proven = proven;
        this.policy = policy;
        this.host = host;
        this.tlsOffer = new TlsOffer(policy.tls());
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        ctx.pipeline().addBefore(ctx.name(), null, tlsOffer);
        deadline = ctx.executor()
                .schedule(
                        () -> fail(
                                ctx, SqlError.of(SqlState.QUERY_CANCELED, "canceling authentication due to timeout")),
                        policy.timeout().toMillis(),
                        TimeUnit.MILLISECONDS);
    }

    @Override
    protected void handlerRemoved0(ChannelHandlerContext ctx) {
        stage = Plain.ENDED;
        if (deadline != null) {
            deadline.cancel(false);
        }
    }

    @Override
    protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
        try {
            advance(ctx, in);
        } catch (SqlError e) {
            fail(ctx, e);
        } catch (IndexOutOfBoundsException e) {
            fail(ctx, Handshake.violation("insufficient data left in message"));
        }
    }

    private void advance(ChannelHandlerContext ctx, ByteBuf in) {
        switch (stage) {
            case Plain.NEW -> {
                ByteBuf packet = Handshake.readPacket(in);
                if (packet != null) {
                    start(ctx, packet.readInt(), packet);
                }
            }
            case Offered offered -> saslBody(in).ifPresent(body -> lookUp(ctx, offered.startup(), body));
            case Challenged challenged -> saslBody(in).ifPresent(body -> finish(ctx, challenged, body));
            case Plain.WAITING_FOR_HOST -> throw Handshake.violation("unexpected message during login");
            case Plain.ENDED -> in.skipBytes(in.readableBytes());
        }
    }

    private void start(ChannelHandlerContext ctx, int code, ByteBuf packet) {
        SslHandler tls = ctx.pipeline().get(SslHandler.class);
        if (tls != null && tlsOffer.isDirect() && !ServerTls.ALPN_NAME.equals(tls.applicationProtocol())) {
            throw Handshake.violation("received direct SSL connection request without ALPN protocol negotiation");
        }
        // Most drivers send a cancel request in plaintext, whatever their session uses.
        if (code == Handshake.CANCEL_REQUEST) {
            int processId = packet.readInt();
            stage = Plain.ENDED;
            host.cancel(processId, ByteBufUtil.getBytes(packet)).whenComplete((done, failure) -> ctx.close());
            return;
        }
        int askedMinor = code & 0xFFFF;
        if (code - askedMinor != Handshake.VERSION_3_0) {
            throw SqlError.of(
                    SqlState.FEATURE_NOT_SUPPORTED,
                    "unsupported frontend protocol " + (code >>> 16) + "." + askedMinor + ": server supports 3.0 to 3."
                            + NEWEST_MINOR_VERSION);
        }
        if (tls == null && policy.tlsRequired()) {
            throw SqlError.of(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, "this router accepts only TLS connections")
                    .with(SqlError.HINT, "Connect with sslmode=require or stricter.");
        }
        Startup startup = Startup.read(packet);
        minorVersion = Math.min(askedMinor, NEWEST_MINOR_VERSION);
        if (minorVersion < askedMinor || !startup.extensions().isEmpty()) {
            Handshake.send(ctx, FromServer.NEGOTIATE_PROTOCOL_VERSION, out -> {
                out.writeInt(Handshake.VERSION_3_0 + minorVersion)
                        .writeInt(startup.extensions().size());
                startup.extensions().forEach(name -> Frames.writeString(out, name, UTF_8));
            });
        }
        if (proven != null) {
            admit(
                    ctx,
                    new Startup(proven.role(), startup.database(), startup.settings(), startup.extensions()),
                    proven.secret());
            return;
        }
        if (tls != null) {
            certificateHash = Scram.certificateHash(tls.engine().getSession().getLocalCertificates()[0]);
        }
        stage = new Offered(startup);
        String mechanisms = String.join("\0", ScramChallenge.mechanisms(certificateHash)) + "\0\0";
        authenticate(ctx, Handshake.AUTHENTICATION_SASL, mechanisms);
    }

    private static Optional<ByteBuf> saslBody(ByteBuf in) {
        byte type = in.getByte(in.readerIndex());
        if (type != FromClient.PASSWORD) {
            throw Handshake.violation("expected SASL response, got message type " + type);
        }
        return Optional.ofNullable(Handshake.readFrame(in)).map(Frames::body);
    }

    private void lookUp(ChannelHandlerContext ctx, Startup startup, ByteBuf body) {
        String mechanism = Frames.readString(body, UTF_8);
        if (body.readInt() != body.readableBytes()) {
            throw Handshake.violation("invalid length of SASL response");
        }
        String clientFirst = body.toString(UTF_8);
        stage = Plain.WAITING_FOR_HOST;
        host.verifier(startup.role())
                .thenAcceptAsync(
                        found -> {
                            ScramVerifier decoy = ScramChallenge.decoy(policy.decoySecret(), startup.role());
                            challenge(
                                    ctx,
                                    startup,
                                    new ScramChallenge(found.orElse(decoy), mechanism, clientFirst, certificateHash));
                        },
                        ctx.executor())
                .exceptionallyAsync(failure -> lookUpFailed(ctx, failure), ctx.executor());
    }

    private void challenge(ChannelHandlerContext ctx, Startup startup, ScramChallenge challenge) {
        if (stage == Plain.WAITING_FOR_HOST) {
            stage = new Challenged(startup, challenge);
            authenticate(ctx, Handshake.AUTHENTICATION_SASL_CONTINUE, challenge.text());
        }
    }

    private @Nullable Void lookUpFailed(ChannelHandlerContext ctx, Throwable failure) {
        if (failure.getCause() instanceof SqlError error) {
            fail(ctx, error);
        } else {
            LOG.warn("Could not look up a role's password verifier", failure);
            fail(ctx, SqlError.of(SqlState.CANNOT_CONNECT_NOW, "Drover can't check logins now; see the router's log"));
        }
        return null;
    }

    private void finish(ChannelHandlerContext ctx, Challenged challenged, ByteBuf body) {
        Startup startup = challenged.startup();
        ScramChallenge.Passed passed = challenged
                .challenge()
                .check(body.toString(UTF_8))
                .orElseThrow(() -> SqlError.of(
                        SqlState.INVALID_PASSWORD,
                        "password authentication failed for user \"" + startup.role() + "\""));
        authenticate(ctx, Handshake.AUTHENTICATION_SASL_FINAL, passed.serverFinal());
        admit(ctx, startup, passed.keys());
    }

    private void admit(ChannelHandlerContext ctx, Startup startup, ShardSecret secret) {
        authenticate(ctx, Handshake.AUTHENTICATION_OK, "");
        if (!startup.database().equals(policy.database())) {
            throw SqlError.of(SqlState.INVALID_CATALOG_NAME, "database \"" + startup.database() + "\" does not exist")
                    .with(SqlError.HINT, "This router serves the database \"" + policy.database() + "\".");
        }
        host.loggedIn(new Client(ctx.channel(), startup.role(), startup.settings(), minorVersion, secret));
        ctx.pipeline().remove(this);
    }

    private static void authenticate(ChannelHandlerContext ctx, int code, String text) {
        Handshake.send(ctx, FromServer.AUTHENTICATION, out -> out.writeInt(code).writeCharSequence(text, UTF_8));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        if (cause instanceof SqlError error) {
            fail(ctx, error);
        } else {
            boolean isPeers = cause instanceof IOException || cause.getCause() instanceof IOException;
            LOG.atLevel(isPeers ? Level.DEBUG : Level.WARN)
                    .setCause(cause)
                    .log(
                            "The connection from {} broke before login",
                            ctx.channel().remoteAddress());
            stage = Plain.ENDED;
            ctx.close();
        }
    }

    private void fail(ChannelHandlerContext ctx, SqlError error) {
        if (stage != Plain.ENDED) {
            stage = Plain.ENDED;
            // Not the message: it may quote the client, who could then write lines into the log.
            LOG.info("Refused a login from {} with SQLSTATE {}", ctx.channel().remoteAddress(), error.code());
            ByteBuf out = ctx.alloc().buffer();
            Frames.writeError(out, FromServer.ERROR, error.withSeverity("FATAL"), UTF_8);
            ctx.writeAndFlush(out);
        }
        ctx.close();
    }
}
