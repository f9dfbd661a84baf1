package dev.drover.router.memory;

import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketImpl;
import java.util.Objects;

/** The client's end of a connection in memory: as much of a socket as pgjdbc uses. */
@SuppressWarnings("UnsynchronizedOverridesSynchronized") // Socket's own monitor guards nothing that is used here.
public final class MemorySocket extends Socket {
    private final MemoryChannel channel;
    private volatile int timeoutMillis;
    private volatile boolean closed;

    private MemorySocket(MemoryChannel channel) throws SocketException {
        super((SocketImpl) null);
        this.channel = channel;
    }

    /** Opens a connection whose other end is a channel on {@code loop}, with {@code handler} as its first handler. */
    public static Socket connect(EventLoop loop, ChannelHandler handler) throws SocketException {
        MemoryChannel channel = new MemoryChannel(loop);
        channel.pipeline().addLast(handler);
        channel.register();
        return new MemorySocket(channel);
    }

    @Override
    public InputStream getInputStream() {
        return new InputStream() {
            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
            }

            @Override
            public int read(byte[] target, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, target.length);
                return length == 0 ? 0 : channel.toClient.read(target, offset, length, timeoutMillis);
            }

            @Override
            public int available() {
                return channel.toClient.available();
            }

            @Override
            public void close() {
                MemorySocket.this.close();
            }
        };
    }

    @Override
    public OutputStream getOutputStream() {
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] source, int offset, int length) throws IOException {
                channel.fromClient.write(source, offset, length);
            }

            @Override
            public void close() {
                MemorySocket.this.close();
            }
        };
    }

    @Override
    public void close() {
        closed = true;
        channel.closeFromClient();
    }

    @Override
    public boolean isClosed() {
        return closed;
    }

    @Override
    public boolean isConnected() {
        return true;
    }

    @Override
    public void setSoTimeout(int millis) {
        timeoutMillis = millis;
    }

    @Override
    public int getSoTimeout() {
        return timeoutMillis;
    }

    @Override
    public int getSendBufferSize() {
        return BytePipe.CAPACITY_BYTES;
    }

    @Override
    public int getReceiveBufferSize() {
        return BytePipe.CAPACITY_BYTES;
    }

    @Override
    public boolean getTcpNoDelay() {
        return true;
    }

    @Override
    public boolean getKeepAlive() {
        return false;
    }

    // The driver sets these on every socket; they tune TCP, and there is none.

    @Override
    public void setTcpNoDelay(boolean on) {}

    @Override
    public void setKeepAlive(boolean on) {}

    @Override
    public void setSendBufferSize(int size) {}

    @Override
    public void setReceiveBufferSize(int size) {}

    @Override
    public String toString() {
        return "MemorySocket";
    }
}
