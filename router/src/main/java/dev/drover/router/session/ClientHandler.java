package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.router.login.ClientLogin;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A client's channel once its password is checked.
 *
 * <pre>
 * (a shard accepts the role and its settings)  → ParameterStatus* BackendKeyData ReadyForQuery
 * </pre>
 */
final class ClientHandler extends ChannelInboundHandlerAdapter {
    private final ClientLogin.Client client;
    private final ClientInput input;
    private @Nullable Session session;

    ClientHandler(ClientLogin.Client client, int maxMessageBytes, Duration maxWait) {
        this.client = client;
        input = new ClientInput(
                client.channel(),
                maxMessageBytes,
                new MessageRoom(client.channel(), maxWait, this::advance, this::holdsConnection),
                () -> session == null || session.settings().standardConformingStrings());
    }

    private boolean holdsConnection() {
        if (session == null) {
            return false;
        }
        Transaction transaction = session.transactionOrNull();
        return !session.kept().isEmpty()
                || (transaction != null && !transaction.participants().isEmpty());
    }

    ClientInput input() {
        return input;
    }

    void start(Session started) {
        session = started;
        if (client.channel().isActive()) {
            started.conversation().advance();
        } else {
            started.close(null);
        }
    }

    void refuse(SqlError reason) {
        ByteBuf message = client.channel().alloc().buffer();
        Frames.writeError(message, FromServer.ERROR, reason.withSeverity("FATAL"), StandardCharsets.UTF_8);
        client.channel().writeAndFlush(message).addListener(ChannelFutureListener.CLOSE);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        input.append((ByteBuf) message);
        advance();
    }

    private void advance() {
        if (session != null) {
            session.conversation().advance();
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (session != null && context.channel().isWritable()) {
            session.output().drained();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        if (session == null) {
            input.release();
        } else {
            session.disconnected();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (session == null || cause instanceof IOException) {
            context.close();
        } else {
            session.close(Session.asError(cause));
        }
    }
}
