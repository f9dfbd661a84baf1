package dev.drover.router.memory;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import javax.net.SocketFactory;

/** pgjdbc's {@code socketFactory} for a {@link MemoryEndpoint}: whatever the address, it leads to that endpoint. */
public final class MemorySocketFactory extends SocketFactory {
    private final String endpoint;

    /** Called by pgjdbc, with its property {@code socketFactoryArg}. */
    public MemorySocketFactory(String endpoint) {
        this.endpoint = endpoint;
    }

    @Override
    public Socket createSocket() throws IOException {
        return MemoryEndpoint.connect(endpoint);
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return createSocket();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
        return createSocket();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        return createSocket();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) throws IOException {
        return createSocket();
    }
}
