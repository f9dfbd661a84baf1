package dev.drover.router.login;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Reaches a shard as libpq would: each of its host's addresses in turn, with or without TLS as its sslmode says, all
 * under one deadline. What is then said on the channel is up to a conversation.
 */
final class ShardDial<T> {
    private static final int NEXT_ADDRESS_AFTER_MILLIS = 3000;

    private final EventLoop loop;
    private final ShardAddress address;
    private final Function<Channel, CompletableFuture<T>> conversation;
    private final CompletableFuture<T> result = new CompletableFuture<>();

    private ShardDial(EventLoop loop, ShardAddress address, Function<Channel, CompletableFuture<T>> conversation) {
        this.loop = loop;
        this.address = address;
        this.conversation = conversation;
    }

    /** Completes on the loop, in the call in which the conversation does, and fails only with a {@link SqlError}. */
    static <T> CompletableFuture<T> dial(
            EventLoop loop, ShardAddress address, Function<Channel, CompletableFuture<T>> conversation) {
        ShardDial<T> dial = new ShardDial<>(loop, address, conversation);
        int seconds = ShardAddress.CONNECT_TIMEOUT_SECONDS;
        Future<?> deadline = loop.schedule(
                () -> dial.fail(new IOException("no answer within " + seconds + " s")), seconds, TimeUnit.SECONDS);
        dial.result.whenComplete((value, failure) -> deadline.cancel(false));
        Thread.startVirtualThread(dial::resolve);
        return dial.result;
    }

    /** Off the loop, since it reads DNS and files. */
    private void resolve() {
        try {
            List<InetAddress> hosts = List.of(InetAddress.getAllByName(address.host()));
            SslContext tls = address.sslMode() == SslMode.DISABLE ? null : tlsContext();
            boolean allow = address.sslMode() == SslMode.ALLOW;
            loop.execute(() -> attempt(hosts, allow ? null : tls, allow ? tls : null));
        } catch (IOException | IllegalArgumentException e) {
            loop.execute(() -> fail(e));
        }
    }

    private SslContext tlsContext() throws SSLException {
        SslMode mode = address.effectiveSslMode();
        String roots = address.sslRootCert();
        SslContextBuilder builder = SslContextBuilder.forClient()
                .sslProvider(SslProvider.JDK)
                .endpointIdentificationAlgorithm(mode == SslMode.VERIFY_FULL ? "HTTPS" : null);
        if (mode != SslMode.VERIFY_CA && mode != SslMode.VERIFY_FULL) {
            builder.trustManager(InsecureTrustManagerFactory.INSTANCE);
        } else if (!ShardAddress.SYSTEM_ROOTS.equals(roots)) {
            Path home = Path.of(System.getProperty("user.home"));
            builder.trustManager((roots == null ? home.resolve(".postgresql/root.crt") : Path.of(roots)).toFile());
        }
        return builder.build();
    }

    /** {@code tls} is for this attempt, {@code laterTls} for a second one if the server refuses plaintext. */
    private void attempt(List<InetAddress> hosts, @Nullable SslContext tls, @Nullable SslContext laterTls) {
        ChannelFuture connecting = new Bootstrap()
                .group(loop)
                .channel(Transport.socketChannel())
                .option(ChannelOption.TCP_NODELAY, true)
                .option(ChannelOption.SO_KEEPALIVE, true)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, hosts.size() > 1 ? NEXT_ADDRESS_AFTER_MILLIS : 0)
                .handler(new ChannelInboundHandlerAdapter())
                .connect(hosts.getFirst(), address.port());
        Channel channel = connecting.channel();
        result.whenComplete((value, failure) -> {
            if (failure != null) {
                channel.close();
            }
        });
        connecting.addListener(connected -> {
            if (connected.isSuccess()) {
                channel.pipeline().removeFirst();
                talk(channel, hosts, tls, laterTls);
            } else if (hosts.size() > 1 && !result.isDone()) {
                attempt(hosts.subList(1, hosts.size()), tls, laterTls);
            } else {
                fail(connected.cause());
            }
        });
    }

    private void talk(Channel channel, List<InetAddress> hosts, @Nullable SslContext tls, @Nullable SslContext later) {
        CompletableFuture<Channel> ready =
                tls == null ? CompletableFuture.completedFuture(channel) : new TlsRequest(tls).send(channel);
        ready.thenCompose(conversation).whenComplete((value, wrapped) -> {
            if (wrapped == null) {
                if (!result.complete(value)) {
                    channel.close();
                }
                return;
            }
            channel.close();
            Throwable failure =
                    wrapped instanceof CompletionException && wrapped.getCause() != null ? wrapped.getCause() : wrapped;
            boolean noHbaEntry =
                    failure instanceof SqlError error && error.is(SqlState.INVALID_AUTHORIZATION_SPECIFICATION);
            boolean preferred = tls != null && address.sslMode() == SslMode.PREFER;
            boolean otherWay =
                    (noHbaEntry && later != null) || (preferred && (noHbaEntry || failure instanceof SSLException));
            if (otherWay && !result.isDone()) {
                attempt(hosts, later, null);
            } else {
                fail(failure);
            }
        });
    }

    private void fail(Throwable failure) {
        result.completeExceptionally(
                failure instanceof SqlError
                        ? failure
                        : SqlError.of(
                                SqlState.CANNOT_CONNECT,
                                "could not connect to " + address.hostAndPort() + ": " + failure.getMessage()));
    }

    /** SSLRequest → S and a TLS handshake, or N. */
    private final class TlsRequest extends SimpleChannelInboundHandler<ByteBuf> {
        private final SslContext context;
        private final CompletableFuture<Channel> ready = new CompletableFuture<>();

        TlsRequest(SslContext context) {
            super(ByteBuf.class);
            this.context = context;
        }

        CompletableFuture<Channel> send(Channel channel) {
            channel.pipeline().addLast(this);
            channel.writeAndFlush(Handshake.packet(channel.alloc().buffer(), Handshake.SSL_REQUEST, out -> {}));
            return ready;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf in) throws IOException {
            int answer = in.readableBytes() == 1 ? in.readByte() : -1;
            if (answer == 'S') {
                SslHandler tls = context.newHandler(ctx.alloc(), address.host(), address.port());
                ctx.pipeline().addFirst(tls);
                tls.handshakeFuture().addListener(shaken -> {
                    if (shaken.isSuccess()) {
                        succeed(ctx);
                    } else {
                        ready.completeExceptionally(shaken.cause());
                    }
                });
            } else if (answer != 'N') {
                throw new IOException("the server gave an invalid answer to the request for TLS");
            } else if (address.sslMode() == SslMode.PREFER || address.sslMode() == SslMode.ALLOW) {
                succeed(ctx);
            } else {
                throw new IOException("the server doesn't support TLS, which sslmode="
                        + address.sslMode().keyword() + " needs");
            }
        }

        private void succeed(ChannelHandlerContext ctx) {
            ctx.pipeline().remove(this);
            ready.complete(ctx.channel());
        }

        @Override
        public void channelInactive(ChannelHandlerContext ctx) {
            ready.completeExceptionally(new IOException("the server closed the connection"));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            ready.completeExceptionally(cause);
        }
    }
}
