package dev.drover.jdbc;

import dev.drover.router.wire.ScopeMessage;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Field;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketException;
import java.net.SocketImpl;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.PGStream;
import org.postgresql.core.QueryExecutorBase;

/**
 * Sits between pgjdbc and its socket, above TLS, and puts a {@link ScopeMessage} ahead of each request whose thread is
 * in another scope than the last request's. So a scope costs no round trip, no JDBC object needs a wrapper, and no way
 * of using the connection can miss the scope or meet the one of an earlier user.
 */
@SuppressWarnings("UnsynchronizedOverridesSynchronized") // The inner socket guards itself.
final class ScopedSocket extends Socket {
    private static final Field STREAM = streamField();

    private final Socket inner;
    /** Null unless Drover opened the connection. */
    private final @Nullable Runnable afterClose;

    private final AtomicBoolean closed = new AtomicBoolean();

    private ScopedSocket(Socket inner, @Nullable Runnable afterClose) throws SocketException {
        super((SocketImpl) null);
        this.inner = inner;
        this.afterClose = afterClose;
    }

    /** pgjdbc lets a stream's socket be changed, as TLS needs, but keeps the stream itself to its subclasses. */
    private static Field streamField() {
        try {
            Field field = QueryExecutorBase.class.getDeclaredField("pgStream");
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException e) {
            throw new LinkageError("Drover doesn't work with this version of pgjdbc; use 42.7", e);
        }
    }

    /** Makes an idle connection of someone else's follow key scopes, unless it does already. On failure it is closed. */
    static Connection attach(Connection connection) throws SQLException {
        return install(connection, null);
    }

    /** The same for a connection that Drover has just opened. */
    static Connection adopt(Connection connection, Runnable afterClose) throws SQLException {
        return install(connection, afterClose);
    }

    private static Connection install(Connection connection, @Nullable Runnable afterClose) throws SQLException {
        try {
            if (!leadsToRouter(connection)) {
                throw new SQLException(
                        "Drover can't apply key scopes to this connection, because it leads to no Drover router."
                                + " Connect to a router's port, or use a jdbc:drover:// URL for the home shard.",
                        "0A000");
            }
            PGStream stream = streamOf(connection);
            if (!(stream.getSocket() instanceof ScopedSocket)) {
                stream.changeSocket(new ScopedSocket(stream.getSocket(), afterClose));
                // The new input would otherwise wait on after a timeout.
                stream.setNetworkTimeout(stream.getNetworkTimeout());
            }
            return connection;
        } catch (IOException e) {
            connection.close();
            throw new SQLException("Can't make the connection follow key scopes", "08006", e);
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }

    static boolean leadsToRouter(Connection connection) throws SQLException {
        return connection.isWrapperFor(BaseConnection.class)
                && connection.unwrap(BaseConnection.class).getParameterStatus(ScopeMessage.ANNOUNCEMENT) != null;
    }

    /** If so, the other connections of its source follow scopes too. An attached one says nothing about those. */
    static boolean isMadeByDrover(Connection connection) throws SQLException {
        return leadsToRouter(connection)
                && streamOf(connection).getSocket() instanceof ScopedSocket socket
                && socket.afterClose != null;
    }

    private static PGStream streamOf(Connection connection) throws SQLException {
        try {
            return (PGStream) STREAM.get(connection.unwrap(BaseConnection.class).getQueryExecutor());
        } catch (IllegalAccessException e) {
            throw new LinkageError("Drover can't reach pgjdbc's stream", e);
        }
    }

    @Override
    public OutputStream getOutputStream() throws IOException {
        return new Requests(inner.getOutputStream());
    }

    /** pgjdbc writes on its caller's thread, under its own lock, and flushes only between messages. */
    private static final class Requests extends OutputStream {
        private final OutputStream out;
        private @Nullable KeyScope told;
        private boolean flushed = true;

        Requests(OutputStream out) {
            this.out = out;
        }

        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            if (flushed && length > 0) {
                flushed = false;
                KeyScope scope = KeyScope.currentOrNull();
                if (!Objects.equals(scope, told) && ScopeMessage.mayPrecede(bytes[offset])) {
                    told = scope;
                    writeBehind(message(scope), bytes, offset, length);
                    return;
                }
            }
            out.write(bytes, offset, length);
        }

        /** In one write, so that both travel in one packet. */
        private void writeBehind(byte[] first, byte[] bytes, int offset, int length) throws IOException {
            byte[] both = Arrays.copyOf(first, first.length + length);
            System.arraycopy(bytes, offset, both, first.length, length);
            out.write(both);
        }

        private static byte[] message(@Nullable KeyScope scope) {
            return scope == null
                    ? ScopeMessage.NONE.frame()
                    : new ScopeMessage(Objects.requireNonNullElse(scope.keyspace(), ""), scope.key()).frame();
        }

        @Override
        public void flush() throws IOException {
            flushed = true;
            out.flush();
        }

        @Override
        public void close() throws IOException {
            out.close();
        }
    }

    @Override
    public void close() throws IOException {
        try {
            inner.close();
        } finally {
            if (closed.compareAndSet(false, true) && afterClose != null) {
                afterClose.run();
            }
        }
    }

    @Override
    public InputStream getInputStream() throws IOException {
        return inner.getInputStream();
    }

    @Override
    public boolean isClosed() {
        return closed.get();
    }

    @Override
    public boolean isConnected() {
        return inner.isConnected();
    }

    @Override
    public SocketAddress getRemoteSocketAddress() {
        return inner.getRemoteSocketAddress();
    }

    @Override
    public int getSoTimeout() throws SocketException {
        return inner.getSoTimeout();
    }

    @Override
    public void setSoTimeout(int millis) throws SocketException {
        inner.setSoTimeout(millis);
    }

    @Override
    public int getSendBufferSize() throws SocketException {
        return inner.getSendBufferSize();
    }

    @Override
    public int getReceiveBufferSize() throws SocketException {
        return inner.getReceiveBufferSize();
    }

    @Override
    public void setTcpNoDelay(boolean on) throws SocketException {
        inner.setTcpNoDelay(on);
    }

    @Override
    public String toString() {
        return inner.toString();
    }
}
