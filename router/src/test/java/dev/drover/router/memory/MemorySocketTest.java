package dev.drover.router.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.router.login.Transport;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class MemorySocketTest {
    private final EventLoopGroup loops = Transport.newLoops(1);
    private Socket socket;
    private Channel channel;

    @BeforeEach
    void connectToAnEcho() throws IOException {
        CompletableFuture<Channel> active = new CompletableFuture<>();
        socket = MemorySocket.connect(loops.next(), new ChannelInboundHandlerAdapter() {
            @Override
            public void channelActive(ChannelHandlerContext ctx) {
                active.complete(ctx.channel());
            }

            @Override
            public void channelRead(ChannelHandlerContext ctx, Object bytes) {
                ctx.writeAndFlush(bytes);
            }
        });
        channel = active.join();
    }

    @AfterEach
    void stop() {
        loops.shutdownGracefully();
    }

    @Test
    void aClientThatDoesNotReadMakesTheChannelUnwritable() throws Exception {
        int size = 8 * BytePipe.CAPACITY_BYTES;
        ChannelFuture written = channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[size]));
        assertThat(loops.submit(channel::isWritable).get()).isFalse();
        assertThat(socket.getInputStream().available()).isEqualTo(BytePipe.CAPACITY_BYTES);
        assertThat(socket.getInputStream().readNBytes(size)).hasSize(size);
        written.sync();
        assertThat(loops.submit(channel::isWritable).get()).isTrue();
    }

    @Test
    void nothingIsDeliveredWhileAutoReadIsOff() throws Exception {
        loops.submit(() -> channel.config().setAutoRead(false)).sync();
        socket.getOutputStream().write(7);
        socket.setSoTimeout(20);
        assertThatThrownBy(socket.getInputStream()::read).isInstanceOf(SocketTimeoutException.class);
        socket.setSoTimeout(0);
        channel.config().setAutoRead(true);
        assertThat(socket.getInputStream().read()).isEqualTo(7);
    }

    @Test
    void whatWasWrittenBeforeACloseIsStillRead() throws Exception {
        channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[] {1, 2}));
        channel.close().sync();
        assertThat(socket.getInputStream().readAllBytes()).containsExactly(1, 2);
        assertThatThrownBy(() -> socket.getOutputStream().write(1)).isInstanceOf(IOException.class);
    }

    @Test
    void closingTheSocketClosesTheChannel() throws Exception {
        socket.close();
        assertThat(channel.closeFuture().await(60_000)).isTrue();
    }
}
