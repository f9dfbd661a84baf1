package dev.drover.acceptance.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.planner.SqlError;
import dev.drover.router.login.ClientLogin;
import dev.drover.router.login.ScramVerifier;
import dev.drover.router.login.ServerTls;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.ShardLogin;
import dev.drover.router.login.Transport;
import dev.drover.router.memory.MemoryEndpoint;
import dev.drover.router.memory.MemorySocket;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromServer;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Logs a client in, logs in to one server with its keys, and then passes bytes both ways. */
final class LoginRelay implements ClientLogin.Host, AutoCloseable {
    private final EventLoopGroup loops = Transport.newLoops(1);
    private final ShardAddress shard;
    private final Map<String, ScramVerifier> verifiers;
    private final Channel listener;
    final MemoryEndpoint memory;

    LoginRelay(ShardAddress shard, Map<String, ScramVerifier> verifiers, ClientLogin.Policy policy) {
        this.shard = shard;
        this.verifiers = verifiers;
        ChannelInitializer<Channel> initializer = new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                channel.pipeline().addLast(new ClientLogin(policy, LoginRelay.this));
            }
        };
        listener = new ServerBootstrap()
                .group(loops)
                .channel(Transport.serverChannel())
                .childHandler(initializer)
                .bind("127.0.0.1", 0)
                .syncUninterruptibly()
                .channel();
        memory = new MemoryEndpoint(() -> MemorySocket.connect(loops.next(), initializer));
    }

    static ClientLogin.Policy policy(@Nullable ServerTls tls, boolean tlsRequired, Duration timeout) {
        return new ClientLogin.Policy("app", tls, tlsRequired, "the cluster's secret".getBytes(UTF_8), timeout);
    }

    int port() {
        return ((InetSocketAddress) listener.localAddress()).getPort();
    }

    Endpoint as(String role, String password) {
        return new Endpoint(port(), "app", role, password);
    }

    @Override
    public CompletableFuture<Optional<ScramVerifier>> verifier(String role) {
        return CompletableFuture.supplyAsync(() -> Optional.ofNullable(verifiers.get(role)));
    }

    @Override
    public CompletableFuture<?> cancel(int processId, byte[] key) {
        return ShardLogin.cancel(
                loops.next(), shard, processId, ByteBuffer.wrap(key).getInt());
    }

    @Override
    public void loggedIn(ClientLogin.Client client) {
        Channel channel = client.channel();
        ShardLogin.connect(channel.eventLoop(), shard, client.role(), client.keys(), client.settings())
                .whenComplete((connected, failure) -> {
                    ByteBuf out = channel.alloc().buffer();
                    if (failure instanceof SqlError error) {
                        Frames.writeError(out, FromServer.ERROR, error.withSeverity("FATAL"), UTF_8);
                        channel.writeAndFlush(out).channel().close();
                        return;
                    }
                    connected.parameters().forEach((name, value) -> {
                        Frames.writeText(out, FromServer.PARAMETER_STATUS, name + "\0" + value, UTF_8);
                    });
                    out.writeByte(FromServer.BACKEND_KEY_DATA).writeInt(12);
                    out.writeInt(connected.processId()).writeInt(connected.cancelKey());
                    channel.writeAndFlush(out.writeByte(FromServer.READY_FOR_QUERY)
                            .writeInt(5)
                            .writeByte('I'));
                    channel.pipeline().addLast(new Forward(connected.channel()));
                    connected.channel().pipeline().addLast(new Forward(channel));
                });
    }

    @Override
    public void close() {
        memory.close();
        loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).syncUninterruptibly();
    }

    private static final class Forward extends ChannelInboundHandlerAdapter {
        private final Channel other;

        Forward(Channel other) {
            this.other = other;
        }

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object bytes) {
            other.writeAndFlush(bytes);
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext ctx) {
            other.config().setAutoRead(ctx.channel().isWritable());
        }

        @Override
        public void channelInactive(ChannelHandlerContext ctx) {
            other.close();
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            ctx.close();
        }
    }
}
