package dev.drover.router.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromClient;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/**
 * Logs in to a shard, with protocol 3.0.
 *
 * <pre>
 * StartupMessage       → AuthenticationSASL
 * SASLInitialResponse  → AuthenticationSASLContinue
 * SASLResponse         → AuthenticationSASLFinal AuthenticationOk ParameterStatus* BackendKeyData ReadyForQuery
 * </pre>
 */
public final class ShardLogin extends ByteToMessageDecoder {
    /** An idle connection, and what the shard reported on it by ParameterStatus. */
    public record Connected(Channel channel, Map<String, String> parameters, int processId, int cancelKey) {}

    private enum Stage {
        STARTED,
        EXCHANGING,
        SERVER_PROVEN,
        AUTHENTICATED
    }

    private final String role;
    private final ShardSecret secret;
    private final CompletableFuture<Connected> done = new CompletableFuture<>();
    private final Map<String, String> parameters = new LinkedHashMap<>();
    private Stage stage = Stage.STARTED;
    private @Nullable ScramResponse scram;
    private int processId;
    private int cancelKey;

    private ShardLogin(String role, ShardSecret secret) {
        this.role = role;
        this.secret = secret;
    }

    /**
     * Completes on the loop after ReadyForQuery, within 10 s. Add the channel's handler in that callback: it gets any
     * bytes that are left. Fails with a {@link SqlError}: the shard's own (FATAL), or 08001 if it can't be reached.
     */
    public static CompletableFuture<Connected> connect(
            EventLoop loop, ShardAddress address, String role, ShardSecret secret, Map<String, String> settings) {
        return ShardDial.dial(loop, address, channel -> {
            Map<String, String> pairs = new LinkedHashMap<>(Map.of("user", role, "database", address.database()));
            settings.forEach((name, value) -> pairs.put(Startup.settingName(name), value));
            ShardLogin login = new ShardLogin(role, secret);
            channel.pipeline().addLast(login);
            channel.writeAndFlush(Handshake.packet(channel.alloc().buffer(), Handshake.VERSION_3_0, out -> {
                pairs.forEach((name, value) -> {
                    Frames.writeString(out, name, UTF_8);
                    Frames.writeString(out, value, UTF_8);
                });
                out.writeByte(0);
            }));
            return login.done;
        });
    }

    /** Completes on the loop when the server has closed the request's connection, and so has signalled the backend. */
    public static CompletableFuture<?> cancel(EventLoop loop, ShardAddress address, int processId, int cancelKey) {
        return ShardDial.dial(loop, address, channel -> {
            CompletableFuture<Channel> closed = new CompletableFuture<>();
            channel.closeFuture().addListener(ended -> closed.complete(channel));
            channel.pipeline().addLast(new SimpleChannelInboundHandler<Object>() {
                @Override
                protected void channelRead0(ChannelHandlerContext ctx, Object unexpected) {}

                @Override
                public void exceptionCaught(ChannelHandlerContext ctx, Throwable reset) {
                    ctx.close();
                }
            });
            channel.writeAndFlush(Handshake.packet(
                    channel.alloc().buffer(),
                    Handshake.CANCEL_REQUEST,
                    out -> out.writeInt(processId).writeInt(cancelKey)));
            return closed;
        });
    }

    @Override
    protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) throws IOException {
        if (done.isDone()) {
            in.skipBytes(in.readableBytes());
            return;
        }
        try {
            ByteBuf frame = Handshake.readFrame(in);
            if (frame != null) {
                handle(ctx, frame.getByte(0), frame);
            }
        } catch (SqlError e) {
            done.completeExceptionally(e);
        }
    }

    private void handle(ChannelHandlerContext ctx, byte type, ByteBuf frame) throws IOException {
        ByteBuf body = Frames.body(frame);
        switch (type) {
            case FromServer.ERROR -> throw Frames.readError(frame, UTF_8);
            case FromServer.NOTICE -> {}
            case FromServer.AUTHENTICATION -> authenticate(ctx, body.readInt(), body.toString(UTF_8));
            case FromServer.PARAMETER_STATUS ->
                parameters.put(Frames.readString(body, UTF_8), Frames.readString(body, UTF_8));
            case FromServer.BACKEND_KEY_DATA -> {
                processId = body.readInt();
                cancelKey = body.readInt();
            }
            case FromServer.READY_FOR_QUERY -> {
                advance(Stage.AUTHENTICATED, Stage.AUTHENTICATED);
                done.complete(new Connected(ctx.channel(), parameters, processId, cancelKey));
                ctx.pipeline().remove(this);
            }
            default -> throw Handshake.violation("the shard sent message type " + type + " during login");
        }
    }

    private void authenticate(ChannelHandlerContext ctx, int code, String text) throws IOException {
        switch (code) {
            // A shard that trusts the router asks for nothing; one that began SCRAM must finish it.
            case Handshake.AUTHENTICATION_OK ->
                advance(scram == null ? Stage.STARTED : Stage.SERVER_PROVEN, Stage.AUTHENTICATED);
            case Handshake.AUTHENTICATION_SASL -> begin(ctx, List.of(text.split("\0", -1)));
            case Handshake.AUTHENTICATION_SASL_CONTINUE -> {
                ScramResponse exchange = exchange();
                CompletableFuture.supplyAsync(() -> exchange.answer(text), Thread::startVirtualThread)
                        .whenCompleteAsync(
                                (answer, failure) -> {
                                    if (failure != null) {
                                        done.completeExceptionally(failure);
                                    } else {
                                        Handshake.send(
                                                ctx, FromClient.PASSWORD, out -> out.writeCharSequence(answer, UTF_8));
                                    }
                                },
                                ctx.executor());
            }
            case Handshake.AUTHENTICATION_SASL_FINAL -> {
                if (!exchange().accepts(text)) {
                    throw new IOException("the server could not prove that it knows the role's password");
                }
                advance(Stage.EXCHANGING, Stage.SERVER_PROVEN);
            }
            default -> throw otherMethod();
        }
    }

    private void begin(ChannelHandlerContext ctx, List<String> offered) throws SSLPeerUnverifiedException {
        if (!offered.contains(Scram.PLAIN)) {
            throw otherMethod();
        }
        advance(Stage.STARTED, Stage.EXCHANGING);
        SslHandler tls = ctx.pipeline().get(SslHandler.class);
        byte[] hash = tls == null
                ? null
                : Scram.certificateHash(tls.engine().getSession().getPeerCertificates()[0]);
        ScramResponse exchange = new ScramResponse(role, secret, offered, hash);
        scram = exchange;
        Handshake.send(ctx, FromClient.PASSWORD, out -> {
            Frames.writeString(out, exchange.mechanism(), UTF_8);
            Frames.writeValue(out, exchange.first().getBytes(UTF_8));
        });
    }

    private ScramResponse exchange() {
        if (scram == null || stage != Stage.EXCHANGING) {
            throw outOfOrder();
        }
        return scram;
    }

    private void advance(Stage from, Stage to) {
        if (stage != from) {
            throw outOfOrder();
        }
        stage = to;
    }

    private static SqlError outOfOrder() {
        return Handshake.violation("the shard sent its login messages out of order");
    }

    private SqlError otherMethod() {
        return SqlError.of(
                        SqlState.CANNOT_CONNECT,
                        "the shard asks role \"" + role + "\" for a login method other than SCRAM-SHA-256")
                .with(
                        SqlError.HINT,
                        "Use scram-sha-256 for routers in its pg_hba.conf, and set the role's password through"
                                + " Drover.");
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) throws Exception {
        super.channelInactive(ctx);
        done.completeExceptionally(new IOException("the server closed the connection"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        done.completeExceptionally(cause.getCause() == null ? cause : cause.getCause());
    }
}
