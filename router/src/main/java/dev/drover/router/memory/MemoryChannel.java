package dev.drover.router.memory;

import io.netty.buffer.ByteBuf;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.EventLoop;
import io.netty.channel.local.LocalAddress;
import io.netty.util.concurrent.FutureListener;
import java.net.SocketAddress;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;

/** The router's end of a {@link MemorySocket}. Auto-read and writability act as they do on TCP. */
public final class MemoryChannel extends AbstractChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false);
    private static final SocketAddress ADDRESS = new LocalAddress("in-process");

    final BytePipe fromClient = new BytePipe(this::scheduleDelivery);
    final BytePipe toClient = new BytePipe(this::scheduleFlush);

    private final EventLoop loop;
    private final AtomicBoolean deliveryScheduled = new AtomicBoolean();
    // A loop that shuts down closes only the channels that it polls.
    private final FutureListener<Object> loopEnded = ended -> closePipes();
    private final ChannelConfig config = new DefaultChannelConfig(this) {
        @Override
        protected void autoReadCleared() {
            readWanted = false;
        }
    };
    private volatile boolean readWanted;
    private volatile boolean open = true;

    MemoryChannel(EventLoop loop) {
        super(null);
        this.loop = loop;
    }

    void register() {
        loop.terminationFuture().addListener(loopEnded);
        loop.register(this);
    }

    /** The router reads what the client has sent, and then sees the end. */
    void closeFromClient() {
        closePipes();
        scheduleDelivery();
    }

    private void closePipes() {
        fromClient.close();
        toClient.close();
    }

    private void scheduleDelivery() {
        if (deliveryScheduled.compareAndSet(false, true)) {
            onLoop(this::deliver);
        }
    }

    private void scheduleFlush() {
        onLoop(((MemoryUnsafe) unsafe())::resumeFlush);
    }

    private void onLoop(Runnable task) {
        try {
            loop.execute(task);
        } catch (RejectedExecutionException shutDown) {
            closePipes();
        }
    }

    private void deliver() {
        deliveryScheduled.set(false);
        boolean ended = fromClient.isClosed();
        int count = fromClient.available();
        if (open && count > 0 && (readWanted || ended)) {
            readWanted = false;
            ByteBuf bytes = alloc().buffer(count);
            fromClient.drainTo(bytes);
            pipeline().fireChannelRead(bytes).fireChannelReadComplete();
        }
        if (ended) {
            unsafe().close(voidPromise());
        }
    }

    @Override
    protected void doBeginRead() {
        readWanted = true;
        if (fromClient.available() > 0) {
            scheduleDelivery();
        }
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer pending) {
        while (pending.current() instanceof ByteBuf bytes) {
            int wanted = bytes.readableBytes();
            int taken = toClient.offer(bytes);
            pending.progress(taken);
            if (taken < wanted) {
                bytes.skipBytes(taken);
                break;
            }
            pending.remove();
        }
        toClient.signal();
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        if (message instanceof ByteBuf) {
            return message;
        }
        throw new UnsupportedOperationException("unsupported message type: " + message.getClass());
    }

    @Override
    protected void doClose() {
        open = false;
        closePipes();
        loop.terminationFuture().removeListener(loopEnded);
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected void doBind(SocketAddress address) {
        throw new UnsupportedOperationException("an in-memory channel has no address to bind");
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new MemoryUnsafe();
    }

    @Override
    protected boolean isCompatible(EventLoop other) {
        return other == loop;
    }

    @Override
    protected SocketAddress localAddress0() {
        return ADDRESS;
    }

    @Override
    protected SocketAddress remoteAddress0() {
        return ADDRESS;
    }

    @Override
    public ChannelConfig config() {
        return config;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    private final class MemoryUnsafe extends AbstractUnsafe {
        @Override
        public void connect(SocketAddress remote, SocketAddress local, ChannelPromise promise) {
            promise.setFailure(new UnsupportedOperationException("an in-memory channel is connected from the start"));
        }

        void resumeFlush() {
            flush0();
        }
    }
}
